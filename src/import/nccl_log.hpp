// An nccl-tests log as it is written, before anything is concluded from it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay::importing {

struct NcclRun {
  double seconds = 0;
  double algbw = 0;  // In GB/s, rounded to two decimals.
  double busbw = 0;
  bool wrong = false;
};

struct NcclRow {
  double bytes = 0;
  std::string type;
  std::string reduction;  // Empty where nothing is reduced.
  int root = -1;
  std::array<std::optional<NcclRun>, 2> runs;  // Out of place, and in place.
};

struct NcclTable {
  std::string operation;  // Empty if the log does not name it.
  int ranks = 0;          // 0 if it does not list them.
  std::vector<NcclRow> rows;
  bool finished = false;
  bool failed = false;  // By its own summary.
};

struct NcclLog {
  std::string host;  // These two are rank 0's.
  std::string device;
  std::vector<NcclTable> tables;
  std::vector<int> damaged_lines;
};

// Takes old and new layouts, with NCCL's own log and a launcher's line prefixes among them.
NcclLog read_nccl_log(std::string_view text);

}  // namespace assay::importing
