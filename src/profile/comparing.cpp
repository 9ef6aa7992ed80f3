#include "profile/comparing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/statistics.hpp"
#include "profile/opening.hpp"
#include "profile/ranking.hpp"
#include "profile/showing.hpp"
#include "report/answer.hpp"
#include "result/console.hpp"
#include "result/numbers.hpp"
#include "result/units.hpp"
#include "runner/run.hpp"

namespace assay::profile {
namespace {

// How much the time of the same work moves from run to run.
constexpr double kGpuNoise = 0.02;
constexpr double kCpuNoise = 0.15;

// One operator can lose half its speed to whatever shares its core, and a few calls far more.
constexpr double kCpuRowNoise = 0.5;
constexpr double kLeastCpuCalls = 3;

// Tracing slows the host, and unevenly. Added idle time means nothing below this share of the
// whole, and is in doubt until it has grown this many times.
constexpr double kIdleNoise = 0.1;
constexpr double kSureIdleGrowth = 2;

// A row's change counts only if it is this much of the whole time.
constexpr double kLeastShare = 0.01;

// With less of A's time in rows that B has too, their calls cannot say how the windows compare.
constexpr double kLeastCommon = 0.25;

constexpr std::size_t kRowsShown = 12;

struct Side {
  double calls = 0;
  double time = 0;
  double quiet = 0;  // The time, less what the slower calls on a CPU add to it.

  Side over(double scale) const { return {calls / scale, time / scale, quiet / scale}; }
};

struct Pair {
  std::string name;
  Side a, b;         // B's are scaled to as much work as A did.
  double noise = 0;  // The loss that a sure change is beyond.
  bool cut = false;  // Its calls differ by no more than the ends of the windows explain.

