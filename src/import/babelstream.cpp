// BabelStream counts bytes read plus bytes written, as assay does. Its unit varies, and its figure
// is the fastest pass.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/references.hpp"
#include "import/log.hpp"
#include "result/bytes.hpp"
#include "result/errors.hpp"
#include "result/spreadsheet.hpp"
#include "result/text.hpp"
#include "result/units.hpp"

namespace assay::importing {
namespace {

// Dot reads two arrays and writes nothing.
const std::map<std::string, std::string, std::less<>> kKernels = {
    {"copy", "copy"},   {"mul", "mul"},  {"add", "add"},
    {"triad", "triad"}, {"dot", "read"}, {"nstream", "nstream"}};

constexpr double kSurelyPastCaches = 256e6;

// From "MBytes/sec", "GiB/s" or "mibytes_per_sec".
double bytes_in(std::string_view unit) {
  const std::size_t end = unit.find('b');
  if (end == 0 || end > 2) throw UsageError(fmt::format("'{}' is no unit of bandwidth", unit));
  return static_cast<double>(parse_size(fmt::format("1{}b", unit.substr(0, end))));
}

void add_rate(Record& record, std::string_view kernel, double rate) {
  const auto known = kKernels.find(kernel);
  if (known == kKernels.end())
    throw UsageError(fmt::format("BabelStream has no kernel '{}'", kernel));
  const std::string id = "memory.dram." + known->second;
  if (find_finding(record.findings, id) != nullptr) {
    throw UsageError("it holds several runs: import each from a file of its own");
  }
  if (!(rate > 0 && rate < 1e18)) throw UsageError(fmt::format("{} is no bandwidth", rate));
  record.findings.push_back(imported(id, {}, rate, "B/s"));
}

void set_size(Record& record, double bytes) {
  if (bytes > 0 && bytes < 1e18) record.params["size"] = std::int64_t{std::llround(bytes)};
}

void read_table(std::string_view text, Record& record) {
  double unit = 0;
  for (int line = 1; !text.empty(); ++line) {
    const Words words = words_of(take_line(text));
    if (words.empty()) continue;
    located(fmt::format("line {}", line), [&] {
      if (words.size() > 1 && words[0] == "function") unit = bytes_in(words[1]);
      if (words.size() > 3 && words[0] == "array" && words[1] == "size:") {
        set_size(record, number(words[2]).value_or(0) * bytes_in(words[3]));
      }
      if (unit == 0 || !kKernels.contains(words[0])) return;
      if (words.size() != 5 || !number(words[1]))
        throw UsageError("the row is cut short or damaged");
      add_rate(record, words[0], *number(words[1]) * unit);
    });
  }
}

void read_csv(std::string_view text, char separator, Record& record) {
  // A device's name above the table may hold quotes.
  const std::size_t start = text.rfind('\n', text.find("min_runtime")) + 1;
  const auto lines_above = std::ranges::count(text.substr(0, start), '\n');
  const std::vector<CsvRow> rows = split_csv(text.substr(start), separator);
  const std::vector<std::string>& header = rows.at(0).cells;
  const auto column = [&](std::string_view ending) {
    const auto found =
        std::ranges::find_if(header, [&](auto& name) { return name.ends_with(ending); });
    if (found == header.end()) throw UsageError(fmt::format("it has no column '{}'", ending));
    return static_cast<std::size_t>(found - header.begin());
  };
  const std::size_t function = column("function");
  const std::size_t rate = column("_per_sec");
  const double unit = bytes_in(after(header[rate], "max_").value_or(header[rate]));
  NumberStyle style(separator);
  for (const CsvRow& row : rows) {
    for (const std::string& cell : row.cells) style.learn_from(cell);
  }
  for (const CsvRow& row : rows) {
    if (row.cells.size() <= function || row.cells == header || is_remark(row)) continue;
    if (row.cells.size() < header.size() && !kKernels.contains(row.cells[function])) continue;
    located(fmt::format("line {}", row.line + lines_above), [&] {
      if (row.cells.size() <=
          std::max({rate, column("avg_runtime"), column("n_elements"), column("sizeof")})) {
        throw UsageError("the row is cut short");
      }
      add_rate(record, row.cells[function], style.parse(row.cells[rate]) * unit);
      set_size(record, style.parse(row.cells[column("n_elements")]) *
                           style.parse(row.cells[column("sizeof")]));
    });
  }
}

DeviceInfo device_of(std::string_view text) {
  DeviceInfo device{kDeviceOfAnyBackend, kUnnamed};
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    const bool cuda = line.starts_with("CUDA Device ");
    if (line.starts_with("Using ")) device.name = after(line, " device ").value_or(device.name);
    if (const auto quoted = after(line, "\""); cuda && quoted)
      device.name = quoted->substr(0, quoted->find('"'));
    if (cuda || line.starts_with("Using CUDA ")) device.id = "cuda:0";
  }
  return device;
}

}  // namespace

Result babelstream(std::string_view text) {
  const DeviceInfo device = device_of(text);
  const std::string lower = lower_case(text);
  Record record{.probe = "import.babelstream", .device = device.id};
  if (const std::size_t at = lower.find("min_runtime"); at == std::string::npos) {
    read_table(lower, record);
  } else {
    const std::size_t mark = lower.find_first_of(",;\t|", at);
    read_csv(lower, mark == std::string::npos ? ',' : lower[mark], record);
  }
  record.warnings.emplace_back("BabelStream gives its fastest pass, where assay gives the median.");
  if (const auto size = number_at(record.params, "size"); size && size < kSurelyPastCaches) {
    record.warnings.push_back(
        fmt::format("Its arrays were only {}, so a cache may have served them instead of DRAM.",
                    format_size(*size)));
  }
  if (after(lower, "failed validation") || after(lower, "validation failed")) {
    record.status = Status::kFailed;
    record.wrong_answer = true;
    record.reason = "BabelStream's validation failed";
    record.findings.clear();
  }
  return {.devices = {device}, .records = {record}};
}

}  // namespace assay::importing
