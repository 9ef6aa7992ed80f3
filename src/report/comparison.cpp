#include "report/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/csv.hpp"
#include "result/json.hpp"
#include "result/units.hpp"

namespace assay {
namespace {

using Watts = std::array<std::optional<double>, 2>;

std::string label(const std::string& id, const Attributes& where) {
  return where.empty() ? id : id + " " + to_text(where);
}

Watts watts_of(const DeviceComparison& pair, const ComparisonView& view) {
  const auto limit = [](const DeviceInfo* device) {
    return number_at(device->properties, "default_power_limit");
  };
  return {view.watts[0] ? view.watts[0] : limit(pair.a),
          view.watts[1] ? view.watts[1] : limit(pair.b)};
}

std::optional<double> per_watt(const Compared& compared, const Watts& watts) {
  if (!compared.ratio || !compared.a->unit.ends_with("/s") || !(watts[0] > 0 && watts[1] > 0)) {
    return std::nullopt;
  }
  return *compared.ratio * *watts[0] / *watts[1];
}

std::string ratio_cell(std::optional<double> ratio) {
  if (!ratio) return "";
  return *ratio < 0.1 || *ratio >= 10 ? format_number(*ratio) : fmt::format("{:.3f}", *ratio);
}

Table findings_table(const DeviceComparison& pair, const ComparisonView& view) {
  const Watts watts = watts_of(pair, view);
  Table table{{"Finding", "A", "B", "B/A", "Interval", "Verdict", "Per watt"}, "lrrrrlr"};
  // A sweep has hundreds of points: its headline stands for those that did not change.
  const bool few = view.in_detail || pair.findings.size() <= 40;
  for (const Compared& each : pair.findings) {
    const bool changed = each.change == Change::kSlower || each.change == Change::kFaster;
    if (!few && !each.where.empty() && !(changed && pair.a->name == pair.b->name)) continue;
    const auto value = [](const Finding* finding) {
      return (finding->lower_bound ? ">=" : "") + format_quantity(*finding->value, finding->unit);
    };
    table.rows.push_back(
        {label(each.a->id, each.where), value(each.a), value(each.b), ratio_cell(each.ratio),
         each.interval ? fmt::format("{:.3g}-{:.3g}", each.interval->low, each.interval->high) : "",
         std::string(name_of(each.change)),
         watts[0] == watts[1] ? "" : ratio_cell(per_watt(each, watts))});
  }
  return table;
}

std::string some_of(std::vector<std::string> names, bool all) {
  constexpr std::size_t kShown = 4;
  if (all || names.size() <= kShown) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.begin(), names.begin() + kShown, ", "),
                     names.size() - kShown);
}

Bullets left_out(const DeviceComparison& pair, bool all) {
  Bullets bullets{{pair.notes.begin(), pair.notes.end()}};
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const NotComparable& each : pair.not_comparable) {
    by_reason[each.reason].push_back(label(each.id, each.where));
  }
  for (const auto& [reason, names] : by_reason) {
    bullets.items.push_back(fmt::format("Not comparable, as {}: {}.", reason, some_of(names, all)));
  }
  for (const auto& [side, only] :
       {std::pair('A', &pair.only_in_a), std::pair('B', &pair.only_in_b)}) {
    std::vector<std::string> names;
    for (const Finding* finding : *only) names.push_back(label(finding->id, finding->where));
    if (!names.empty())
      bullets.items.push_back(fmt::format("Only in {}: {}.", side, some_of(names, all)));
  }
  return bullets;
}

std::string summary(const DeviceComparison& pair, const ComparisonView& view, std::size_t shown) {
  std::map<Change, int> counts;
  for (const Compared& each : pair.findings) ++counts[each.change];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [change, count] : counts)
    parts.push_back(fmt::format("{} {}", count, name_of(change)));
  std::string text = parts.empty() ? "Nothing in common."
                                   : fmt::format("B against A: {}.", fmt::join(parts, ", "));
  if (shown < pair.findings.size()) text += " --detail shows them all.";
  if (pair.other_methods) text += " The two were measured by different methods.";
  const Watts watts = watts_of(pair, view);
  if (watts[0] && watts[1] && watts[0] != watts[1]) {
    text +=
        fmt::format(" Per watt is B/A with each rate over its power limit: {} W in A, {} W in B.",
                    *watts[0], *watts[1]);
  } else if (pair.a->name != pair.b->name && !(watts[0] && watts[1])) {
    text += " A power limit is not known; --watts A,B gives the ratios per watt.";
  }
  return text;
}