  // If it is cut, its time is judged by the call.
  Side judged(const Side& side) const { return side.over(cut ? side.calls : 1); }
  double ratio() const { return judged(b).time / judged(a).time; }
};

// By the groups, as the rows of small shapes are put together differently in each profile.
std::vector<Pair> pairs_of(const Profile& a, const Profile& b) {
  // A fill or a scatter that either side calls directly is not told apart by its caller.
  std::set<std::string> bare;
  for (const Profile* profile : {&a, &b}) {
    for (const Group& group : profile->groups) {
      if (group.within.empty() && group.name != "aten::copy_") bare.insert(name_of(group));
    }
  }
  std::map<std::string, Pair> by_name;
  for (const auto& [profile, side] : {std::pair(&a, &Pair::a), std::pair(&b, &Pair::b)}) {
    for (const Group& group : profile->groups) {
      std::string name = name_of({.name = group.name, .shape = group.shape});
      if (!bare.contains(name)) name = name_of(group);
      Pair& pair = by_name[name];
      pair.name = name;
      (pair.*side).calls += group.calls;
      (pair.*side).time += group.time;
      (pair.*side).quiet += std::min(group.quiet_time.value_or(group.time), group.time);
    }
  }
  std::vector<Pair> pairs;
  pairs.reserve(by_name.size());
  for (auto& [name, pair] : by_name) pairs.push_back(std::move(pair));
  return pairs;
}

bool cuts_a_step(const Profile& profile) { return !profile.window.empty() && !profile.whole_steps; }

// How many times as much work B's window holds. Steps say it coarsely, as a window may cut one; the
// calls that both make say it finely, unless the program has changed how often it makes them.
std::optional<double> scale_of(const std::vector<Pair>& pairs, const Profile& a, const Profile& b) {
  std::vector<std::pair<double, double>> ratios;  // With A's time.
  double common = 0;
  for (const Pair& pair : pairs) {
    if (pair.a.calls == 0 || pair.b.calls == 0) continue;
    ratios.emplace_back(pair.b.calls / pair.a.calls, pair.a.time);
    common += pair.a.time;
  }
  std::ranges::sort(ratios);
  std::optional<double> by_calls;
  for (double below = 0; const auto& [ratio, time] : ratios) {
    if (below <= common / 2 && common >= kLeastCommon * a.busy) by_calls = ratio;
    below += time;
  }
  if (a.steps == 0 || b.steps == 0) return by_calls;
  const double by_steps = b.steps / a.steps;
  const double doubt = cuts_a_step(a) || cuts_a_step(b) ? 1 / a.steps + 1 / b.steps : 0;
  return by_calls && std::abs(*by_calls / by_steps - 1) <= doubt ? *by_calls : by_steps;
}

// With no steps to count, work that B does twice over looks like a longer run. Then the rows that
// are repeated disagree on the scale, and the least that they give may be the true one.
std::optional<double> rival_scale(const std::vector<Pair>& pairs, const Profile& a,
                                  const Profile& b) {
  constexpr double kRepeated = 3;
  std::optional<double> least;
  if (a.steps > 0 && b.steps > 0) return least;
  const double cut = a.window.empty() && b.window.empty() ? 0 : 1;
  for (const Pair& pair : pairs) {
    const double calls = std::min(pair.a.calls, pair.b.calls);
    // What is done as often in both, but seldom, is the program's start.
    if (calls < kRepeated || (pair.a.calls == pair.b.calls && calls < 3 * kRepeated)) continue;
    const double ratio = (pair.b.calls + cut) / (pair.a.calls - cut);
    least = std::min(least.value_or(ratio), ratio);
  }
  return least;
}

// The share by which a row's calls can differ only because a window ends within a round of the
// program's loop. A round has at least one call of each row that matters.
double cut_share(const std::vector<Pair>& pairs, const Profile& a, const Profile& b) {
  if (!cuts_a_step(a) && !cuts_a_step(b)) return 0;
  if (a.steps > 0 && b.steps > 0) return 1 / a.steps + 1 / b.steps;
  double share = 0;
  for (const Pair& pair : pairs) {
    if (pair.a.time >= kLeastShare * a.busy && std::min(pair.a.calls, pair.b.calls) > 1)
      share = std::max(share, 1 / pair.a.calls + 1 / pair.b.calls);
  }
  return share;
}

double loss_of(double a, double b) { return b > 0 ? 1 - a / b : -1; }

class Comparison {
 public:
  Comparison(const Profile& a, const Profile& b, std::optional<double> noise)
      : a_(a),
        b_(b),
        pairs_(pairs_of(a, b)),
        scale_(scale_of(pairs_, a, b)),
        noise_(noise.value_or(a.on_gpu ? kGpuNoise : kCpuNoise)) {
    const auto rival = rival_scale(pairs_, a, b);
    if (rival && rival < scale_ && loss_of(*rival, *scale_) > noise_) rival_ = b.busy / *rival;
    whole_ = {a.on_gpu ? "All of the GPU's work" : "All of the operators",
              {1, a.busy, a.busy},
              {1, b.busy / scale_.value_or(1), b.busy / scale_.value_or(1)},
              noise_};
    const double cut = cut_share(pairs_, a, b);
    for (Pair& pair : pairs_) {
      const bool few = std::min(pair.a.calls, pair.b.calls) < kLeastCpuCalls;
      pair.noise = noise.value_or(a.on_gpu ? kGpuNoise : few ? 1 : kCpuRowNoise);
      pair.b = pair.b.over(scale_.value_or(1));
      const auto [fewer, more] = std::minmax(pair.a.calls, pair.b.calls);
      pair.cut = fewer < more && more <= fewer * (1 + cut);
      whole_.a.quiet -= pair.a.time - pair.a.quiet * (pair.cut ? fewer / pair.a.calls : 1);
      whole_.b.quiet -= pair.b.time - pair.b.quiet * (pair.cut ? fewer / pair.b.calls : 1);
    }
    // Slow calls that are most of the time are the program's own.
    for (Side* side : {&whole_.a, &whole_.b}) side->quiet = std::max(side->quiet, side->time / 2);
    if (scale_ && a.idle && b.idle) idle_ = {*a.idle, *b.idle / *scale_};
    std::ranges::stable_sort(pairs_, std::greater(),
                             [](const Pair& pair) { return std::abs(pair.b.time - pair.a.time); });
  }

  Answer answer(const ComparisonView& view) const {
    Answer answer{
        .columns = {"name", "calls_a", "calls_b", "time_a", "time_b", "ratio", "verdict"}};
    Table table{{"Work", "Calls in A", "In B", "Time in A", "In B", "B/A", "Verdict"}, "lrrrrrl"};
    for (const Pair& pair : pairs_) {
      const bool both = pair.a.time > 0 && pair.b.time > 0;
      answer.rows.push_back({{"name", pair.name},
                             {"calls_a", pair.a.calls},
                             {"calls_b", pair.b.calls},
                             {"time_a", pair.a.time},
                             {"time_b", pair.b.time},
                             {"ratio", {}},
                             {"verdict", verdict(pair)}});
      if (both) answer.rows.back()["ratio"] = pair.ratio();
      if (!view.in_detail && table.rows.size() == kRowsShown) continue;
      const auto time = [](const Side& side) {
        return side.calls > 0 ? format_quantity(side.time, "s") : "";
      };
      table.rows.push_back({label_of(pair.name, 44), format_count(pair.a.calls),
                            format_count(pair.b.calls), time(pair.a), time(pair.b),
                            both ? format_ratio(pair.ratio()) : "", verdict(pair)});
    }
    answer.lists["rows"] = answer.rows;
    answer.figures = {{"time_a", whole_.a.time},
                      {"time_b", whole_.b.time},
                      {"scale", {}},
                      {"idle_a", {}},
                      {"idle_b", {}},
                      {"verdict", overall()}};
    if (idle_) {
      answer.figures["idle_a"] = idle_->a;
      answer.figures["idle_b"] = idle_->b;
    }
    set_known(answer.figures, "scale", scale_);
    answer.document = {Paragraph{opening()}, table, Bullets{caveats()}};
    return answer;
  }

