#include "profile/window.hpp"

#include <algorithm>
#include <limits>

namespace assay::profile {
namespace {

constexpr double kAlways = -std::numeric_limits<double>::infinity();

// A program has settled when the last of the operators that it repeats has come once. That must
// leave most of its work, and lose little of any kind altogether. One that does one thing after
// another, and has no main loop, never settles.
double end_of_warm_up(const std::vector<Attributed>& parts, const Groups& groups) {
  constexpr int kRepeated = 3;
  constexpr double kLeastKept = 0.5;
  constexpr double kMostLost = 0.1;
  constexpr double kLeastLooping = 0.75;
  struct Life {
    double first = -kAlways;
    double last = kAlways;
    double time = 0;
    int calls = 0;
  };
  std::map<std::string_view, Life> lives;
  std::vector<std::pair<double, double>> times;
  double all = 0;
  for (const Attributed& part : parts) {
    for (const Piece& piece : part.pieces) {
      Life& life = lives[groups.all[piece.group].name];
      life = {std::min(life.first, piece.start), std::max(life.last, piece.start),
              life.time + piece.duration, life.calls + (piece.first ? 1 : 0)};
      if (piece.first) times.emplace_back(piece.start, 0);
      if (!times.empty()) times.back().second += piece.duration;
      all += piece.duration;
    }
  }
  std::ranges::sort(times);
  double end = kAlways;
  double before = 0;
  std::multimap<double, const Life*> by_first;
  for (const auto& [name, life] : lives) {
    if (life.calls >= kRepeated) by_first.emplace(life.first, &life);
  }
  for (auto time = times.begin(); const auto& [first, life] : by_first) {
    for (; time != times.end() && time->first <= first; ++time) before += time->second;
    if (time == times.end() || all - before < kLeastKept * all) break;
    double lost = 0;
    for (const auto& [start, other] : by_first) lost += other->last < time->first ? other->time : 0;
    if (lost <= kMostLost * all) end = time->first;
  }
  const double half = times.empty() ? 0 : (times.back().first - end) / 2;
  double looping = 0;
  for (const auto& [name, life] : lives)
    looping += life.last - std::max(life.first, end) > half ? life.time : 0;
  return looping >= kLeastLooping * all ? end : kAlways;
}

void drop_before(Attributed& part, double start) {
  std::erase_if(part.pieces, [&](const Piece& piece) { return piece.start < start; });
  std::erase_if(part.steps, [&](double step) { return step < start; });
}

// Part of a step would make two windows of one program differ. An end that is twice as long as any
// step holds other work, and then all stays. Says whether it was cut.
bool cut_to_whole_steps(Attributed& part, Profile& profile) {
  std::vector<double>& steps = part.steps;
  double longest = 0;
  for (std::size_t i = 1; i < steps.size(); ++i)
    longest = std::max(longest, steps[i] - steps[i - 1]);
  if (longest == 0) return false;
  const double first = steps.front();
  const double last = steps.back();
  const Piece& closing = part.pieces.back();
  if (std::max(first - part.pieces.front().start, closing.start + closing.duration - last) >
      2 * longest)
    return false;
  std::erase_if(part.pieces,
                [&](const Piece& piece) { return piece.start < first || piece.start >= last; });
  steps.pop_back();
  // The wait before the next step is the last one's too.
  double end = first;
  for (const Piece& piece : part.pieces) end = std::max(end, piece.start + piece.duration);
  profile.idle = profile.idle.value_or(0) + std::max(last - end, 0.0) * kMicrosecond;
  return true;
}

void drop_warm_up(Profile& profile, std::vector<Attributed>& parts, std::span<const Trace> traces,
                  const Groups& groups) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::vector<Piece>& pieces = parts[i].pieces;
    if (!traces[i].stopped || pieces.empty()) continue;
    drop_before(parts[i], (pieces.front().start + pieces.back().start) / 2);
    profile.window = "The program ran on, so this is the second half of what was traced.";
  }
  // Two tracers do not share a clock.
  const auto at_work = [&](bool own) {
    return std::ranges::any_of(
        traces, [&](const Trace& trace) { return trace.own_tracer == own && !trace.work.empty(); });
  };
  if (at_work(true) && at_work(false)) return;
  const double end = end_of_warm_up(parts, groups);
  for (Attributed& part : parts) drop_before(part, end);
  if (end != kAlways) profile.window = "Its warm-up is left out.";
}

}  // namespace

void keep_window(Profile& profile, std::vector<Attributed>& parts, std::span<const Trace> traces,
                 const Groups& groups, Extent extent) {
  if (extent == Extent::kRun || extent == Extent::kSample)
    drop_warm_up(profile, parts, traces, groups);
  if (extent < Extent::kSample && profile.window.empty()) return;
  profile.whole_steps = true;
  for (Attributed& part : parts)
    profile.whole_steps &= part.pieces.empty() || cut_to_whole_steps(part, profile);
}

}  // namespace assay::profile
