// Keeping out of the way of other programs on a device.
#pragma once

#include <set>
#include <span>
#include <string>

#include "runner/inventory.hpp"
#include "runner/plan.hpp"

namespace assay {

// What a run does on a device that another program is using.
enum class IfBusy {
  kSpare,  // It takes the least memory that it can, and skips the exclusive probes.
  kAvoid,  // It loads nothing.
  kShare,  // It goes on as if the device were idle.
};

// Lives in a worker, and looks before each of its tasks: a job may start at any time.
class Neighbours {
 public:
  // The first of `devices` is the worker's own.
  Neighbours(std::span<const Found> devices, IfBusy if_busy)
      : devices_(devices), if_busy_(if_busy) {}

  // Makes room for the others, and says so in the record. Throws Unavailable if the task must not
  // run. `opened` says that this process is on the device too.
  void give_way(const Task& task, bool opened, Record& record);

  // Whether a task would have to give way.
  bool are_there(bool opened);

  // For the record's `conditions`: those who have been seen.
  Attributes conditions() const;

 private:
  void look(bool opened);

  std::span<const Found> devices_;
  IfBusy if_busy_;
  std::vector<std::string> names_;  // Once a device has been busy, it counts as busy.
  std::optional<Bytes> free_;
};

// The programs on the NVIDIA cards of these UUIDs, from a worker. Empty if none is known of.
std::string other_programs_on(const std::set<std::string>& uuids);

}  // namespace assay
