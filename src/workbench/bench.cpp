#include "workbench/bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/statistics.hpp"
#include "analysis/warnings.hpp"
#include "models/roofline.hpp"
#include "result/numbers.hpp"
#include "result/units.hpp"
#include "workbench/paired_times.hpp"

namespace assay::workbench {
namespace {

// An interval takes six samples. Stopping on very few would favour a lucky streak.
constexpr std::size_t kLeastSamples = 6;
constexpr std::size_t kLeastToStopEarly = 24;
constexpr double kLeastSeconds = 0.1;

// The whole width of an interval that is tight, and of one that is worth a warning.
constexpr double kTight = 0.01;
constexpr double kWide = 0.05;

// A little over the step of a GPU's timestamps.
constexpr double kGpuTick = 40e-9;

// More than the host needs to launch a kernel, even through Triton or torch.compile.
constexpr double kSlowLaunch = 100e-6;
constexpr double kBeyondHostNoise = 1.5;

// A kernel can beat a measured roof by a little.
constexpr double kOverRoof = 0.95;

bool is_within(const std::vector<double>& seconds, double share, bool on_gpu) {
  const auto interval = median_interval(seconds);
  return interval &&
         interval->high - interval->low <= std::max(share * interval->low, on_gpu ? kGpuTick : 0);
}

bool is_settled(const Bench& bench) {
  const std::vector<Calls>& all = bench.functions;
  if (all.size() == 2) {
    Attributes pair;
    compare_times(pair, all[0].seconds, all[1].seconds);
    if (text_at(pair, "verdict") == "uncertain") return false;
  }
  return std::ranges::all_of(
      all, [&](const Calls& calls) { return is_within(calls.seconds, kTight, bench.on_gpu); });
}

// Data that is called for again and again stays in the nearest cache that holds it. A GPU's L1 is
// emptied between kernels.
std::string level_of(const Bench& bench, const Roofline& roofs) {
  const Attributes& device = bench.roofs->device.properties;
  const double cores = number_at(device, "units").value_or(1);
  for (const std::string level : {"l1", "l2", "l3"}) {
    if (bench.cold || (bench.on_gpu && level == "l1")) continue;
    const double copies = bench.on_gpu || level == "l3" ? 1 : cores;
    const double size = number_at(device, level + "_size").value_or(0) * copies;
    if (bench.bytes <= size && find_roof(roofs.memory, level) != nullptr) return level;
  }
  return "dram";
}

struct Least {
  double seconds = 0;
  Roof roof;
  bool memory = false;
};

// Only the roofs that the user gave work for are needed.
std::optional<Least> least_time(Bench& bench) {
  if (!bench.roofs) return std::nullopt;
  const auto& [result, device] = *bench.roofs;
  const Roofline roofs = roofline_of(result, device.id);
  Least least;
  for (const bool memory : {false, true}) {
    const double amount = (memory ? bench.bytes : bench.flops).value_or(0);
    if (amount == 0) continue;
    const std::string name = memory ? level_of(bench, roofs) : bench.dtype;
    const Roof* roof = find_roof(memory ? roofs.memory : roofs.compute, name);
    if (roof == nullptr) {
      const auto failed = std::ranges::find_if(result.records, [&](const Record& record) {
        return record.probe == (memory ? "memory.bandwidth" : "compute.peak") &&
               !record.reason.empty();
      });
      bench.warnings.push_back(fmt::format(
          "There is no roof for {} on {}, so the headroom is unknown: {}.", name, device.name,
          failed == result.records.end() ? "give another dtype" : failed->reason));
      return std::nullopt;
    }
    if (amount / roof->rate > least.seconds) least = {amount / roof->rate, *roof, memory};
  }
  if (least.seconds == 0) return std::nullopt;
  std::ranges::copy(warnings_behind(result, device.id, {least.roof.finding}),
                    std::back_inserter(bench.warnings));
  return least;
}

Attributes timing_of(const Bench& bench, const Calls& calls, const std::optional<Least>& least) {
  Attributes row{{"samples", std::ssize(calls.seconds)}};
  set_median(row, "time", calls.seconds);
  const double time = number_at(row, "time").value();
  if (bench.flops) row["flop_rate"] = *bench.flops / time;
  if (bench.bytes) row["byte_rate"] = *bench.bytes / time;
  if (least) {
    row["headroom"] = time / least->seconds;
    row["bound"] = least->memory ? "memory" : "compute";
  }
  if (bench.on_gpu) {
    set_known(row, "launch", median(calls.returns));
    set_known(row, "span", median(calls.spans));
    row["kernels"] = static_cast<std::int64_t>(calls.kernels);
  }
  return row;
}

std::string above_roof(const Bench& bench, const Least& least) {
  std::string causes = least.memory ? "'bytes' may be too high" : "'flops' may be too high";
  if (least.roof.lower_bound) {
    causes = "the roof is only a lower bound";
  } else if (least.memory) {
    causes += bench.cold ? ", or what was written may still have been in L2 at the end"
                         : ", or a cache may have served some of it";
  } else {
    const char* faster = bench.dtype.find("int") != std::string::npos ? "int8"
                         : bench.dtype.ends_with("16")                ? "fp8"
                                                                      : "tf32";
    causes += fmt::format(", or the work may be in a faster type: give it as dtype, such as '{}'",
                          faster);
  }
  return fmt::format("That is faster than the roof of {} allows: {}.", least.roof.label, causes);
}

bool works_on_the_host(const Attributes& row) {
  const double launching = kSlowLaunch * std::max(number_at(row, "kernels").value_or(0), 1.0);
  return number_at(row, "launch") > number_at(row, "time").value() + launching;
}

// The GPU's time is no verdict on a function that is the slower one by what it does on the host.
// Gives a sentence if that is so.
std::string doubt_for_the_host(Attributes& figures, const std::vector<Attributes>& timings) {
  const auto in_a_loop = [](const Attributes& row) {
    return std::max(number_at(row, "time").value(), number_at(row, "launch").value_or(0));
  };
  for (const bool is_new : {false, true}) {
    const Attributes& row = timings[is_new ? 1 : 0];
    const double own = in_a_loop(row);
    const double other = in_a_loop(timings[is_new ? 0 : 1]);
    if (!works_on_the_host(row) || own < kBeyondHostNoise * other ||
        text_at(figures, "verdict") == (is_new ? "slower" : "faster"))
      continue;
    figures["verdict"] = "uncertain";
    return fmt::format(
        "That is the GPU's time alone. With the host's, the {} one takes {}, against {}. ",
        is_new ? "new" : "old", format_quantity(own, "s"), format_quantity(other, "s"));
  }
  return "";
}

void warn_of(Bench& bench, const Calls& calls, const Attributes& row,
             const std::optional<Least>& least) {
  const auto warn = [&](const std::string& text) {
    if (std::ranges::count(bench.warnings, text) == 0) bench.warnings.push_back(text);
  };
  if (!is_within(calls.seconds, kWide, bench.on_gpu)) {
    warn("The times scatter widely. Stop other work on this machine, or raise 'seconds'.");
  }
  if (least && number_at(row, "headroom") < kOverRoof) warn(above_roof(bench, *least));
  if (number_at(row, "launch") > number_at(row, "time")) {
    warn(fmt::format(
        "The host takes longer over a call{} than the GPU does, so a loop of calls will be slower "
        "than this time. {}",
        bench.functions.size() == 1          ? ""
        : &calls == &bench.functions.front() ? " of the old one"
                                             : " of the new one",
        works_on_the_host(row) ? "That is more than launching takes: wall=True times it all."
                               : "A CUDA graph removes most of the cost of launching."));
  }
  if (calls.streams > 1) warn("The work is on several streams. Work that overlaps counts once.");
}

std::string cell(const Attributes& row, const std::string& key, std::string_view unit) {
  const auto value = number_at(row, key);
  return value ? format_quantity(*value, unit) : "";
}

Table table_of(const std::vector<Attributes>& timings, const Bench& bench) {
  Table table{{"", "Time", "95% interval", "Rate", "Traffic", "Of roof", "Host", "Kernels"},
              "lrrrrrrr"};
  for (const Attributes& row : timings) {
    const auto headroom = number_at(row, "headroom");
    table.rows.push_back(
        {timings.size() == 1  ? ""
         : table.rows.empty() ? "old"
                              : "new",
         cell(row, "time", "s"), cell(row, "time_low", "s") + " to " + cell(row, "time_high", "s"),
         cell(row, "flop_rate", bench.dtype.find("int") == std::string::npos ? "FLOP/s" : "OP/s"),
         cell(row, "byte_rate", "B/s"), headroom ? format_percent(1 / *headroom) : "",
         cell(row, "launch", "s"), bench.on_gpu ? to_text(row.at("kernels")) : ""});
  }
  return table;
}

std::string method_text(const Bench& bench, const std::optional<Least>& least) {
  std::string text = fmt::format(
      "{} samples", format_count(static_cast<double>(bench.functions[0].seconds.size())));
  text += !bench.on_gpu ? " by the host's clock, with warm caches"
          : bench.cold  ? " of the GPU's own time, with L2 emptied"
                        : " of the GPU's own time, with L2 warm";
  if (const auto clock = number_at(bench.conditions, "clock"))
    text += ", at " + format_quantity(*clock, "Hz");
  text += ".";
  if (!least) return text;
  return fmt::format("{} The roof is {}'s {}{}{}.", text, least->roof.label,
                     format_quantity(least->roof.rate, least->roof.unit),
                     bench.on_gpu ? "" : " on all cores",
                     !least->memory && bench.dtype_assumed ? "; 'dtype' chooses another" : "");
}

void warn_of_conditions(Bench& bench) {
  if (bench.idle_gpu) {
    bench.warnings.emplace_back(
        "The function launched nothing on the GPU, so this is the CPU's time.");
  }
  const bool held = number_at(bench.conditions, "clock_min") >
                    (1 - kTight) * number_at(bench.conditions, "max_clock").value_or(HUGE_VAL);
  if (!held && text_at(bench.conditions, "throttling").find("power limit") != std::string::npos) {
    bench.warnings.push_back(
        fmt::format("The card reached its power limit, and its clock fell to {}. The time depends "
                    "on how long it has been under load.",
                    cell(bench.conditions, "clock_min", "Hz")));
  }
  std::ranges::copy(general_warnings({.conditions = bench.conditions}, {}),
                    std::back_inserter(bench.warnings));
}

}  // namespace

std::size_t samples_wanted(const Bench& bench, double elapsed, double most_seconds) {
  const std::size_t taken = bench.functions.at(0).seconds.size();
  if (taken < kLeastSamples) return kLeastSamples - taken;
  const bool may_stop = taken >= kLeastToStopEarly && elapsed >= kLeastSeconds;
  if (elapsed >= most_seconds || (may_stop && is_settled(bench))) return 0;
  // As many again, if there is time. An even number lets each of two functions go first as often.
  const double share = std::min(1.0, (most_seconds - elapsed) / elapsed);
  return static_cast<std::size_t>(std::ceil(share * static_cast<double>(taken) / 2)) * 2;
}

Answer conclude(Bench bench) {
  Answer answer;
  warn_of_conditions(bench);
  const std::optional<Least> least = least_time(bench);
  std::vector<Attributes>& timings = answer.lists["timings"];
  for (const Calls& calls : bench.functions) {
    warn_of(bench, calls, timings.emplace_back(timing_of(bench, calls, least)), least);
  }
  if (timings.size() == 2) {
    compare_times(answer.figures, bench.functions[0].seconds, bench.functions[1].seconds);
    const std::string doubt = doubt_for_the_host(answer.figures, timings);
    answer.document.emplace_back(Paragraph{
        fmt::format("The new one {}. {}{}", verdict_text(answer.figures), doubt, bench.outputs)});
  }
  set_known(answer.figures, "clock", number_at(bench.conditions, "clock"));
  answer.document.insert(
      answer.document.end(),
      {table_of(timings, bench), Paragraph{method_text(bench, least)}, Bullets{bench.warnings}});
  std::vector<Attributes>& warnings = answer.lists["warnings"];
  for (const std::string& text : bench.warnings) warnings.push_back({{"text", text}});
  return answer;
}

}  // namespace assay::workbench
