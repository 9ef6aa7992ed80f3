// Tile, depth and task count together set how many bytes are in flight, so they are searched as a
// grid. From its best point, the search then changes one thing at a time for as long as that gains.
#include "probes/tune/search.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace assay {
namespace {

constexpr AddPlan kDefaultPlan{.tile = 16384, .slice = 262144};
constexpr auto kTiles = std::to_array<std::int64_t>({512, 1024, 2048, 4096, 8192, 16384});
constexpr auto kGridDepths = std::to_array({1, 2, 3});
constexpr auto kDepths = std::to_array({1, 2, 3, 4, 6});
constexpr auto kTilesInSlice = std::to_array({1, 2, 4, 16, 64});
constexpr int kMostClimbs = 3;

std::int64_t parts_in(std::int64_t whole, std::int64_t part) { return (whole + part - 1) / part; }

}  // namespace

// Applies the pins, and makes the rest obey the rules. No tasks means one for each slice.
AddPlan PlanSearch::settled(AddPlan plan) const {
  if (pins_.tile > 0) plan.tile = pins_.tile;
  if (pins_.depth > 0) plan.depth = pins_.depth;
  if (pins_.group > 0) plan.group = pins_.group;
  if (pins_.slice > 0) {
    plan.slice = pins_.slice;
    plan.tile = std::gcd(plan.tile, plan.slice);
    // A short slice that none of the usual tiles divides is one tile.
    const bool whole = pins_.tile == 0 && plan.tile < kTiles.front() && plan.slice <= kTiles.back();
    if (whole) plan.tile = plan.slice;
  }
  plan.slice = parts_in(plan.slice, plan.tile) * plan.tile;
  if (pins_.tasks > 0) {
    plan.tasks = pins_.tasks;
    if (plan.tasks % plan.group != 0) plan.group = 1;
    return plan;
  }
  const std::int64_t slices = parts_in(elements_, plan.slice);
  plan.tasks = plan.tasks == 0 ? slices : std::min(plan.tasks, slices);
  plan.tasks = parts_in(plan.tasks, plan.group) * plan.group;
  return plan;
}

AddPlan PlanSearch::default_plan() const { return settled(kDefaultPlan); }

// A task with one slice needs as many tiles in it as its pipeline is deep.
std::vector<AddPlan> PlanSearch::grid() const {
  std::vector<AddPlan> plans{default_plan()};
  for (const std::int64_t any_tile : kTiles) {
    const std::int64_t tile = pins_.tile > 0 ? pins_.tile : any_tile;
    for (const int depth : kGridDepths) {
      plans.push_back(settled({tile, tile * std::max(depth, pins_.depth), 0, depth}));
      for (const std::int64_t tasks : choices_.tasks) {
        plans.push_back(settled({tile, tile, tasks, depth}));
      }
    }
  }
  return plans;
}

std::vector<AddPlan> PlanSearch::neighbours(const AddPlan& plan) const {
  AddPlan from = plan;
  if (from.tasks >= parts_in(elements_, from.slice)) from.tasks = 0;
  std::vector<AddPlan> plans;
  const auto add = [&](auto AddPlan::*member, auto value) {
    AddPlan changed = from;
    changed.*member = value;
    plans.push_back(settled(changed));
  };
  for (const int depth : kDepths) add(&AddPlan::depth, depth);
  for (const int tiles : kTilesInSlice) add(&AddPlan::slice, from.tile * tiles);
  for (const std::int64_t tasks : choices_.tasks) add(&AddPlan::tasks, tasks);
  for (const int group : choices_.groups) add(&AddPlan::group, group);
  return plans;
}

std::vector<AddPlan> PlanSearch::run(
    const std::function<double(const AddPlan&, double done)>& rate) const {
  using Tried = std::pair<AddPlan, double>;
  std::vector<Tried> tried;
  const auto try_all = [&](const std::vector<AddPlan>& plans, double from, double share) {
    double done = 0;
    for (const AddPlan& plan : plans) {
      done += share / static_cast<double>(plans.size());
      if (std::ranges::count(tried, plan, &Tried::first) > 0) continue;
      tried.emplace_back(plan, rate(plan, from + done));
    }
    std::ranges::stable_sort(tried, std::greater(), &Tried::second);
  };
  try_all(grid(), 0, 0.7);
  for (int climb = 0; climb < kMostClimbs; ++climb) {
    try_all(neighbours(tried[0].first), 0.7 + 0.3 * climb / kMostClimbs, 0.3 / kMostClimbs);
  }
  std::vector<AddPlan> ranking;
  for (const auto& [plan, its_rate] : tried) {
    if (its_rate > 0) ranking.push_back(plan);
  }
  return ranking;
}

Attributes where_of(const AddPlan& plan) {
  return {{"tile", plan.tile},
          {"slice", plan.slice},
          {"tasks", plan.tasks},
          {"depth", std::int64_t{plan.depth}},
          {"group", std::int64_t{plan.group}}};
}

}  // namespace assay
