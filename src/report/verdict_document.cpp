#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "analysis/fleet/hostlist.hpp"
#include "report/verdicts.hpp"
#include "result/text.hpp"
#include "result/units.hpp"

namespace assay {
namespace {

using enum Verdict;

// Of a fleet, only a soak that someone asked for gets a row.
constexpr double kUsualSoakSeconds = 10;

constexpr auto kMainRates = std::to_array<std::string_view>(
    {"memory.dram.read", "memory.dram.copy", "compute.fp32.peak", "compute.tensor.bf16.peak",
     "health.soak.rate", "link.h2d.bandwidth", "link.d2h.bandwidth"});

std::string counted(std::ptrdiff_t count, std::string_view what) {
  return fmt::format("{} {}{}", count, what, count == 1 ? "" : "s");
}

std::string cards_cell(const NodeVerdict& node) {
  std::map<std::string, int> counts;
  for (const DeviceInfo& device : node.devices) ++counts[device.name];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  return node.devices.empty() ? "no result" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string faults_cell(const NodeVerdict& node) {
  const auto warnings = std::ranges::count(node.faults, kPass, &Fault::verdict);
  const auto faults = std::ssize(node.faults) - warnings;
  return (faults > 0 ? counted(faults, "fault") : "") + (faults > 0 && warnings > 0 ? ", " : "") +
         (warnings > 0 ? counted(warnings, "warning") : "");
}

Table node_table(const Judgement& judgement) {
  Table table{{"Node", "Verdict", "Cards", "Rates held to", "Found"}, "lllll"};
  for (const NodeVerdict& node : judgement.nodes) {
    const std::string bases = fmt::format("{}", fmt::join(node.rates_held_to, ", "));
    table.rows.push_back({node.name, std::string(name_of(node.verdict)), cards_cell(node),
                          bases.empty() && !node.devices.empty() ? "nothing" : bases,
                          faults_cell(node)});
  }
  return table;
}

Table soak_table(const Judgement& judgement, bool in_detail) {
  Table table{{"Full load", "Seconds", "Errors", "All cards' W", "Hottest C", "Worst decay"},
              "lrrrrr"};
  const auto whole = [](std::optional<double> value) {
    return value ? fmt::format("{:.0f}", *value) : "";
  };
  for (const NodeVerdict& node : judgement.nodes) {
    const SoakSummary& soak = node.soak;
    const bool wanted =
        in_detail || judgement.nodes.size() == 1 || soak.seconds > kUsualSoakSeconds;
    if (!soak.errors || !wanted) continue;
    table.rows.push_back({node.name, whole(soak.seconds), whole(soak.errors), whole(soak.power),
                          whole(soak.temperature),
                          soak.decay ? fmt::format("{:.1f}%", *soak.decay * 100) : ""});
  }
  return table;
}

void add_rates(Document& document, const Judgement& judgement, bool in_detail) {
  std::map<std::string, Table> by_model;
  for (const Spread& spread : judgement.spreads) {
    const bool main = std::ranges::count(kMainRates, spread.id) > 0;
    if (!in_detail && !main && !spread.id.starts_with("collective.")) continue;
    const Row header{spread.model, "Count", "Least", "Median", "Most"};
    const auto if_several = [&](const std::string& cell) { return spread.count > 1 ? cell : ""; };
    by_model.try_emplace(spread.model, Table{header, "lrrrr"})
        .first->second.rows.push_back({spread.id, if_several(std::to_string(spread.count)),
                                       if_several(format_quantity(spread.least, spread.unit)),
                                       format_quantity(spread.median, spread.unit),
                                       if_several(format_quantity(spread.most, spread.unit))});
  }
  for (auto& [model, table] : by_model) document.emplace_back(std::move(table));
}

// What was found in one place and has one cause.
struct Group {
  std::string place;
  std::vector<std::string> nodes;  // In place of it, for a fault of whole nodes that several share.
  std::vector<const Fault*> faults;
};

std::vector<Group> groups_of(const Judgement& judgement, Verdict verdict) {
  std::vector<Group> groups;
  std::map<std::array<std::string, 4>, std::size_t> known;
  for (const NodeVerdict& node : judgement.nodes) {
    for (const Fault& fault : node.faults) {
      if (fault.verdict != verdict) continue;
      const bool shared = fault.device.empty() && plain_name(node.name);
      const std::string place = shared ? "" : place_of(node, fault);
      const auto [entry, is_new] = known.try_emplace(
          {place, shared ? fault.problem : "", fault.cause, fault.command}, groups.size());
      Group& group = is_new ? groups.emplace_back(Group{place}) : groups[entry->second];
      if (shared) group.nodes.push_back(node.name);
      if (is_new || !shared) group.faults.push_back(&fault);
    }
  }
  return groups;
}

// A table's lines are never wrapped, so that a command can be copied.
Table fault_table(const Group& group) {
  const Fault& first = *group.faults.front();
  Table table{{upper_case(severity_of(first)), group.place + to_hostlist(group.nodes)}, "ll"};
  for (const Fault* fault : group.faults) {
    table.rows.push_back({fault == &first ? "  found" : "", fault->problem});
  }
  table.rows.push_back({"  cause", first.cause});
  if (!first.command.empty()) table.rows.push_back({"  to see", first.command});
  return table;
}

Table what_to_do(const Judgement& judgement) {
  Table table{{"Next", "Nodes"}, "ll"};
  if (const std::string failed = nodes_with(judgement, kFail); !failed.empty()) {
    table.rows.push_back({"Drain", failed});
    table.rows.push_back(
        {"",
         fmt::format("scontrol update nodename='{}' state=drain reason='assay check'", failed)});
  }
  if (const std::string unsure = nodes_with(judgement, kIncomplete); !unsure.empty()) {
    table.rows.push_back({"Check again", unsure});
  }
  for (const NodeVerdict& node : judgement.nodes) {
    if (node.verdict == kFail && !(node.real_name && plain_name(node.name))) {
      table.rows.push_back({"Drain by hand", node.name});
    }
  }
  return table;
}

}  // namespace

std::string nodes_with(const Judgement& judgement, Verdict verdict) {
  std::vector<std::string> names;
  for (const NodeVerdict& node : judgement.nodes) {
    if (node.verdict == verdict && node.real_name) names.push_back(node.name);
  }
  return to_hostlist(names);
}

std::string place_of(const NodeVerdict& node, const Fault& fault) {
  return node.name + (fault.device.empty() ? "" : " " + fault.device) +
         (fault.serial.empty() ? "" : ", serial " + fault.serial) +
         (fault.pci.empty() ? "" : ", PCI " + fault.pci);
}

Document verdict_document(const Judgement& judgement, bool in_detail) {
  Document document{node_table(judgement), soak_table(judgement, in_detail)};
  add_rates(document, judgement, in_detail);
  // The gravest last, where a terminal leaves them in sight.
  for (const Verdict verdict : {kPass, kIncomplete, kFail}) {
    for (const Group& group : groups_of(judgement, verdict))
      document.emplace_back(fault_table(group));
  }
  document.emplace_back(Bullets{judgement.notes});
  document.emplace_back(what_to_do(judgement));
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(judgement.nodes, verdict, &NodeVerdict::verdict);
  };
  document.emplace_back(Paragraph{fmt::format("{}. {}: {} pass, {} fail, {} incomplete.",
                                              upper_case(name_of(judgement.verdict)),
                                              counted(std::ssize(judgement.nodes), "node"),
                                              count(kPass), count(kFail), count(kIncomplete))});
  return document;
}

}  // namespace assay
