// Rates and latencies between pairs of nodes, on each rail.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/statistics.hpp"
#include "judge/fleet/links.hpp"
#include "result/text.hpp"

namespace assay::fleet {
namespace {

using enum Verdict;

// One slow node among four slows half of the links, so their median would not do.
constexpr double kBetterQuartile = 0.75;

// Smaller messages say nothing of a link's rate.
constexpr double kLeastMessageBytes = 4 << 20;

// With several rails, an end is a node's name, this mark, and its rail.
constexpr std::string_view kRail = " on rail ";

std::string node_of(std::string_view end) { return std::string(end.substr(0, end.find(kRail))); }

// As its own node recorded it.
std::string adapter_of(const Node& node, std::string_view end) {
  if (end.find(kRail) == std::string_view::npos) return "";
  const std::string rail(end.substr(end.find(kRail) + kRail.size()));
  for (const Card& card : node.cards) {
    const Record* record = card.latest_of("link.node");
    for (const Finding& one :
         record != nullptr ? std::span(record->findings) : std::span<const Finding>()) {
      if (one.where.contains("adapter") && one.where.contains("rail") &&
          to_text(one.where.at("rail")) == rail)
        return text_at(one.where, "adapter");
    }
  }
  return "rail " + rail;
}

// Says whether they had a contract or each other to be held to.
bool judge_alike(Fleet& fleet, const Contract& contract, const std::string& id, Links& links) {
  const bool lower = lower_is_better(links.begin()->second);
  const double usual =
      quantile(values_of(links), lower ? 1 - kBetterQuartile : kBetterQuartile).value();
  const double tolerance = tolerance_of(contract, id);
  bool agreed = false;
  std::set<std::string_view> linked;
  for (auto& [ends, link] : links) {
    agreed = hold_to_contract(link, contract.bounds);
    if (links.size() >= kLeastFleet) hold_near(link, usual, tolerance, "fleet");
    const auto size = number_at(link.figure.record->params, "size");
    if (!agreed && !lower && size.value_or(kLeastMessageBytes) >= kLeastMessageBytes) {
      hold_to(link, kLeastOfAnyLink, "limit");
    }
    linked.insert({ends.first, ends.second});
  }
  const bool held = agreed || links.size() >= kLeastFleet;
  for (const std::string_view name : linked) {
    Node* node = fleet.find(node_of(name));
    if (node != nullptr && !held) node->out.not_judged.insert(id);
    if (node != nullptr && agreed) node->held_to("contract");
    if (node != nullptr && links.size() >= kLeastFleet) node->held_to("fleet");
  }
  blame(links, "The path between the two, not either node: a switch, or a cable between switches.",
        [&](const std::string& end, const std::string& peer, Fault fault) {
          if (fault.basis == "limit" && fault.verdict == kFail) {
            fault.cause =
                "The traffic probably takes the management network. If the cluster is "
                "built so, a contract can give the rate.";
          }
          fault.command = fmt::format("mpirun -H {},{} assay collective pairs",
                                      shell_word(node_of(end)), shell_word(node_of(peer)));
          Node* known = fleet.find(node_of(end));
          Node& node = known != nullptr ? *known : fleet.add_missing(node_of(end), true);
          fault.device = adapter_of(node, end);
          fault.peer = node_of(fault.peer);
          if (!fault.device.empty()) fault.command += "  # with a rank for each rail";
          node.add(std::move(fault));
        });
  return held;
}

// Nothing says which end made a pair's test fail, so neither has passed.
void hold_back(Fleet& fleet, const std::string& id, const Ends& ends) {
  for (const auto& [end, peer] : {ends, Ends(ends.second, ends.first)}) {
    Node* node = fleet.find(end);
    (node != nullptr ? *node : fleet.add_missing(end, true))
        .add({.verdict = kIncomplete,
              .check = id,
              .basis = "run",
              .peer = peer,
              .problem = fmt::format("its test with {} did not end well", peer),
              .cause = "The log of that pair says why. Mend it, and run the pair again."});
  }
}

}  // namespace

void judge_between_nodes(Fleet& fleet, const Contract& contract, const std::string& id,
                         Judgement& judgement) {
  std::map<Test, Links> by_test;
  std::set<Ends> failed;
  std::set<std::string> logged;  // A log of a pair may be all that there is of one of them.
  for (const auto& entry : fleet.nodes) {
    const Node& node = entry.second;
    const auto ends_of = [&](const Card& /*card*/, const Finding& finding) {
      const auto end = [&](const char* key) {
        if (!finding.where.contains(key)) return node.out.name;
        const std::string name = text_at(finding.where, key) + node.suffix;
        const Node* known = fleet.find(name);
        if (known == nullptr && finding.source == Source::kImported) logged.insert(name);
        return known != nullptr ? known->out.name : name;
      };
      const auto rail = finding.where.find("rail");
      const std::string on =
          rail == finding.where.end() ? "" : std::string(kRail) + to_text(rail->second);
      return Ends(end("node") + on, end("peer") + on);
    };
    for_each_newest(node, id, ends_of, [&](const Ends& ends, const Figure& figure) {
      if (figure.finding->value) return join(ends, figure, by_test[test_of(*figure.finding)]);
      if (figure.finding->source != Source::kImported) return;
      failed.insert(std::minmax(ends.first, ends.second));
    });
  }
  for (const std::string& name : logged) fleet.add_missing(name, true).linked = true;
  for (const Ends& ends : failed) hold_back(fleet, id, ends);
  for (auto& [test, links] : by_test) {
    if (links.empty() || judge_alike(fleet, contract, id, links)) continue;
    judgement.notes.push_back(fmt::format(
        "Not judged, since it takes {} like pairs of nodes or a contract: {} of {} pair{}{}.",
        kLeastFleet, id, links.size(), links.size() == 1 ? "" : "s",
        test.first.empty() ? "" : fmt::format(", by {} on {} ranks", test.first, test.second)));
  }
}

}  // namespace assay::fleet
