#pragma once

#include <vector>

#include "device/gemm.hpp"

namespace assay {

// A k that is searched is a multiple of this.
constexpr std::int64_t kDepthStep = 256;

// Shapes of at most about `operations` each, the likeliest to be fast first. C is cut into tiles
// that the units take in waves, and a last wave that is half empty takes as long as a full one; so
// these fill every wave, and are as deep as the plan allows, to spread the cost of storing C.
// For a library that repacks, the largest and most like a cube come first.
std::vector<GemmShape> promising_shapes(const GemmPlan& plan, double operations);

}  // namespace assay
