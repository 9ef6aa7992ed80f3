// Rates between pairs of one node's cards.
#include <algorithm>

#include "analysis/statistics.hpp"
#include "judge/fleet/links.hpp"

namespace assay::fleet {
namespace {

// Of a module's NVLinks. On a board of four there is no switch, and a pair has a third of them.
constexpr double kLeastOfNvlinks = 0.6;
constexpr double kMostCardsWithoutSwitch = 4;

// Beyond any PCIe link. Where most pairs reach it, the cards are on one fabric, and alike.
constexpr double kFabricRate = 100e9;

std::optional<double> least_over_nvlink(const Node& node) {
  const auto rated = node.main_card().limits->rated("link.peer.bandwidth");
  if (!rated) return std::nullopt;
  const double cards = std::max(node.accelerators(), node.host_number("bus_gpus").value_or(0));
  return *rated * kLeastOfNvlinks /
         (cards > kMostCardsWithoutSwitch ? 1 : kMostCardsWithoutSwitch - 1);
}

}  // namespace

// A pair of cards is held to the same pair in the other nodes, whatever their topology.
void judge_between_cards(Fleet& fleet, const Contract& contract, const std::string& id) {
  const auto ends_of = [](const Card& card, const Finding& finding) {
    const std::string from = text_at(finding.where, "from");
    return Ends(from.empty() ? card.info->id : from, text_at(finding.where, "peer"));
  };
  const auto kind_of = [](const Node& node, const Ends& ends, const Link& link) {
    return std::tuple(node.main_card().info->name, ends, link.figure.finding->source);
  };
  std::vector<std::pair<Node*, Links>> all;
  std::map<std::tuple<std::string, Ends, Source>, std::vector<double>> alike;
  for (auto& [name, node] : fleet.nodes) {
    if (node.cards.empty()) continue;
    Links& links = all.emplace_back(&node, Links()).second;
    for_each_newest(node, id, ends_of,
                    [&](const Ends& ends, const Figure& figure) { join(ends, figure, links); });
    for (const auto& [ends, link] : links) alike[kind_of(node, ends, link)].push_back(link.value());
  }
  for (auto& [kind, values] : alike) {
    values = values.size() >= kLeastFleet ? std::vector{*median(values)} : std::vector<double>();
  }
  const double tolerance = tolerance_of(contract, id);
  for (auto& entry : all) {
    Node& node = *entry.first;
    Links& links = entry.second;
    if (links.empty()) continue;
    const double own_median = median(values_of(links)).value();
    const auto least = least_over_nvlink(node);
    for (auto& [ends, link] : links) {
      const bool agreed = hold_to_contract(link, contract.bounds);
      const std::vector<double>& usual = alike.at(kind_of(node, ends, link));
      if (!usual.empty()) hold_near(link, usual[0], tolerance, "fleet");
      if (!agreed) hold_to(link, least.value_or(kLeastOfAnyLink), "limit");
      if (usual.empty())
        hold_near(link, own_median, tolerance, own_median > kFabricRate ? "fabric" : "node");
      if (agreed) node.held_to("contract");
      if (!usual.empty()) node.held_to("fleet");
      if (!agreed && usual.empty() && least) node.held_to("limit");
      if (!agreed && usual.empty() && !least) node.out.not_judged.insert(id);
    }
    blame(links, "The path between the two, not either card: a bridge or a switch.",
          [&](const std::string& end, const std::string& /*peer*/, Fault fault) {
            const auto card =
                std::ranges::find(node.cards, end, [](const Card& one) { return one.info->id; });
            fault.command = "assay run link.peer";
            fault.device = end;
            card != node.cards.end() ? node.add(fault, *card, nullptr) : node.add(fault);
          });
  }
}

}  // namespace assay::fleet