Document document_of(const Comparison& comparison, const ComparisonView& view) {
  Document document;
  for (const DeviceComparison& pair : comparison.devices) {
    document.emplace_back(
        Heading{fmt::format("A: {} ({} in {}); B: {} ({} in {})", pair.a->name, pair.a->id,
                            view.names[0], pair.b->name, pair.b->id, view.names[1])});
    const Table table = findings_table(pair, view);
    document.emplace_back(table);
    document.emplace_back(Paragraph{summary(pair, view, table.rows.size())});
    document.emplace_back(left_out(pair, view.in_detail));
  }
  Bullets unpaired;
  for (const auto& [side, devices] :
       {std::pair('A', &comparison.unpaired_in_a), std::pair('B', &comparison.unpaired_in_b)}) {
    for (const DeviceInfo* device : *devices) {
      unpaired.items.push_back(
          fmt::format("Only in {}: the device {} ({}).", side, device->id, device->name));
    }
  }
  document.emplace_back(unpaired);
  return document;
}

Listing listing_of(const Comparison& comparison, const ComparisonView& view) {
  Listing listing{{"findings", {}}, {"not_comparable", {}}};
  for (const DeviceComparison& pair : comparison.devices) {
    const auto add = [&](const char* list, const std::string& id, const Attributes& where,
                         Attributes row) {
      row.insert({{"device_a", pair.a->id},
                  {"device_b", pair.b->id},
                  {"id", id},
                  {"where", to_text(where)}});
      listing[list].push_back(std::move(row));
    };
    const auto leave_out = [&](const std::string& id, const Attributes& where,
                               const std::string& reason) {
      add("not_comparable", id, where, {{"reason", reason}});
    };
    for (const Compared& each : pair.findings) {
      Attributes row{{"a", *each.a->value},
                     {"b", *each.b->value},
                     {"unit", each.a->unit},
                     {"verdict", std::string(name_of(each.change))}};
      for (const char* key : {"ratio", "low", "high", "ratio_per_watt"}) row.try_emplace(key);
      set_known(row, "ratio", each.ratio);
      set_known(row, "ratio_per_watt", per_watt(each, watts_of(pair, view)));
      if (each.interval) {
        row["low"] = each.interval->low;
        row["high"] = each.interval->high;
      }
      add("findings", each.a->id, each.where, std::move(row));
    }
    for (const NotComparable& each : pair.not_comparable)
      leave_out(each.id, each.where, each.reason);
    for (const Finding* only : pair.only_in_a) leave_out(only->id, only->where, "only in A");
    for (const Finding* only : pair.only_in_b) leave_out(only->id, only->where, "only in B");
  }
  return listing;
}

}  // namespace

std::string render(const Comparison& comparison, const ComparisonView& view, Format format) {
  if (format != Format::kJson && format != Format::kCsv) {
    return render(document_of(comparison, view), format);
  }
  Listing listing = listing_of(comparison, view);
  if (format == Format::kJson) return to_json(listing);
  std::ranges::move(listing["not_comparable"], std::back_inserter(listing["findings"]));
  return to_csv({"device_a", "device_b", "id", "where", "a", "b", "unit", "ratio", "low", "high",
                 "verdict", "ratio_per_watt", "reason"},
                listing["findings"]);
}

std::string describe(const Compared& compared) {
  const double lost = loss(compared);
  return fmt::format("{} is {:.1f}% {} ({} against {})", label(compared.a->id, compared.where),
                     std::abs(lost) * 100, lost > 0 ? "slower" : "faster",
                     format_quantity(*compared.b->value, compared.b->unit),
                     format_quantity(*compared.a->value, compared.a->unit));
}

}  // namespace assay
