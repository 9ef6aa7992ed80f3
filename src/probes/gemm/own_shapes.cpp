#include "probes/gemm/own_shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <optional>

#include "result/errors.hpp"
#include "result/files.hpp"
#include "result/spreadsheet.hpp"
#include "result/text.hpp"

namespace assay {
namespace {

constexpr std::array<const char*, 3> kSides = {"m", "n", "k"};

struct Columns {
  std::array<std::size_t, 3> sides = {0, 1, 2};
  std::optional<std::size_t> dtype = 3;

  bool operator==(const Columns&) const = default;
};

std::string parse_dtype(const std::string& cell) {
  std::string name = plain_dtype(cell);
  if (name.empty() || std::ranges::count(kGemmTypes, name, &GemmType::dtype) > 0) return name;
  std::vector<std::string_view> valid(kGemmTypes.size());
  std::ranges::transform(kGemmTypes, valid.begin(), &GemmType::dtype);
  throw UsageError(fmt::format("the type '{}' is none of {}", cell, fmt::join(valid, ", ")));
}

OwnShape parse_row(const std::vector<std::string>& cells, const Columns& columns, char separator,
                   const std::string& origin) {
  const auto cell = [&](std::size_t index) { return index < cells.size() ? cells[index] : ""; };
  const auto side = [&](std::size_t which) {
    return located(fmt::format("{}, {}", origin, kSides.at(which)), [&] {
      const std::string text = cell(columns.sides.at(which));
      if (text.empty()) throw UsageError("it is missing");
      const std::int64_t length = parse_whole_number(text, separator);
      if (length < 1) throw UsageError(fmt::format("it must be at least 1, not {}", length));
      return length;
    });
  };
  return {{side(0), side(1), side(2)},
          located(origin, [&] { return columns.dtype ? parse_dtype(cell(*columns.dtype)) : ""; }),
          origin};
}

// Empty unless the row names m, n and k.
std::optional<Columns> as_header(const CsvRow& row) {
  std::multimap<std::string, std::size_t> named;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    std::string name = lower_case(row.cells[i]);
    std::erase_if(name, [](char c) { return c == ' ' || c == '_' || c == '#'; });
    named.emplace(name == "datatype" || name == "precision" ? "dtype" : name, i);
  }
  if (!std::ranges::all_of(kSides, [&](const char* side) { return named.contains(side); }))
    return {};
  const auto column = [&](const char* name) -> std::optional<std::size_t> {
    if (named.count(name) > 1) {
      throw UsageError(fmt::format("line {}: two columns are named {}", row.line, name));
    }
    if (!named.contains(name)) return {};
    return named.find(name)->second;
  };
  return Columns{{*column("m"), *column("n"), *column("k")},
                 named.contains("dtype") ? column("dtype") : column("type")};
}

struct Layout {
  char separator;
  Columns columns;
  std::size_t width;
  std::vector<CsvRow> rows;  // Below the header.
};

// The separator is whichever makes a header appear. Titles and notes above the header are skipped.
Layout find_layout(std::string_view text) {
  std::optional<Layout> headless;
  for (const char separator : {'\t', ';', ','}) {
    std::vector<CsvRow> rows = split_csv(text, separator);
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      if (const auto columns = as_header(*row)) {
        return {separator, *columns, row->cells.size(), {row + 1, rows.end()}};
      }
    }
    const auto numeric = [](const std::string& cell) {
      return std::isdigit(static_cast<unsigned char>(cell[0])) != 0;
    };
    if (!headless && !rows.empty() && rows[0].cells.size() >= 3 && numeric(rows[0].cells[0])) {
      headless = {separator, {}, 4, std::move(rows)};
    }
  }
  if (!headless) throw UsageError("no line names the columns: start with the line m,n,k,dtype");
  return *headless;
}

}  // namespace

std::vector<OwnShape> parse_shape_list(std::string_view text) {
  std::vector<OwnShape> shapes;
  for (const std::string& item : split_list(text)) {
    const std::string origin = fmt::format("the shape '{}'", item);
    const auto rows = located(origin, [&] { return split_csv(lower_case(item), 'x'); });
    if (rows.size() != 1 || rows[0].cells.size() != 3) {
      throw UsageError(origin +
                       " is not MxNxK, such as 4096x11008x4096. A CSV file goes in shapes_file");
    }
    shapes.push_back(parse_row(rows[0].cells, {}, 'x', origin));
  }
  return shapes;
}

std::vector<OwnShape> parse_shape_table(std::string_view text, const std::string& file) {
  const std::string name = fmt::format("'{}'", file);
  const Layout layout = located(name, [&] { return find_layout(text); });
  std::vector<OwnShape> shapes;
  for (const CsvRow& row : layout.rows) {
    if (is_remark(row) || located(name, [&] { return as_header(row); }) == layout.columns) continue;
    const std::string origin = fmt::format("{}, line {}", name, row.line);
    // An unquoted 4,096 would shift the cells, and might still read as a shape.
    if (row.cells.size() > layout.width) {
      throw UsageError(fmt::format("{}: it has {} cells, but there are {} columns", origin,
                                   row.cells.size(), layout.width));
    }
    shapes.push_back(parse_row(row.cells, layout.columns, layout.separator, origin));
  }
  if (shapes.empty()) throw UsageError(name + " has no shape below its header");
  return shapes;
}

std::vector<OwnShape> own_shapes(const Attributes& params) {
  std::vector<OwnShape> shapes = parse_shape_list(text_at(params, "shapes"));
  const std::string file = text_at(params, "shapes_file");
  if (file.empty()) return shapes;
  // It is read to check it and again to measure, which a pipe does not allow.
  if (std::error_code ignored; std::filesystem::is_other(file, ignored)) {
    throw UsageError(fmt::format("'{}' is a pipe or a device: name a plain file", file));
  }
  std::ranges::move(parse_shape_table(read_file(file), file), std::back_inserter(shapes));
  return shapes;
}

}  // namespace assay
