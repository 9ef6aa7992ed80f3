#include "cluster/journal.hpp"

#include <algorithm>
#include <utility>

#include "result/files.hpp"
#include "result/json.hpp"
#include "runner/provenance.hpp"

namespace assay::cluster {
namespace {

constexpr char kEndOfEntry = '\0';

Result unfinished_result(const Job& job, const std::string& probe) {
  Result result = new_result(job.command);
  result.devices = {job.devices.front().info};
  result.records = {{.probe = probe,
                     .method = std::ranges::find(*job.catalog, probe, &Probe::id)->method,
                     .device = result.devices.front().id,
                     .status = Status::kInterrupted,
                     .reason = "the run ended before this probe did"}};
  return result;
}

// The entry's samples join the record's, and the rest of it replaces the record's.
void add_entry(Result& result, Record entry) {
  Record& record = result.records.at(0);
  std::vector<Series> added = std::exchange(entry.series, std::move(record.series));
  record = std::move(entry);
  Recorder out(record, result.devices.front(), {});
  for (Series& shape : added) {
    for (const Point& point : std::exchange(shape.points, {})) {
      for (const double sample : point.samples) out.add_value(shape, point.x, sample);
    }
  }
}

// Each point was verified by itself, so those of a failed run have their findings too.
void conclude_so_far(Result& result, const Catalog& catalog) {
  Record& record = result.records.at(0);
  const Status status = record.status;
  if (status != Status::kOk) record.status = Status::kSkipped;
  conclude(result, catalog);
  record.status = status;
}

}  // namespace

Journal::Journal(const Job& job, Supervised& supervisor, const std::string& probe,
                 std::filesystem::path file)
    : catalog_(*job.catalog),
      supervisor_(supervisor),
      file_(std::move(file)),
      result_(unfinished_result(job, probe)),
      entry_(result_.records.front()),
      recorder_(entry_, result_.devices.front(), {}) {
  checkpoint();
  if (!file_.empty()) supervisor.saves_to(file_);
}

void Journal::wrong_answer(const std::string& fault) {
  if (entry_.wrong_answer) return;
  entry_.wrong_answer = true;
  entry_.reason = fault;
  next_save_ = 0;
}

void Journal::checkpoint() {
  enter();
  const double start = now();
  if (start < next_save_) return;
  save();
  next_save_ = start + 10 * (now() - start);
}

void Journal::finish() {
  enter();
  Record& record = result_.records.front();
  if (!record.wrong_answer) record.reason.clear();
  record.status = record.wrong_answer ? Status::kFailed : Status::kOk;
  save();
}

void Journal::enter() {
  entry_.elapsed = now() - start_;
  if (!file_.empty()) supervisor_.log(to_json(Result{.records = {entry_}}) + kEndOfEntry);
  add_entry(result_, entry_);
  entry_.series.clear();
}

void Journal::save() {
  if (file_.empty()) return;
  conclude_so_far(result_, catalog_);
  replace_file(file_, to_json(result_));
}

void recover(Result& result, std::string_view log, const Catalog& catalog) {
  result.records.at(0).series.clear();
  for (auto end = log.find(kEndOfEntry); end != log.npos; end = log.find(kEndOfEntry)) {
    add_entry(result, result_from_json(log.substr(0, end)).records.at(0));
    log.remove_prefix(end + 1);
  }
  conclude_so_far(result, catalog);
}

}  // namespace assay::cluster
