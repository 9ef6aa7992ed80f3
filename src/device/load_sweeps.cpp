#include "device/load_sweeps.hpp"

#include <cmath>
#include <cstring>

#include "device/elementwise_op.hpp"
#include "device/random_data.hpp"

namespace assay {
namespace {

std::vector<float> reals_of(const Pattern& pattern) {
  std::vector<float> reals(pattern.size() / sizeof(float));
  std::memcpy(reals.data(), pattern.data(), pattern.size());
  return reals;
}

Pattern pattern_of(const std::vector<float>& reals) {
  const auto bytes = std::as_bytes(std::span(reals));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Pattern random_reals(std::uint64_t seed) {
  std::vector<float> reals(kPatternBytes / sizeof(float));
  for (std::size_t i = 0; i < reals.size(); ++i)
    reals[i] = static_cast<float>(random_real(seed, i));
  return pattern_of(reals);
}

const Pattern& Orbits::after(int multiply_adds) {
  if (multiply_adds < steps_) *this = Orbits(fused_);
  std::vector<float> reals = reals_of(reached_);
  for (; steps_ < multiply_adds; ++steps_) {
    for (float& x : reals) x = fused_ ? std::fma(x, x, kOrbitAddend) : x * x + kOrbitAddend;
  }
  return reached_ = pattern_of(reals);
}

Pattern after_axpy(const Pattern& x, const Pattern& y, int runs) {
  const std::vector<float> from = reals_of(x);
  std::vector<float> to = reals_of(y);
  for (; runs > 0; --runs) {
    for (std::size_t i = 0; i < to.size(); ++i) to[i] += kAxpyScale * from[i];
  }
  return pattern_of(to);
}

}  // namespace assay
