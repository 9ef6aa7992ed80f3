#include "profile/showing.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "profile/saved.hpp"
#include "report/csv.hpp"
#include "report/html/page.hpp"
#include "report/kernel_names.hpp"
#include "result/numbers.hpp"
#include "result/text.hpp"
#include "result/units.hpp"

namespace assay::profile {
namespace {

// What fits a screen.
constexpr std::size_t kRowsShown = 12;
constexpr std::size_t kUnknownShown = 4;
constexpr std::size_t kRowsExplained = 4;
constexpr std::size_t kNameWidth = 44;
constexpr std::size_t kBars = 20;

// Of all the time: a row with less is no reason to leave another off the screen.
constexpr double kWorthShowing = 0.01;
constexpr double kMuchIdle = 0.15;
constexpr double kMuchFusible = 0.5;

std::string seconds(std::optional<double> time) { return time ? format_quantity(*time, "s") : ""; }

struct Totals {
  double time = 0;
  double known = 0;  // In the rows that have a least time.
  double lost = 0;
};

Totals totals_of(const std::vector<Ranked>& rows) {
  Totals totals;
  for (const Ranked& row : rows) {
    totals.time += row.time;
    totals.known += row.least_time ? row.time : 0;
    totals.lost += row.lost().value_or(0);
  }
  totals.time = std::max(totals.time, std::numeric_limits<double>::min());
  return totals;
}

std::string opening(const Profile& profile, const Totals& totals) {
  const std::string name = profile.device.name.empty() ? "The GPU" : profile.device.name;
  std::string text =
      !profile.on_gpu ? fmt::format("PyTorch's operators took {} on the CPU", seconds(profile.busy))
      : profile.devices > 1
          ? fmt::format("{} GPUs were busy for {} in all", profile.devices, seconds(profile.busy))
          : fmt::format("{} was busy for {}", name, seconds(profile.busy));
  if (profile.idle && profile.busy > 0) {
    text += fmt::format(
        fmt::runtime(profile.on_gpu ? " and idle for {} ({})" : ", with {} ({}) outside them"),
        seconds(profile.idle),
        format_rough_percent(*profile.idle / (*profile.idle + profile.busy)));
  }
  if (profile.steps > 1) text += fmt::format(", in {} steps", format_count(profile.steps));
  text += ".";
  if (!profile.window.empty()) text += " " + profile.window;
  if (totals.known == 0) return text;
  return fmt::format(
      "{} {} of the work has a least time, and could take {} less: {} of all the work.", text,
      format_rough_percent(totals.known / totals.time), seconds(totals.lost),
      format_rough_percent(totals.lost / totals.time));
}

std::vector<const Ranked*> rows_shown(const std::vector<Ranked>& rows, const Totals& totals,
                                      bool all) {
  std::vector<const Ranked*> known;
  std::vector<const Ranked*> unknown;
  for (const Ranked& row : rows) (row.least_time ? known : unknown).push_back(&row);
  if (!all) {
    const auto large = static_cast<std::size_t>(std::ranges::count_if(
        unknown, [&](auto* row) { return row->time >= kWorthShowing * totals.time; }));
    const std::size_t kept = std::min(
        large, totals.known < totals.time / 2 ? kRowsShown - kUnknownShown : kUnknownShown);
    known.resize(std::min(known.size(), kRowsShown - kept));
    unknown.resize(std::min(unknown.size(), kRowsShown - known.size()));
  }
  known.insert(known.end(), unknown.begin(), unknown.end());
  // Where most of the work is unknown, a few small copies must not stand above it.
  if (totals.known < totals.time / 2) {
    std::ranges::stable_sort(known, std::greater(),
                             [](const Ranked* row) { return row->lost().value_or(row->time); });
  }
  return known;
}

Table table_of(const std::vector<const Ranked*>& rows, const Totals& totals, std::size_t width,
               bool launches) {
  Table table{
      {"", "Work", "Calls", "Time", "Share", "Least", "Lost", "Bound by", "Occupancy", "Waves"},
      "rlrrrrrlrr"};
  for (const Ranked* row : rows) {
    table.rows.push_back(
        {std::to_string(table.rows.size() + 1), label_of(row->name, width),
         format_count(row->calls), seconds(row->time), format_percent(row->time / totals.time),
         row->least_time || totals.known == 0 ? seconds(row->least_time) : "unknown",
         seconds(row->lost()), row->roof,
         launches && row->occupancy ? format_rough_percent(*row->occupancy) : "",
         launches && row->waves ? format_number(*row->waves) : ""});
  }
  return table;
}

std::string note_of(const Ranked& row) { return std::string(trim(row.cause + " " + row.advice)); }

// The rows with most at stake, which for unknown work is its whole time.
Bullets notes_of(const std::vector<const Ranked*>& rows, const Profile& profile, bool all) {
  std::vector<std::size_t> places;
  const bool counted = std::ranges::any_of(
      profile.groups, [](const Group& group) { return group.counters.has_value(); });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!note_of(*rows[i]).empty()) places.push_back(i);
  }
  std::ranges::stable_sort(places, std::greater(),
                           [&](std::size_t i) { return rows[i]->lost().value_or(rows[i]->time); });
  if (!all && !counted) places.resize(std::min(places.size(), kRowsExplained));
  std::ranges::sort(places);
  Bullets notes{.mark = '-'};
  for (const std::size_t i : places)
    notes.items.push_back(fmt::format("Row {}: {}", i + 1, note_of(*rows[i])));
  if (profile.idle > kMuchIdle * (profile.busy + profile.idle.value_or(0))) {
    const bool operators = std::ranges::any_of(
        profile.groups, [](const Group& group) { return group.name.starts_with("aten::"); });
    notes.items.insert(
        notes.items.begin(),
        !profile.on_gpu
            ? "Outside operators: this is Python, other libraries or waiting, as for data, which a "
              "Python profiler can tell apart. Tracing adds a little to it for each call."
        : profile.has_graphs
            ? "Idle: tracing slows the launch of a graph, so some of it is assay's doing. Compare "
              "the busy time with the program's own, untraced."
            : std::string(
                  "Idle: the GPU waits for the host. Launch fewer, larger kernels or a CUDA "
                  "graph, and wait for results less often.") +
                  (operators ? " Recording operators slows the host too; --kernels-only does not."
                             : ""));
  }
  return notes;
}

