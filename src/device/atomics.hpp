#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/capability.hpp"

namespace assay {

// Which counter a thread adds to: the only one, one that no other uses, or a random one each time.
enum class Sharing { kContended, kPrivate, kScattered };

constexpr std::array<std::string_view, 3> kSharingNames = {"contended", "private", "scattered"};

constexpr std::string_view name_of(Sharing sharing) {
  return kSharingNames[static_cast<int>(sharing)];
}

// 4 MiB of counters.
constexpr std::uint32_t kAtomicCounters = 1 << 20;

// Atomic adds to memory by every thread of the device, with the old value unused.
class Atomics : public Capability {
 public:
  // Those that the hardware adds in one instruction: "int32", "fp32".
  virtual std::vector<std::string> dtypes() const = 0;

  // Work is adds.
  virtual std::vector<Sample> add(Sharing sharing, const std::string& dtype, int samples) = 0;
};

// What was run: thread T made `adds` adds of its AtomicWalk in each of `runs` runs. If private, it
// made them to each of `owned` counters: T times `spacing`, and others `threads` apart.
struct AtomicRuns {
  Sharing sharing = Sharing::kContended;
  int threads = 0;
  int owned = 1;
  int spacing = 1;
  int adds = 0;
  int runs = 0;
};

// Throws WrongAnswer, and names the first counter that lost or gained an add. All started at 0.
void verify_counters(const AtomicRuns& done, std::span<const double> counters);

}  // namespace assay