  std::vector<std::string> caveats() const {
    std::vector<std::string> lines;
    if (may_lose(noise_)) {
      lines.push_back(fmt::format(
          "The rows disagree on how much work B holds, and no steps are marked. If B repeats some "
          "of its work, it takes {} times as long.",
          format_ratio(*rival_ / a_.busy)));
    }
    if (a_.device.name != b_.device.name && !a_.device.name.empty() && !b_.device.name.empty()) {
      lines.push_back(fmt::format("A ran on {}, and B on {}.", a_.device.name, b_.device.name));
    }
    for (const auto& [side, profile] : {std::pair("A", &a_), std::pair("B", &b_)}) {
      for (const std::string& warning : profile->warnings)
        lines.push_back(fmt::format("{}: {}", side, warning));
    }
    return lines;
  }

  // A row fails by its time a call, so work that has only moved from another row fails nothing.
  int gate(double allowed) const {
    int status = kFine;
    const auto report = [&](const std::string& name, double loss, bool beyond_noise) {
      const bool sure = beyond_noise && !shared(b_);
      say(fmt::format("{}: {} has lost {} of its speed{}", sure ? "Regression" : "Not judged",
                      label_of(name, 88), format_percent(loss),
                      sure ? "" : ", which may be noise"));
      status = sure || status == kVerdict ? kVerdict : kIncomplete;
    };
    const auto judge = [&](const Pair& pair) {
      const Side a = pair.a.over(pair.a.calls);
      const Side b = pair.b.over(pair.b.calls);
      const double loss = loss_of(a.time, b.time);
      if (loss > allowed && loss * pair.b.time >= kLeastShare * a_.busy)
        report(pair.name, loss, loss_of(a.time, b.quiet) > pair.noise);
    };
    for (const Pair& pair : pairs_) {
      if (pair.a.calls > 0 && pair.b.calls > 0) judge(pair);
    }
    if (scale_) {
      judge(whole_);
      if (const auto stall = stall_of(); stall && stall->loss > allowed)
        report(fmt::format("The program, with its {},", idle_name()), stall->loss, stall->sure);
      if (status == kFine && may_lose(std::max(allowed, noise_))) {
        say("Incomplete: with no steps to count, B may be doing more for the same result");
        return kIncomplete;
      }
    } else {
      say("Incomplete: the profiles have too little work in common to compare their totals");
    }
    if (shared(a_)) say("Incomplete: A shared its GPU, so it is too slow to be a baseline");
    return (scale_ && !shared(a_)) || status == kVerdict ? status : kIncomplete;
  }

 private:
  struct Idle {
    double a, b;
  };

  struct Stall {
    double loss;  // Of the whole, with its idle time.
    bool sure;
  };

  static bool shared(const Profile& side) { return !side.other_programs.empty(); }

  const char* idle_name() const { return a_.on_gpu ? "idle time" : "time outside operators"; }

  // Empty unless B takes longer, and by waiting.
  std::optional<Stall> stall_of() const {
    if (!idle_) return std::nullopt;
    const double total = whole_.b.time + idle_->b;
    const double loss = loss_of(whole_.a.time + idle_->a, total);
    const double least = std::max(noise_, kIdleNoise);
    if (loss <= least || idle_->b - idle_->a <= least * total) return std::nullopt;
    // A program's start is idle for as long as it pleases, and tracing slows a graph's launch.
    const auto loops = [](const Profile& side) { return side.steps > 1 || !side.window.empty(); };
    return Stall{loss, idle_->b > kSureIdleGrowth * idle_->a && loops(a_) && loops(b_) &&
                           a_.has_graphs == b_.has_graphs && !shared(b_)};
  }

