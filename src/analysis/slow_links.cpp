#include "analysis/slow_links.hpp"

#include <algorithm>
#include <map>

namespace assay {

SlowParts find_slow_parts(const std::vector<NodeLink>& links) {
  SlowParts parts;
  if (links.size() < 3) return parts;
  std::vector<double> rates(links.size());
  std::ranges::transform(links, rates.begin(), &NodeLink::bandwidth);
  std::ranges::sort(rates);
  parts.typical = rates[rates.size() * 3 / 4];
  for (const double share : {1.0, 0.51}) {
    std::map<std::string, std::pair<int, int>> slow_of_all;
    for (const NodeLink& link : links) {
      if (parts.explains(link)) continue;
      for (const std::string& end : {link.node, link.peer}) {
        slow_of_all[end].first += parts.slow(link) ? 1 : 0;
        ++slow_of_all[end].second;
      }
    }
    for (const auto& [node, counts] : slow_of_all) {
      if (counts.first >= std::max(2.0, share * counts.second)) parts.nodes.insert(node);
    }
  }
  return parts;
}

int rounds_for(int nodes) { return nodes % 2 == 0 ? nodes - 1 : nodes; }

// An odd number of nodes sit in a ring, and two meet when their places add up to twice the round's.
// That leaves one over, which meets the last node if there is one more.
std::optional<int> opponent(int node, int nodes, int round) {
  const int ring = rounds_for(nodes);
  if (node == ring) return round;
  if (node == round) return nodes > ring ? std::optional(ring) : std::nullopt;
  return (2 * round + ring - node) % ring;
}

}  // namespace assay
