#include <fmt/format.h>

#include <algorithm>

#include "report/models.hpp"
#include "result/errors.hpp"
#include "result/spreadsheet.hpp"
#include "result/units.hpp"

namespace assay {
namespace {

constexpr std::size_t kNameWidth = 24;

// Roofs are measured too, and counters are not exact.
constexpr double kLeastHeadroom = 0.97;

std::string rate_cell(const Roof& roof) {
  return (roof.lower_bound ? ">=" : "") + format_quantity(roof.rate, roof.unit);
}

// A profiler's name without its "void" and its parameters, cut between characters.
std::string short_name(std::string name) {
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  if (const auto open = name.rfind('(');
      name.ends_with(')') && open > 0 && open != std::string::npos && name[open - 1] != ' ') {
    name.erase(open);
  }
  if (name.size() <= kNameWidth) return name;
  std::size_t end = kNameWidth - 3;
  while (end > 0 && (name[end] & 0xc0) == 0x80) --end;
  return name.substr(0, end) + "...";
}

void add_roofs(Answer& answer, const Roofline& roofline) {
  Table levels{{"Memory roof", "Rate", "From"}, "lrl"};
  Table ridges{{"Arithmetic roof", "Rate"}, "lr"};
  for (const Roof& memory : roofline.memory) {
    levels.rows.push_back({memory.label, rate_cell(memory), memory.finding});
    ridges.header.push_back((ridges.header.size() == 2 ? "Ridge with " : "") + memory.label);
    ridges.alignment += 'r';
  }
  for (const Roof& compute : roofline.compute) {
    Row& row = ridges.rows.emplace_back(Row{compute.label, rate_cell(compute)});
    for (const Roof& memory : roofline.memory) {
      row.push_back(format_number(ridge(compute, memory)));
      answer.lists["ridges"].push_back({{"precision", compute.name},
                                        {"level", memory.name},
                                        {"peak", compute.rate},
                                        {"bandwidth", memory.rate},
                                        {"ridge", ridge(compute, memory)}});
    }
  }
  for (const auto* roofs : {&roofline.memory, &roofline.compute}) {
    for (const Roof& roof : *roofs) {
      answer.lists["roofs"].push_back(
          {{"name", roof.name},
           {"rate", roof.rate},
           {"unit", roof.unit},
           {"finding", roof.finding.empty() ? Scalar() : Scalar(roof.finding)},
           {"lower_bound", roof.lower_bound}});
    }
  }
  answer.document.insert(
      answer.document.end(),
      {levels, ridges,
       Paragraph{"A ridge is in operations a byte. With fewer, a kernel is bound by that memory; "
                 "with more, by its arithmetic."}});
}

std::optional<double> roof_over(const Roofline& roofline, const SweptIntensity& point) {
  const Roof* compute = find_roof(roofline.compute, "fp32");
  const Roof* memory = find_roof(roofline.memory, "dram");
  if (compute == nullptr || memory == nullptr) return std::nullopt;
  return attainable(*compute, *memory, point.intensity);
}

Scalar or_null(std::optional<double> value) { return value ? Scalar(*value) : Scalar(); }

// With kernels to show, the sweep is summed up in a line.
void add_sweep(Answer& answer, const Roofline& roofline, bool in_full) {
  std::map<double, double> intensity_by_share;
  for (const SweptIntensity& point : roofline.sweep) {
    const auto roof = roof_over(roofline, point);
    answer.lists["sweep"].push_back(
        {{"intensity", point.intensity}, {"rate", point.rate}, {"roof", or_null(roof)}});
    if (roof) intensity_by_share[point.rate / *roof] = point.intensity;
  }
  if (intensity_by_share.empty()) return;
  if (in_full) answer.document.emplace_back(sweep_table(roofline));
  const auto [least, at] = *intensity_by_share.begin();
  answer.document.emplace_back(Paragraph{fmt::format(
      "A measured FP32 kernel reached {} to {} of the roof from DRAM, the least at {} FLOP/B.",
      percent(least), percent(intensity_by_share.rbegin()->first), at)});
}

Attributes kernel_row(const KernelWork& kernel, const Placement& at) {
  const auto per_second = [&](double amount) {
    return kernel.seconds ? Scalar(amount / *kernel.seconds) : Scalar();
  };
  const bool busy = at.least_seconds > 0;
  return {{"name", kernel.name},
          {"precision", at.compute.name},
          {"level", at.memory.name},
          {"flops", at.operations},
          {"bytes", at.bytes},
          {"time", or_null(kernel.seconds)},
          {"intensity", or_null(at.intensity)},
          {"ridge", ridge(at.compute, at.memory)},
          {"bound", busy ? Scalar(at.memory_bound ? "memory" : "compute") : Scalar()},
          {"rate", per_second(at.operations)},
          {"bandwidth", per_second(at.bytes)},
          {"attainable", busy ? Scalar(at.operations / at.least_seconds) : Scalar()},
          {"least_time", at.least_seconds},
          {"headroom", or_null(at.headroom)},
          {"above_roof", at.headroom && *at.headroom < kLeastHeadroom}};
}

Row kernel_cells(const KernelWork& kernel, const Placement& at) {
  Row row{short_name(kernel.name), at.intensity ? format_number(*at.intensity) : "",
          at.memory.label};
  if (at.least_seconds == 0) return row;
  const Roof& roof = at.memory_bound ? at.memory : at.compute;
  const double amount = at.memory_bound ? at.bytes : at.operations;
  row.insert(row.end(), {roof.label,
                         kernel.seconds ? format_quantity(amount / *kernel.seconds, roof.unit) : "",
                         kernel.seconds ? format_quantity(*kernel.seconds, "s") : "",
                         format_quantity(at.least_seconds, "s"),
                         at.headroom ? format_number(*at.headroom) + "x" : ""});
  return row;
}

void add_kernels(Answer& answer, const Roofline& roofline, const std::vector<KernelWork>& kernels) {
  Table table{{"Kernel", "FLOP/B", "Of", "Bound by", "Reached", "Time", "At the roof", "Headroom"},
              "lrllrrrr"};
  Bullets warnings;
  for (const KernelWork& kernel : kernels) {
    const Placement at = located(fmt::format("'{}'", short_name(kernel.name)),
                                 [&] { return place(kernel, roofline); });
    answer.rows.push_back(kernel_row(kernel, at));
    table.rows.push_back(kernel_cells(kernel, at));
    if (flag_at(answer.rows.back(), "above_roof") != true) continue;
    warnings.items.push_back(fmt::format(
        "{} is above the {} roof, which cannot be: check its time, its {}.",
        short_name(kernel.name), (at.memory_bound ? at.memory : at.compute).label,
        at.memory_bound ? "bytes, and whether a cache served them" : "operations and their type"));
  }
  answer.lists["kernels"] = answer.rows;
  answer.columns = {"name",      "precision",  "level",      "flops",    "bytes",
                    "time",      "intensity",  "ridge",      "bound",    "rate",
                    "bandwidth", "attainable", "least_time", "headroom", "above_roof"};
  answer.document.insert(
      answer.document.end(),
      {table,
       Paragraph{"Headroom is how many times faster a kernel would be at its roof. To go beyond "
                 "that, one bound by memory must move fewer bytes (fuse, tile, use a narrower "
                 "type); one bound by arithmetic needs fewer operations or a faster unit."},
       warnings});
}

}  // namespace

Table sweep_table(const Roofline& roofline) {
  Table table{{"Measured FP32 sweep, FLOP/B", "GB/s", "GFLOP/s", "Roof", "Reached"}, "lrrrr"};
  for (const SweptIntensity& point : roofline.sweep) {
    const auto roof = roof_over(roofline, point);
    table.rows.push_back({fmt::format("{}", point.intensity),
                          number_cell(point.rate / point.intensity, 1e9),
                          number_cell(point.rate, 1e9), number_cell(roof, 1e9),
                          roof ? percent(point.rate / *roof) : ""});
  }
  return table;
}

Answer roofline_answer(const std::string& device, const Roofline& roofline,
                       const std::vector<KernelWork>& kernels) {
  Answer answer{{Heading{device.empty() ? "Roofline" : "Roofline of " + device}},
                {{"device", device.empty() ? Scalar() : Scalar(device)}},
                {{"roofs", {}}, {"ridges", {}}, {"sweep", {}}, {"kernels", {}}}};
  add_roofs(answer, roofline);
  add_sweep(answer, roofline, kernels.empty());
  if (kernels.empty()) {
    answer.columns = {"precision", "level", "peak", "bandwidth", "ridge"};
    answer.rows = answer.lists["ridges"];
  } else {
    add_kernels(answer, roofline, kernels);
  }
  return answer;
}

}  // namespace assay