  std::string overall() const {
    if (!scale_) return "uncertain";
    const std::string busy = may_lose(noise_) ? "uncertain" : verdict(whole_);
    const auto stall = stall_of();
    return !stall || busy == "slower" ? busy : stall->sure ? "slower" : "uncertain";
  }

  // Whether only the rival scale shows such a loss.
  bool may_lose(double share) const {
    return rival_ && loss_of(a_.busy, *rival_) > share && loss_of(a_.busy, whole_.b.time) <= share;
  }

  std::string verdict(const Pair& pair) const {
    if (pair.a.calls == 0 || pair.b.calls == 0)
      return pair.a.calls == 0 ? "only in B" : "only in A";
    const Side a = pair.judged(pair.a);
    const Side b = pair.judged(pair.b);
    if (loss_of(a.time, b.quiet) > pair.noise) return shared(b_) ? "uncertain" : "slower";
    if (loss_of(b.time, a.quiet) > pair.noise) return shared(a_) ? "uncertain" : "faster";
    const auto [least, most] = std::minmax(a.time, b.time);
    return loss_of(least, most) > noise_ ? "uncertain" : "same";
  }

  std::string opening() const {
    if (!scale_)
      return "The profiles have too little work in common to tell how many times each did it, so "
             "these are their times as they stand.";
    const std::string said = overall();
    const auto seconds = [](double time) { return format_quantity(time, "s"); };
    std::string text = fmt::format(
        "For the same work, B is busy for {} where A is for {}: {} times as long, which is {}{}.",
        seconds(whole_.b.time), seconds(whole_.a.time), format_ratio(whole_.b.time / whole_.a.time),
        said == "same" ? "the " : "", said);
    const std::string in_all =
        idle_ ? format_ratio((whole_.b.time + idle_->b) / (whole_.a.time + idle_->a)) : "";
    if (stall_of()) {
      text = fmt::format(
          "B {} slower: the same work takes {} times as long with {}, and {} without. It is busy "
          "for {}, against {}.",
          said == "slower" ? "is" : "may be", in_all, idle_name(),
          format_ratio(whole_.b.time / whole_.a.time), seconds(whole_.b.time),
          seconds(whole_.a.time));
    }
    if (idle_) {
      text += fmt::format(" It is {} for {}, against {}.", a_.on_gpu ? "idle" : "outside operators",
                          seconds(idle_->b), seconds(idle_->a));
      if (!stall_of()) text += fmt::format(" With that, it takes {} times as long.", in_all);
    }
    if (*scale_ == 1) return text;
    return fmt::format(
        "{} B holds {} times as much work as A, so its calls and times are divided by that.", text,
        format_ratio(*scale_));
  }

  const Profile& a_;
  const Profile& b_;
  std::vector<Pair> pairs_;  // The greatest change first.
  std::optional<double> scale_;
  double noise_;
  std::optional<double> rival_;  // B's time by the rival scale.
  Pair whole_;
  std::optional<Idle> idle_;  // B's is scaled.
};

}  // namespace

bool names_profiles(const CompareArguments& arguments) {
  return std::ranges::any_of(arguments.view.names, holds_profile);
}

int compare_profiles(const CompareArguments& arguments) {
  const auto& names = arguments.view.names;
  if (!arguments.more.empty()) throw UsageError("profiles are compared two at a time");
  for (const std::string& name : names) {
    if (std::filesystem::exists(name) && holds_profile(name)) continue;
    if (std::filesystem::exists(name) || name.starts_with("ref:")) {
      throw UsageError(
          fmt::format("a profile can be compared only with another, and '{}' is none", name));
    }
  }
  const Profile a = open_profile(names[0]).profile;
  const Profile b = open_profile(names[1]).profile;
  if (a.on_gpu != b.on_gpu)
    throw UsageError("one profile is of a GPU's work and the other of a CPU's");
  if (a.busy == 0 || b.busy == 0)
    throw UsageError("a profile's work took no time, so there is nothing to compare");
  const Comparison comparison(a, b, arguments.noise);
  const Format format = arguments.output.format();
  Answer answer = comparison.answer(arguments.view);
  if (format == Format::kHtml) answer.page = assay::render(answer.document, format);
  arguments.output.write(assay::render(answer, format));
  if (format == Format::kJson || format == Format::kCsv)
    std::ranges::for_each(comparison.caveats(), say);
  return arguments.allowed_loss ? comparison.gate(*arguments.allowed_loss) : kFine;
}

}  // namespace assay::profile
