// Nsight Compute's CSV has a row for each metric of each launch or, with `--page raw`, a row for
// each launch under a row of units. Its log and the program's own output come before it.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/kernel_table.hpp"
#include "result/quantities.hpp"
#include "result/text.hpp"

namespace assay {
namespace {

constexpr std::string_view kRemedy =
    "profile with 'ncu --set roofline --csv --page raw', or with the metrics in docs/models.md";
constexpr double kSectorBytes = 32;

struct Reading {
  std::string value;
  std::string unit;
};

struct Launch {
  int line;
  std::string name;
  std::map<std::string, Reading> metrics;
};

// One launch's metrics, in base units.
class Metrics {
 public:
  Metrics(const Launch& launch, const NumberStyle& style) : all_(launch.metrics), style_(style) {}

  std::optional<double> get(const std::string& name, Quantity quantity) const {
    const auto found = all_.find(name);
    if (found == all_.end()) return std::nullopt;
    const Reading& reading = found->second;
    // Counts are in "inst", "sector" or "cycle", which take no prefix.
    return located(name, [&] {
      return parse_quantity(quantity, reading.value, style_,
                            quantity == Quantity::kOperations ? "" : reading.unit);
    });
  }

  std::optional<double> count(const std::string& name) const {
    return get(name, Quantity::kOperations);
  }

  // The roofline's own sections keep only a rate, whose unit may lack its "/s".
  std::optional<double> bytes(const std::string& counter, double seconds) const {
    if (const auto sum = get(counter + ".sum", Quantity::kBytes)) return sum;
    const auto rate = all_.find(counter + ".sum.per_second");
    if (rate == all_.end()) return std::nullopt;
    const std::string& unit = rate->second.unit;
    return seconds * located(rate->first, [&] {
             return parse_quantity(Quantity::kBytes, rate->second.value, style_,
                                   unit.substr(0, unit.find('/')));
           });
  }

  // Instructions of single threads, such as "ffma".
  std::optional<double> executed(const std::string& opcode) const {
    const std::string name = "__sass_thread_inst_executed_op_" + opcode + "_pred_on.sum";
    for (const std::string unit : {"sm", "smsp"}) {
      if (const auto sum = count(unit + name)) return sum;
      const auto per_cycle = count(unit + name + ".per_cycle_elapsed");
      const auto cycles = count(unit + "__cycles_elapsed.avg");
      if (per_cycle && cycles) return *per_cycle * *cycles;
    }
    return std::nullopt;
  }

  // A type's operations are also split by result type and by sparsity. The least split sum counts.
  std::optional<double> on_tensor_cores(const std::string& type) const {
    const std::string start = "sm__ops_path_tensor_src_" + type;
    std::map<std::pair<bool, bool>, double> sums;
    for (auto it = all_.lower_bound(start); it != all_.end() && it->first.starts_with(start);
         ++it) {
      const auto has = [&](const char* part) { return it->first.find(part) != std::string::npos; };
      if (it->first.ends_with(".sum")) {
        sums[{has("_sparsity"), has("_dst")}] += count(it->first).value_or(0);
      }
    }
    return sums.empty() ? std::nullopt : std::optional(sums.begin()->second);
  }

 private:
  const std::map<std::string, Reading>& all_;
  const NumberStyle& style_;
};

// Precisions that the kernel does not use are left out. A 16-bit instruction works on two numbers.
std::map<std::string, double> operations_of(const Metrics& metrics,
                                            std::set<std::string>& counted) {
  std::map<std::string, double> operations;
  const auto add = [&](const std::string& precision, std::optional<double> count, double each) {
    if (count) counted.insert(precision.substr(0, precision.find('.')));
    if (count > 0) operations[precision] += *count * each;
  };
  for (const auto& [letter, precision, lanes] :
       {std::tuple('d', "vector.fp64", 1), {'f', "vector.fp32", 1}, {'h', "vector.fp16", 2}}) {
    for (const std::string op : {"add", "mul", "fma"}) {
      add(precision, metrics.executed(letter + op), lanes * (op == "fma" ? 2 : 1));
    }
  }
  for (const std::string type : {"fp64", "tf32", "fp16", "bf16", "fp8", "int8"}) {
    add("tensor." + type, metrics.on_tensor_cores(type), 1);
  }
  if (counted.empty()) throw UsageError(fmt::format("it has no count of operations: {}", kRemedy));
  if (operations.empty()) operations["vector.fp32"] = 0;
  return operations;
}

// L2's bytes are those that the SMs asked for, as in its roof. lts__t_bytes also counts what the
// halves of a split L2 pass to each other.
std::map<std::string, double> bytes_of(const Metrics& metrics, double seconds) {
  auto dram = metrics.bytes("dram__bytes", seconds);
  const auto read = metrics.bytes("dram__bytes_read", seconds);
  const auto written = metrics.bytes("dram__bytes_write", seconds);
  if (!dram && read && written) dram = *read + *written;
  if (!dram) throw UsageError(fmt::format("it has no dram__bytes.sum: {}", kRemedy));
  std::map<std::string, double> bytes{{"dram", *dram}};
  if (const auto sectors = metrics.count("lts__t_sectors_srcunit_tex.sum")) {
    bytes["l2"] = *sectors * kSectorBytes;
  } else if (const auto sent = metrics.bytes("derived__lts__lts2xbar_bytes", seconds)) {
    bytes["l2"] = *sent;
  }
  if (const auto l1 = metrics.bytes("l1tex__t_bytes", seconds)) bytes["l1"] = *l1;
  return bytes;
}

KernelWork kernel_of(const Launch& launch, const NumberStyle& style,
                     std::set<std::string>& counted) {
  const Metrics metrics(launch, style);
  auto seconds = metrics.get("gpu__time_duration.sum", Quantity::kTime);
  if (!seconds) seconds = metrics.get("duration", Quantity::kTime);
  if (!seconds) throw UsageError(fmt::format("it has no gpu__time_duration.sum: {}", kRemedy));
  return {launch.name, operations_of(metrics, counted), bytes_of(metrics, *seconds), seconds};
}

class Export {
 public:
  explicit Export(const CsvRow& header) : headings_(header.cells) {
    for (std::string& heading : headings_) heading = lower_case(heading);
  }

