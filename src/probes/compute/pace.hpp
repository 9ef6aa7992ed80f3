#pragma once

#include <cstdint>

#include "device/peak_math.hpp"

namespace assay {

constexpr std::int64_t kMostLoops = 1 << 30;  // A GPU counts them in 32 bits.

// How fast a kernel's loop runs when nothing disturbs it, roughly.
struct Pace {
  MathKernel kernel;
  double rate = 0;
  double loop_seconds = 0;

  // An even number.
  std::int64_t loops_in(double seconds) const;
};

Pace find_pace(PeakMath& math, const MathKernel& kernel, int team);

}  // namespace assay
