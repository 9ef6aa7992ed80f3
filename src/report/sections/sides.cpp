// The sides of L2, and what reading and prefetching make of them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "analysis/statistics.hpp"
#include "report/grid.hpp"
#include "result/units.hpp"

namespace assay {
namespace {

constexpr std::array<std::string_view, 3> kPlacements = {"own", "either", "other"};

bool take_all(Sheet& sheet) { return sheet.take_probes({"memory.l2_sides", "cache.sides"}); }

std::string rate_cell(const Finding* rate) {
  return rate == nullptr ? "" : (rate->lower_bound ? "at least " : "") + quantity_cell(rate);
}

std::string summary(Sheet& sheet) {
  take_all(sheet);
  const Finding* sides = sheet.take("memory.l2.sides");
  if (sides == nullptr || !sides->value) return "";
  if (sides->value == 1) return "L2 has one side.\n";
  const std::string crossing = rate_cell(sheet.take("memory.l2.crossing"));
  const std::string share = share_cell(sheet.take("cache.sides.prefetched_to_warm"), 1);
  return fmt::format(
      "L2 has {} sides{}.{}\n", count_cell(sides),
      crossing.empty() ? "" : ", joined at " + crossing,
      share.empty() ? "" : " On its own side, prefetched data reads at " + share + " of cached.");
}

std::string mask_text(double mask) {
  std::vector<int> bits;
  for (int bit = 0; bit < 53 && mask >= 0 && mask < 0x1p53; ++bit) {
    if ((static_cast<std::uint64_t>(mask) >> bit & 1) != 0) bits.push_back(bit);
  }
  return fmt::format("{}", fmt::join(bits, ", "));
}

Table facts_table(Sheet& sheet) {
  Table table{{"Sides of L2", ""}, "lr"};
  const auto add = [&](const char* label, const std::string& cell) {
    if (!cell.empty()) table.rows.push_back({label, cell});
  };
  const Finding* mask = sheet.take("memory.l2.side_mask");
  add("How many", count_cell(sheet.take("memory.l2.sides")));
  add("An atomic to the SM's own side", quantity_cell(sheet.take("memory.l2.near_home_latency")));
  add("An atomic to another side", quantity_cell(sheet.take("memory.l2.far_home_latency")));
  add("Rate between the sides", rate_cell(sheet.take("memory.l2.crossing")));
  add("Address bits whose parity chooses the side",
      mask != nullptr && mask->value ? mask_text(*mask->value) : count_cell(mask));
  add("Bytes together on one side", size_cell(sheet.take("memory.l2.side_stride")));
  add("Random lines tried, all predicted", count_cell(sheet.take("memory.l2.sides_predicted")));
  add("At full rate, with no lines shared, up to",
      size_cell(sheet.take("memory.l2.unshared_size")));
  add("The same, on the SM's own side",
      size_cell(find_finding(sheet.all(), "memory.l2.unshared_size", {{"side", "own"}})));
  return table;
}

Table places_table(const Sheet& sheet) {
  std::map<double, std::map<double, int>> sizes;  // By side, and then by cluster.
  for (const Finding& side : sheet.all()) {
    if (side.id != "memory.l2.sm_side" || !side.value) continue;
    const Finding* cluster = find_finding(sheet.all(), "memory.l2.sm_cluster", side.where);
    ++sizes[*side.value][cluster != nullptr ? cluster->value.value_or(-1) : -1];
  }
  Table table{{"Side", "SMs", "In groups that share clusters"}, "lrl"};
  for (const auto& [side, clusters] : sizes) {
    int all = 0;
    std::vector<int> groups;
    for (const auto& [cluster, count] : clusters) {
      all += count;
      if (cluster >= 0) groups.push_back(count);
    }
    table.rows.push_back({fmt::format("{}", side), std::to_string(all),
                          fmt::format("{}", fmt::join(groups, " + "))});
  }
  return table;
}

Table unshared_table(const Sheet& sheet) {
  std::map<double, Row> rows;
  for (const Record* record : sheet.records()) {
    for (const Series& series : record->series) {
      const auto* placement = std::ranges::find(kPlacements, text_at(series.where, "side"));
      if (series.name != "unshared" || placement == kPlacements.end()) continue;
      for (const Point& point : series.points) {
        Row& row = rows.try_emplace(point.x, Row{format_size(point.x), "", "", ""}).first->second;
        row[placement - kPlacements.begin() + 1] = number_cell(median(point.samples), 1e9);
      }
    }
  }
  Table table{{"GB/s, no lines shared", "Own side", "Either", "Other side"}, "lrrr"};
  for (const auto& [size, row] : rows) table.rows.push_back(row);
  return table;
}

Table prefetch_table(const Sheet& sheet) {
  Table table{{"GB/s, by the lines' home", "Cold", "Prefetched", "Warm", "Prefetched of warm"},
              "lrrrr"};
  for (const Finding& share : sheet.all()) {
    const auto size = number_at(share.where, "bytes");
    if (share.id != "cache.sides.prefetched_to_warm" || !size) continue;
    Row row{fmt::format("{}, {} side", format_size(*size), text_at(share.where, "side"))};
    for (const char* id : {"cache.sides.none", "cache.sides.device", "cache.sides.warm"}) {
      row.push_back(number_cell(find_finding(sheet.all(), id, share.where), 1e9));
    }
    row.push_back(share_cell(&share, 1));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Document detail(Sheet& sheet) {
  if (!take_all(sheet)) return {};
  return {facts_table(sheet), places_table(sheet), unshared_table(sheet), prefetch_table(sheet)};
}

}  // namespace

Section sides_section() { return {summary, detail}; }

}  // namespace assay