  void add(const CsvRow& row) {
    const std::string id = cell(row, "id");
    const bool raw = std::ranges::count(headings_, "metric name") == 0;
    if (raw && id.empty() && launches.empty()) units_ = row.cells;
    if (id.empty() || id.find_first_not_of("0123456789.") != std::string::npos) return;
    if (cell(row, "kernel name").empty()) return;
    const auto [known, fresh] = index_.emplace(cell(row, "process id") + " " + id, launches.size());
    if (fresh) launches.push_back({row.line, cell(row, "kernel name")});
    if (std::string cc = cell(row, "cc"); !cc.empty()) {
      const bool whole = std::erase_if(cc, [](char c) { return c == '.' || c == ','; }) == 0;
      architectures.insert("sm_" + cc + (whole ? "0" : ""));
    }
    auto& metrics = launches[known->second].metrics;
    if (!raw) {
      metrics[lower_case(cell(row, "metric name"))] = {cell(row, "metric value"),
                                                       cell(row, "metric unit")};
    }
    for (std::size_t i = 0; raw && i < std::min(row.cells.size(), headings_.size()); ++i) {
      if (headings_[i].ends_with(".sum") && units_.empty()) {
        throw UsageError(fmt::format("line {}: the row of units above it is missing", row.line));
      }
      metrics[headings_[i]] = {row.cells[i], i < units_.size() ? units_[i] : ""};
    }
  }

  std::vector<Launch> launches;
  std::set<std::string> architectures;

 private:
  std::string cell(const CsvRow& row, std::string_view heading) const {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(headings_, heading) - headings_.begin());
    return index < std::min(headings_.size(), row.cells.size()) ? row.cells[index] : "";
  }

  std::vector<std::string> headings_;
  std::vector<std::string> units_;
  std::map<std::string, std::size_t> index_;
};

KernelTable table_of(const std::vector<CsvRow>& rows, char separator) {
  Export found(rows.at(0));
  for (const CsvRow& row : rows) found.add(row);
  if (found.launches.empty()) throw UsageError("there is no kernel below the header");
  NumberStyle style(separator);
  for (const Launch& launch : found.launches) {
    for (const auto& [name, reading] : launch.metrics) {
      if (name.find(".sum") != std::string::npos) style.learn_from(reading.value);
    }
  }
  KernelTable table{.architectures = found.architectures};
  std::set<std::string> counted;
  const auto counters = [](const Launch& launch) {
    return std::ranges::count_if(launch.metrics, [](const auto& metric) {
      return metric.first.find("_op_") != std::string::npos ||
             metric.first.find("_ops_") != std::string::npos;
    });
  };
  for (const Launch& launch : found.launches) {
    if (counters(launch) < counters(found.launches[0])) {
      throw UsageError(
          fmt::format("the kernel on line {} has fewer counts of operations than the first: is the "
                      "file cut short?",
                      launch.line));
    }
    table.kernels.push_back(located(fmt::format("the kernel on line {}", launch.line),
                                    [&] { return kernel_of(launch, style, counted); }));
  }
  for (const char* unit : {"vector", "tensor"}) {
    if (counted.contains(unit)) continue;
    table.notes.push_back(fmt::format("The export counts no {} arithmetic: {}.", unit, kRemedy));
  }
  return table;
}

}  // namespace

std::optional<KernelTable> parse_nsight_export(std::string_view text) {
  const std::string lower = lower_case(text);
  for (std::size_t at = 0; (at = lower.find("process id", at)) != std::string::npos;) {
    const std::size_t start = lower.find_last_of("\r\n", at) + 1;
    const std::size_t next = lower.find_first_of(",;\t", at);
    at = lower.find_first_of("\r\n", at);
    const std::string_view line = std::string_view(lower).substr(start, at - start);
    if (next >= at || line.find("kernel name") == std::string_view::npos) continue;
    // The program's output need not be CSV. Empty lines stand in for it, to keep the line numbers.
    const std::string table =
        std::string(std::count(text.begin(), text.begin() + start, '\n'), '\n')
            .append(text.substr(start));
    return table_of(split_csv(table, lower[next]), lower[next]);
  }
  return std::nullopt;
}

}  // namespace assay
