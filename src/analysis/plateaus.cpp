#include "analysis/plateaus.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/statistics.hpp"

namespace assay {
namespace {

// A plateau spans at least this factor in x, over at least three points.
constexpr double kLeastWidth = 1.25;
constexpr std::size_t kLeastPoints = 3;

// Interference only ever adds to a cost, so a low quantile shows the curve's shape best.
constexpr double kShapeQuantile = 0.05;

struct Stretch {
  std::size_t first;
  std::size_t last;
};

// The smaller the steps sought, the flatter a plateau must be and the less noise can be borne.
struct Flatness {
  double in_all;      // The most that a plateau may rise, as a factor,
  double per_octave;  // and that when x doubles. Somewhere a step is a little steeper.
};

// The rising curve nearest to `values`: neighbours that are out of order share their median, which
// a lone spike does not move.
std::vector<double> rising_fit(const std::vector<double>& values) {
  std::vector<std::vector<double>> pools;  // Each in ascending order.
  const auto middle = [](const std::vector<double>& pool) { return pool[(pool.size() - 1) / 2]; };
  for (const double value : values) {
    std::vector<double> pool{value};
    while (!pools.empty() && middle(pools.back()) > middle(pool)) {
      std::vector<double> merged;
      std::ranges::merge(pools.back(), pool, std::back_inserter(merged));
      pool = std::move(merged);
      pools.pop_back();
    }
    pools.push_back(std::move(pool));
  }
  std::vector<double> fit;
  for (const auto& pool : pools) fit.insert(fit.end(), pool.size(), middle(pool));
  return fit;
}

// How far the points typically stray from the fit, as a factor.
double scatter(const std::vector<double>& values, const std::vector<double>& fit) {
  std::vector<double> factors;
  factors.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    factors.push_back(std::max(values[i] / fit[i], fit[i] / values[i]));
  }
  return quantile(factors, 0.75).value_or(1);
}

// Takes the widest stretch that rises by no more than `slack`, then looks to its left and right.
void find_stretches(const std::vector<Point>& curve, const std::vector<double>& fit, Flatness slack,
                    std::size_t begin, std::size_t end, std::vector<Stretch>& found) {
  std::optional<Stretch> widest;
  double width = kLeastWidth;
  for (std::size_t first = begin, last = begin; first < end; ++first) {
    while (last + 1 < end && fit[last + 1] <= fit[first] * slack.in_all) ++last;
    const double span = curve[last].x / curve[first].x;
    const bool flat = fit[last] / fit[first] <= std::pow(slack.per_octave, std::log2(span));
    if (flat && last + 1 >= first + kLeastPoints && span > width) {
      width = span;
      widest = {first, last};
    }
  }
  if (!widest) return;
  find_stretches(curve, fit, slack, begin, widest->first, found);
  found.push_back(*widest);
  find_stretches(curve, fit, slack, widest->last + 1, end, found);
}

double height(const std::vector<double>& fit, const Stretch& stretch) {
  return fit[(stretch.first + stretch.last) / 2];
}

// Of two stretches too close in height to be two levels, the narrower is a shoulder of the other,
// from TLB misses or a cache that fails gradually. The closest pair is settled first.
void drop_shoulders(const std::vector<Point>& curve, const std::vector<double>& fit,
                    double least_step, std::vector<Stretch>& stretches) {
  const auto width = [&](const Stretch& s) { return curve[s.last].x / curve[s.first].x; };
  const auto step = [&](std::size_t i) {
    return height(fit, stretches[i + 1]) / height(fit, stretches[i]);
  };
  while (stretches.size() > 1) {
    std::size_t closest = 0;
    for (std::size_t i = 1; i + 1 < stretches.size(); ++i) {
      if (step(i) < step(closest)) closest = i;
    }
    if (step(closest) >= least_step) return;
    const bool left_is_wider = width(stretches[closest]) >= width(stretches[closest + 1]);
    stretches.erase(stretches.begin() + static_cast<std::ptrdiff_t>(closest + left_is_wider));
  }
}

// A gentle slope can be cut into stretches too, but nowhere between them is it steep.
bool has_step(const std::vector<Point>& curve, const std::vector<double>& fit, const Stretch& lower,
              const Stretch& upper, Flatness slack) {
  for (std::size_t from = lower.last, to = from; from < upper.first; ++from) {
    while (to + 1 < curve.size() && curve[to + 1].x <= 2.01 * curve[from].x) ++to;
    if (fit[to] > fit[from] * slack.per_octave * 1.04) return true;
  }
  return false;
}

Edge edge_between(const std::vector<Point>& curve, const std::vector<double>& fit,
                  const Stretch& lower, const Stretch& upper, EdgeRule rule) {
  const double level = std::min(std::lerp(height(fit, lower), height(fit, upper), rule.share),
                                rule.highest * height(fit, lower));
  std::size_t above = lower.first + 1;
  while (fit[above] < level) ++above;
  const double low = curve[above - 1].x;
  const double high = curve[above].x;
  const double share = (level - fit[above - 1]) / (fit[above] - fit[above - 1]);
  return {low * std::pow(high / low, share), low, high};
}

}  // namespace

Staircase find_plateaus(const std::vector<Point>& curve, double least_step, EdgeRule rule) {
  constexpr std::size_t kMostPoints = 10000;
  if (curve.size() > kMostPoints) return {.doubt = "the curve has over 10,000 points"};
  std::vector<double> values;
  for (const Point& point : curve) {
    const double value = quantile(point.samples, kShapeQuantile).value_or(0);
    const double previous_x = values.empty() ? 0 : curve[values.size() - 1].x;
    if (!(value > 0) || !(point.x > previous_x)) return {.doubt = "a point has no usable sample"};
    values.push_back(value);
  }
  const std::vector<double> fit = rising_fit(values);

  const Flatness slack{std::pow(least_step, 0.3), std::max(std::pow(least_step, 0.45), 1.15)};
  if (scatter(values, fit) > slack.in_all) {
    return {.doubt = "the curve is too noisy to show steps; measure again on an idle device"};
  }
  std::vector<Stretch> stretches;
  find_stretches(curve, fit, slack, 0, curve.size(), stretches);
  drop_shoulders(curve, fit, least_step, stretches);
  if (stretches.size() < 2) return {.doubt = "the curve has no step between two plateaus"};

  Staircase staircase;
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    Plateau plateau{stretches[i].first, stretches[i].last};
    if (i + 1 < stretches.size()) {
      if (!has_step(curve, fit, stretches[i], stretches[i + 1], slack)) {
        return {.doubt = "the curve rises smoothly, not in steps"};
      }
      plateau.edge = edge_between(curve, fit, stretches[i], stretches[i + 1], rule);
    }
    staircase.plateaus.push_back(plateau);
  }
  return staircase;
}

}  // namespace assay
