// The result file of a job's process. Saving it whole after each row would take longer than the
// rows, so each row also goes to a log in memory, from which the supervisor completes the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "cluster/job.hpp"
#include "runner/interrupt.hpp"

namespace assay::cluster {

// A result of one record, which stays `interrupted` in its file until `finish`.
class Journal {
 public:
  // With an empty `file`, nothing is saved.
  Journal(const Job& job, Supervised& supervisor, const std::string& probe,
          std::filesystem::path file);

  Attributes& params() { return entry_.params; }
  Recorder& recorder() { return recorder_; }

  // As of the last checkpoint.
  const Result& result() const { return result_; }

  // The first one becomes the record's reason.
  void wrong_answer(const std::string& fault);

  // Logs what is new. Saves too, unless that would take over a tenth of the time.
  void checkpoint();

  void finish();

 private:
  void enter();
  void save();

  const Catalog& catalog_;
  Supervised& supervisor_;
  std::filesystem::path file_;
  Result result_;
  Record entry_;  // The record, with only the samples since the last checkpoint.
  Recorder recorder_;
  double start_ = now();
  double next_save_ = 0;
};

// Gives an unfinished result all that a journal logged, less a last entry that is cut off.
void recover(Result& result, std::string_view log, const Catalog& catalog);

}  // namespace assay::cluster