// A row at its roof has lost nothing, and yet the program may not need its work at all.
void note_avoidable(Bullets& notes, const std::vector<Ranked>& rows,
                    const std::vector<const Ranked*>& shown, const Profile& profile,
                    const Totals& totals) {
  const Ranked* hidden = nullptr;
  for (const Ranked& row : rows) {
    if (!row.avoidable || std::ranges::count(shown, &row) > 0) continue;
    if (row.time >= (hidden != nullptr ? hidden->time : kWorthShowing * totals.time)) hidden = &row;
  }
  if (hidden != nullptr) {
    notes.items.push_back(fmt::format("Not shown, {} of the work: {}",
                                      format_percent(hidden->time / totals.time),
                                      note_of(*hidden)));
  }
  double fusible = 0;
  for (const Group& group : profile.groups) fusible += can_be_fused(group) ? group.time : 0;
  if (fusible < kMuchFusible * totals.time) return;
  notes.items.push_back(fmt::format(
      "Elementwise operators, norms, reductions and copies are {} of the work. Fusing a chain of "
      "them, as torch.compile does, can win more than its rows have lost.",
      format_rough_percent(fusible / totals.time)));
}

std::string closing(const Profile& profile, const Totals& totals) {
  if (profile.has_graphs && totals.known < totals.time / 2) {
    return "The kernels of a CUDA graph have no operators. For least times, profile the same work "
           "without the graph.";
  }
  if (profile.roofs.figures.empty() || totals.known == 0) {
    const bool has_work = std::ranges::any_of(
        profile.groups, [](const Group& group) { return group.work.has_value(); });
    return has_work && profile.roofs.figures.empty()
               ? "For least times, give the device's roofs: --roofs here, a result file, or "
                 "ref:NAME."
               : "A least time needs the work to be known: from PyTorch's operators with their "
                 "shapes, or from 'ncu --set full --page raw --csv'.";
  }
  const Roofs& roofs = profile.roofs;
  return fmt::format(
      "Least is the time at the rates of {}, {}.", roofs.device,
      roofs.origin == "here" ? "measured on the machine that ran it" : "from " + roofs.origin);
}

Document document_of(const Profile& profile, const std::vector<Ranked>& rows, bool all,
                     std::size_t width) {
  const Totals totals = totals_of(rows);
  const std::vector<const Ranked*> shown = rows_shown(rows, totals, all);
  const std::string more = shown.size() < rows.size()
                               ? fmt::format(" --detail shows all {} rows.",
                                             format_count(static_cast<double>(rows.size())))
                               : "";
  Bullets notes = notes_of(shown, profile, all);
  note_avoidable(notes, rows, shown, profile, totals);
  return {Paragraph{opening(profile, totals)},
          table_of(shown, totals, width, all || totals.known == 0), notes,
          Paragraph{closing(profile, totals) + more}, Bullets{warnings_of(profile)}};
}

