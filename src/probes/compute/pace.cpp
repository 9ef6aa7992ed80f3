#include "probes/compute/pace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace assay {
namespace {

constexpr double kLeastSeconds = 3e-5;  // A coarse timer may read less than this as nothing.
constexpr double kEnoughSeconds = 3e-4;

}  // namespace

std::int64_t Pace::loops_in(double seconds) const {
  return 2 * std::llround(std::ceil(std::min<double>(seconds / loop_seconds, kMostLoops) / 2));
}

// A thread that waits for its turn on a core adds milliseconds to a run of any length. So a long
// time is not enough: the runs grow until more loops no longer make each of them much quicker.
Pace find_pace(PeakMath& math, const MathKernel& kernel, int team) {
  Pace best{kernel, 0, std::numeric_limits<double>::infinity()};
  for (std::int64_t loops = 16; loops < kMostLoops; loops *= 8) {
    const Sample run = std::ranges::min(math.compute(kernel, team, loops, 2), {}, &Sample::seconds);
    if (run.seconds < kLeastSeconds) continue;
    const double each = run.seconds / static_cast<double>(loops);
    const bool settled = 2 * each > best.loop_seconds;
    if (each < best.loop_seconds) best = {kernel, run.rate(), each};
    if (settled && best.loop_seconds * static_cast<double>(loops) > kEnoughSeconds) break;
  }
  if (!(best.rate > 0)) throw std::runtime_error(kernel.instruction + " took no measurable time");
  return best;
}

}  // namespace assay
