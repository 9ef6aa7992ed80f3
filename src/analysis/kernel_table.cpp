#include "analysis/kernel_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "result/quantities.hpp"
#include "result/text.hpp"

namespace assay {
namespace {

// The first three are in the order of Quantity.
enum Role { kFlops, kBytes, kTime, kName, kDtype, kLevel };
constexpr std::array<std::string_view, 6> kRoleNames = {"flops", "bytes", "time",
                                                        "name",  "dtype", "level"};

struct Column {
  std::size_t index;
  std::string unit;

  bool operator==(const Column&) const = default;
};

using Columns = std::map<Role, Column>;

// "Time (ms)" and "time_ms" are both "time ms".
std::string words_of(std::string_view heading) {
  std::string words;
  for (const char c : lower_case(heading)) {
    const bool gap = std::string_view(" _-/()[]#\n").find(c) != std::string_view::npos;
    if (!gap || !words.ends_with(' ')) words += gap ? ' ' : c;
  }
  return std::string(trim(words));
}

// A quantity's heading may end in its unit.
std::optional<std::pair<Role, std::string>> role_of(std::string_view heading) {
  static const std::map<std::string, Role> kHeadings = {
      {"flops", kFlops},      {"flop", kFlops},        {"operations", kFlops},
      {"ops", kFlops},        {"bytes", kBytes},       {"time", kTime},
      {"duration", kTime},    {"runtime", kTime},      {"elapsed", kTime},
      {"seconds", kTime},     {"name", kName},         {"kernel", kName},
      {"kernel name", kName}, {"kernelname", kName},   {"dtype", kDtype},
      {"precision", kDtype},  {"data type", kDtype},   {"datatype", kDtype},
      {"level", kLevel},      {"memory level", kLevel}};
  const std::string words = words_of(heading);
  if (kHeadings.contains(words)) return std::pair(kHeadings.at(words), "");
  const auto first = kHeadings.find(words.substr(0, words.find(' ')));
  if (first == kHeadings.end() || first->second > kTime) return std::nullopt;
  const std::string unit = words.substr(words.rfind(' ') + 1);
  if (words != first->first + " " + unit && words != first->first + " in " + unit) return {};
  if (!unit_size(static_cast<Quantity>(first->second), unit)) return std::nullopt;
  return std::pair(first->second, unit);
}

// Empty unless the row names flops and bytes.
std::optional<Columns> as_header(const CsvRow& row) {
  Columns columns;
  std::string_view repeated;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const auto role = role_of(row.cells[i]);
    if (role && !columns.emplace(role->first, Column{i, role->second}).second) {
      repeated = kRoleNames.at(role->first);
    }
  }
  if (!columns.contains(kFlops) || !columns.contains(kBytes)) return std::nullopt;
  if (!repeated.empty()) {
    throw UsageError(fmt::format("line {}: two columns give the {}", row.line, repeated));
  }
  return columns;
}

std::string cell_of(const CsvRow& row, const Columns& columns, Role role) {
  const auto column = columns.find(role);
  if (column == columns.end() || column->second.index >= row.cells.size()) return "";
  return row.cells[column->second.index];
}

KernelWork parse_row(const CsvRow& row, const Columns& columns, const NumberStyle& style,
                     const KernelDefaults& defaults) {
  const auto text_or = [&](Role role, const std::string& otherwise) {
    const std::string text = cell_of(row, columns, role);
    return text.empty() ? otherwise : text;
  };
  const auto amount = [&](Role role) {
    return located(std::string(kRoleNames.at(role)), [&] {
      const std::string text = cell_of(row, columns, role);
      if (text.empty()) throw UsageError("it is missing");
      return parse_quantity(static_cast<Quantity>(role), text, style, columns.at(role).unit);
    });
  };
  KernelWork kernel{text_or(kName, fmt::format("line {}", row.line))};
  kernel.operations[parse_precision(text_or(kDtype, defaults.precision))] = amount(kFlops);
  kernel.bytes[parse_level(text_or(kLevel, defaults.level))] = amount(kBytes);
  if (!cell_of(row, columns, kTime).empty()) kernel.seconds = amount(kTime);
  return kernel;
}

// `rows` starts with the header.
KernelTable parse_rows(std::vector<CsvRow> rows, const Columns& columns, char separator,
                       const KernelDefaults& defaults) {
  const std::size_t width = rows[0].cells.size();
  std::erase_if(rows,
                [&](const CsvRow& row) { return is_remark(row) || as_header(row) == columns; });
  NumberStyle style(separator);
  for (const CsvRow& row : rows) {
    for (const Role role : {kFlops, kBytes, kTime}) style.learn_from(cell_of(row, columns, role));
  }
  KernelTable table;
  for (const CsvRow& row : rows) {
    table.kernels.push_back(located(fmt::format("line {}", row.line), [&] {
      // An unquoted comma in a name or a number would shift the cells.
      if (row.cells.size() > width) {
        throw UsageError(
            fmt::format("it has {} cells, but there are {} columns", row.cells.size(), width));
      }
      return parse_row(row, columns, style, defaults);
    }));
  }
  if (table.kernels.empty()) throw UsageError("there is no kernel below the header");
  if (!columns.contains(kTime)) {
    table.notes.emplace_back(
        "No column is named 'time' or, say, 'time (ms)': add one for headroom.");
  }
  return table;
}

}  // namespace

// The separator is whichever makes a header appear. Titles and notes above the header are skipped.
KernelTable parse_kernel_table(std::string_view text, const KernelDefaults& defaults) {
  if (auto table = parse_nsight_export(text)) return *table;
  for (const char separator : {'\t', ';', ','}) {
    const std::vector<CsvRow> rows = split_csv(text, separator);
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      if (const auto columns = as_header(*row)) {
        return parse_rows({row, rows.end()}, *columns, separator, defaults);
      }
    }
  }
  throw UsageError(
      "no line names the columns: start with the line name,flops,bytes,time or give the output of "
      "'ncu --csv'");
}

}  // namespace assay
