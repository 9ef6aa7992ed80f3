// A fleet's saved results, and what this machine's bus says that it holds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "runner/job.hpp"

namespace assay {

// The files that are named, the .json files in and below the folders, and the ranks that never
// finished there. Throws UsageError for a path that does not exist.
Outcome find_saved(const std::vector<std::string>& paths);

struct Loaded {
  std::vector<Result> results;
  std::vector<std::filesystem::path> files;  // One for each result.
  std::vector<Gap> gaps;
};

// Without their samples. A file that cannot be read becomes a gap, unless it is one of `reports`,
// which an earlier check left among the results.
Loaded load_saved(const Outcome& saved, const std::vector<std::string>& reports = {});

// The NVIDIA GPUs on the PCI bus, whatever their driver makes of them. `root` precedes "/sys".
int gpus_on_bus(const std::filesystem::path& root = "/");

}  // namespace assay