LossChart chart_of(const Profile& profile, const std::vector<Ranked>& rows) {
  LossChart chart;
  std::vector<const Ranked*> drawn;
  drawn.reserve(rows.size());
  for (const Ranked& row : rows) drawn.push_back(&row);
  std::ranges::stable_sort(drawn, std::greater(),
                           [](const Ranked* row) { return row->lost().value_or(row->time); });
  drawn.resize(std::min(drawn.size(), kBars));
  std::ranges::sort(drawn);
  std::vector<std::size_t> bars(profile.groups.size(), drawn.size());
  for (const Ranked* row : drawn) {
    for (const std::size_t group : row->groups) bars[group] = chart.bars.size();
    chart.bars.push_back(
        {label_of(row->name, 2 * kNameWidth), row->time, row->least_time,
         row->least_time ? fmt::format("{} lost of {}", seconds(row->lost()), seconds(row->time))
                         : seconds(row->time),
         note_of(*row)});
  }
  double span = 0;
  for (const Mark& mark : profile.timeline) span = std::max(span, mark.start + mark.duration);
  for (const Mark& mark : profile.timeline) {
    if (span > 0)
      chart.marks.push_back({mark.start / span, mark.duration / span, mark.lane, bars[mark.group]});
  }
  chart.span = seconds(span);
  return chart;
}

// Each type's roof is its best product where there is one, as for the least times.
void add_roofline(Page& page, const Profile& profile, const std::vector<Ranked>& rows) {
  const auto& figures = profile.roofs.figures;
  Roofline roofline;
  for (const std::string level : {"l2", "dram"}) {
    const auto rate = figures.find("memory." + level + ".read");
    if (rate != figures.end() && rate->second > 0) set_memory_roof(roofline, level, rate->second);
  }
  for (const std::string dtype : {"fp32", "tf32", "bf16", "fp8"}) {
    for (const std::string& id : {"compute." + dtype + ".peak", "compute.tensor." + dtype + ".peak",
                                  "gemm." + dtype + ".burst"}) {
      if (figures.contains(id) && figures.at(id) > 0)
        set_compute_roof(roofline, dtype, figures.at(id));
    }
  }
  if (roofline.memory.empty() || roofline.compute.empty()) return;
  for (const Ranked& row : rows) {
    if (!(row.flops > 0 && row.bytes > 0 && row.time > 0) || page.kernels.size() == kBars) continue;
    page.kernels.push_back({label_of(row.name, 2 * kNameWidth),
                            {{roofline.compute[0].name, *row.flops}},
                            {{roofline.memory.back().name, *row.bytes}},
                            row.time});
  }
  page.roofline = roofline;
}

}  // namespace

std::string label_of(std::string name, std::size_t width) {
  name = by_its_operation(name);
  replace_all(name, "aten::", "");
  replace_all(name, "_scaled_dot_product_", "");
  replace_all(name, "Optimizer.step#", "");
  replace_all(name, "_for_cpu", "");
  if (name.size() > width) replace_all(name, "_backward", "_bwd");
  return shortened(name, width);
}

std::vector<std::string> warnings_of(const Profile& profile) {
  std::vector<std::string> warnings = profile.warnings;
  const Roofs& roofs = profile.roofs;
  if (!roofs.device.empty() && !profile.device.name.empty() &&
      roofs.device != profile.device.name) {
    warnings.push_back(fmt::format("The program ran on {}, but the roofs are those of {}.",
                                   profile.device.name, roofs.device));
  }
  warnings.insert(warnings.end(), roofs.warnings.begin(), roofs.warnings.end());
  return warnings;
}

std::string render(const Profile& profile, Format format, bool in_detail) {
  if (format == Format::kJson) return to_json(profile);
  const std::vector<Ranked> rows = rank(profile);
  if (format == Format::kCsv) {
    std::vector<Attributes> lines(rows.size());
    std::ranges::transform(rows, lines.begin(), attributes_of);
    return to_csv({"name", "calls", "time", "flops", "bytes", "least_time", "lost", "bound",
                   "cause", "advice", "roof", "kernel", "occupancy", "waves"},
                  lines);
  }
  if (format != Format::kHtml) {
    return assay::render(
        document_of(profile, rows, in_detail, in_detail ? 2 * kNameWidth : kNameWidth), format);
  }
  Page page{.title = "Where the time goes",
            .summary = document_of(profile, rows, true, 2 * kNameWidth),
            .losses = chart_of(profile, rows)};
  add_roofline(page, profile, rows);
  return to_html({}, page);
}

}  // namespace assay::profile
