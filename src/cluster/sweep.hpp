// One collective against size, as nccl-tests runs and prints it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cluster/job.hpp"
#include "probes/collective/bench.hpp"

namespace assay::cluster {

struct Sweep {
  Collective collective = Collective::kAllReduce;
  Bytes least = 32_MiB;
  Bytes most = 32_MiB;
  Bytes step = 1_MiB;
  int factor = 1;  // Above 1, it takes the place of `step`.
  Effort effort;

  // Each is empty for all that the library has.
  std::optional<CollectiveType> type;
  std::optional<Reduction> reduction;
  std::optional<int> root;
};

// Throws UsageError if they are too many.
std::vector<Bytes> sweep_sizes(const Sweep& sweep);

// A worker's whole life. `file` is empty in all processes but the first.
ExitStatus run_sweep(const Job& job, const Sweep& asked, const std::filesystem::path& file,
                     Supervised& supervisor);

// The parts of nccl-tests' output, column for column.
std::string device_line(int rank, const DeviceInfo& device);
std::string table_head(const Sweep& sweep, const RankGroup& group,
                       const std::vector<std::string>& device_lines);

class SweepTable {
 public:
  SweepTable(Collective collective, int ranks) : collective_(collective), ranks_(ranks) {}

  std::string row(const CollectiveCall& call, const Timing& out_of_place, const Timing& in_place);
  std::string foot() const;

 private:
  std::string cells(const CollectiveCall& call, const Timing& timing);

  Collective collective_;
  int ranks_;
  int failures_ = 0;
  int timings_ = 0;
  double busbw_sum_ = 0;
};

}  // namespace assay::cluster
