#include "probes/gemm/tiling.hpp"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// An oblong C reads more of A and B for the same work. One doubling of its aspect is taken to cost
// as much as leaving this share of the units idle.
constexpr double kOblongCost = 0.01;

// The m and n that best fill `slots` with whole tiles.
GemmShape fill(const GemmTile& tile, std::int64_t slots) {
  GemmShape best;
  double best_score = -1;
  for (std::int64_t down = 1; down <= slots; ++down) {
    const std::int64_t across = slots / down;
    const GemmShape shape{down * tile.rows, across * tile.columns};
    const double aspect = static_cast<double>(shape.m) / static_cast<double>(shape.n);
    const double score = static_cast<double>(down * across) / static_cast<double>(slots) -
                         kOblongCost * std::abs(std::log2(aspect));
    if (score > best_score) {
      best = shape;
      best_score = score;
    }
  }
  return best;
}

// Of A, B and C together.
double elements_per_operation(const GemmShape& shape) {
  return static_cast<double>(shape.m * shape.k + shape.n * shape.k + shape.m * shape.n) /
         shape.operations();
}

}  // namespace

std::vector<GemmShape> promising_shapes(const GemmPlan& plan, double operations) {
  std::vector<GemmShape> shapes;
  const auto offer = [&](GemmShape shape) {
    const double depth = operations / GemmShape{shape.m, shape.n, 1}.operations();
    shape.k = std::llround(std::min(depth, static_cast<double>(plan.deepest)));
    shape.k -= shape.k % kDepthStep;
    if (shape.k >= std::min(shape.m, shape.n) / 2 && std::ranges::count(shapes, shape) == 0) {
      shapes.push_back(shape);
    }
  };
  for (const std::int64_t waves : {1, 2, 4, 8, 16}) {
    for (const GemmTile& tile : plan.tiles) offer(fill(tile, waves * plan.units));
  }
  // Libraries are tuned on squares, whatever their tiles; and a slow device can afford no more.
  const auto side = std::llround(std::exp2(std::floor(std::log2(std::cbrt(operations / 2)))));
  const GemmShape square{side, side, side};
  if (std::ranges::count(shapes, square) == 0) shapes.push_back(square);
  if (plan.repacks) std::ranges::stable_sort(shapes, {}, elements_per_operation);
  return shapes;
}

}  // namespace assay
