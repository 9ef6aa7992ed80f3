// What was seen of a user's program. Like a result's samples, it holds no conclusion.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "import/tables/kernel_table.hpp"
#include "import/traces/trace.hpp"
#include "models/causes.hpp"

namespace assay::profile {

// Calls that do the same work. Times are in seconds.
struct Group {
  std::string name;    // The operator's, or else the kernel's.
  std::string shape;   // "4096x1024 bf16"
  std::string within;  // The outermost operator around it.
  double calls = 0;
  double time = 0;
  double kernels = 0;        // In all of the calls.
  KernelShape kernel;        // The one that takes longest.
  std::optional<Work> work;  // Of one call.
  std::optional<Counters> counters;
  std::optional<double> quiet_time;  // On a CPU: the time if each call took their lower quartile.
};

// One kernel or copy in the timeline.
struct Mark {
  double start = 0;
  double duration = 0;
  std::size_t lane = 0;
  std::size_t group = 0;
};

// What a device can do, by the ids of the findings.
struct Roofs {
  std::string device;
  std::string origin;  // "ref:h100", a file's name or "here".
  std::map<std::string, double> figures;
  std::vector<std::string> warnings;
};

struct Profile {
  Trace::Device device;
  std::set<std::string> uuids;  // Of the GPUs that worked. They are not saved.
  bool on_gpu = true;
  bool has_graphs = false;     // Most of its kernels are replayed from them.
  double devices = 1;          // How many worked. Their times are summed.
  double busy = 0;             // Work that overlaps counts once.
  std::optional<double> idle;  // On a CPU, the time outside operators.
  double steps = 0;            // Of the optimizer or of torch.profiler.
  bool whole_steps = false;    // Its window holds those steps and no part of another.
  std::string other_programs;  // Those that were on its GPUs when it ended.
  std::string window;          // Which part of the run this is, as a sentence. Empty for all of it.
  std::vector<Group> groups;
  std::vector<Mark> timeline;
  Roofs roofs;
  std::vector<std::string> warnings;
};

enum class Extent {
  kAll,     // Whoever made the trace chose where it begins and ends.
  kRun,     // What comes before the program settles is left out.
  kSample,  // Likewise, and the clock ended it.
  kWindow,  // The clock began or ended it.
};

// Throws UsageError if there is no work.
Profile profile_of(std::span<const Trace> traces, Extent extent);

Profile profile_of(const KernelTable& counted);

// A window cannot end within a stall, so one that outlasts the rest of a window of `seconds` comes
// after all of its work. This counts it as idle.
void add_last_stall(Profile& profile, const Trace& trace, double seconds);

}  // namespace assay::profile
