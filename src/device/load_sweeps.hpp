#pragma once

#include <cstdint>
#include <vector>

#include "device/capability.hpp"
#include "device/pattern.hpp"

namespace assay {

// out = x after `multiply_adds` steps of x = x * x + kOrbitAddend, in FP32.
struct IntensityTask {
  int multiply_adds = 1;
  Bytes array = 0;  // The size of each of two. A back end may round it down a little.
  int samples = 1;
};

// y = kAxpyScale * x + y in FP32, in rounds. In a round a thread makes `depth` accesses to each
// array, and it starts no access of its next round before the like of this one has come back.
struct FlightTask {
  int threads = 1;  // On each SM or core.
  int depth = 1;
  Bytes array = 0;
  int samples = 1;
};

// AXPY reads two arrays and writes one.
constexpr int kAxpyArrays = 3;

struct SweepPlan {
  int units = 1;           // SMs or cores.
  int fewest_threads = 1;  // On each; any multiple of it up to `most_threads` will do.
  int most_threads = 1;
  std::vector<int> depths;  // Ascending.
  Bytes access = 0;         // The bytes in one.
  Bytes preferred_array = 0;
  Bytes free_memory = 0;  // For a task's two arrays together.
};

// Kernels on DRAM with a dial each, against which the roofline and Little's law are checked.
class LoadSweeps : public Capability {
 public:
  virtual SweepPlan plan() const = 0;

  // Work is operations, two to a multiply-add.
  virtual std::vector<Sample> iterate(const IntensityTask& task) = 0;

  // Work is bytes read plus bytes written.
  virtual std::vector<Sample> axpy(const FlightTask& task) = 0;
};

// With it the map is chaotic within (-2, 2), so that every bit of a result depends on every step.
constexpr float kOrbitAddend = -0x1.d8p0F;

// FP32 numbers that are uniform in [-1, 1].
Pattern random_reals(std::uint64_t seed);

// The host's copy of an IntensityTask's input and output.
class Orbits {
 public:
  // `fused` says whether the device rounds a multiply-add once.
  explicit Orbits(bool fused) : fused_(fused) {}

  const Pattern& start() const { return start_; }

  // It goes on from the last answer, so an ascending sweep costs no more than its last point.
  const Pattern& after(int multiply_adds);

 private:
  bool fused_;
  Pattern start_ = random_reals(0);
  Pattern reached_ = start_;
  int steps_ = 0;
};

// y after so many runs of a FlightTask.
Pattern after_axpy(const Pattern& x, const Pattern& y, int runs);

}  // namespace assay
