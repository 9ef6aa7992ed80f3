#include "judge/fleet/links.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "judge/slow_links.hpp"
#include "result/abridge.hpp"
#include "result/metric.hpp"

namespace assay::fleet {
namespace {

using enum Verdict;

constexpr std::array kPeerFindings = {"link.peer.bandwidth", "link.peer.read"};
constexpr std::array kNodeFindings = {"link.node.bandwidth", "link.node.latency"};

bool worse(const Link& link, double than) {
  return lower_is_better(link) ? link.value() > than : link.value() < than;
}

bool of_a_pair(const Finding& finding, std::string_view id) {
  return finding.id == id && finding.value && std::isfinite(*finding.value) &&
         finding.where.contains("peer");
}

Fault fault_of(const Link& link, const std::string& to) {
  const Finding& finding = *link.figure.finding;
  // Cards of one node need not all be linked alike.
  const bool doubtful = link.basis == std::string_view("node");
  const bool by_own = doubtful || link.basis == std::string_view("fabric");
  // A busy host or a longer route raises a latency as much as a fault does: only a contract fails
  // it.
  const bool warning =
      doubtful || (lower_is_better(link) && link.basis == std::string_view("fleet"));
  const bool busy = !warning && disturbed(*link.figure.record);
  const bool was_good = link.other_log && lower_is_better(link) == (*link.other_log < link.bound);
  const std::string undated =
      was_good ? fmt::format("; another log has {}, but logs have no dates, so move the older away",
                             figure_text(*link.other_log, finding))
               : "";
  return {.verdict = warning ? kPass
                     : busy  ? kIncomplete
                             : kFail,
          .check = finding.id,
          .basis = by_own ? "fleet" : link.basis,
          .expected = link.bound,
          .measured = finding.value,
          .unit = finding.unit,
          .problem = fmt::format(
              "{} {}: {}, expected at {} {} ({}){}", finding.id, to,
              figure_text(link.value(), finding), lower_is_better(link) ? "most" : "least",
              figure_text(link.bound, finding), by_own ? "its other links" : link.basis, undated),
          .cause = std::string(busy ? kStopOthers : traits_of(finding.id).cause)};
}

// One end's slow links, by their other ends.
using Peers = std::map<std::string, const Link*>;

bool worse_peer(const Peers::value_type& a, const Peers::value_type& b) {
  return worse(*a.second, b.second->value());
}

std::string name_peers(const Peers& peers) {
  constexpr std::size_t kMostNamed = 16;
  if (peers.size() == 1) return "with " + peers.begin()->first + " alone";
  std::vector<std::string_view> names;
  names.reserve(peers.size());
  for (const auto& [peer, link] : peers) names.emplace_back(peer);
  return fmt::format("with {}, at worst", abridge(names, kMostNamed));
}

}  // namespace

bool lower_is_better(const Link& link) { return better(*link.figure.finding) == Better::kLower; }

Test test_of(const Finding& finding) {
  return {text_at(finding.where, "op"), number_at(finding.where, "ranks").value_or(0)};
}

void for_each_newest(const Node& node, const std::string& id,
                     const std::function<Ends(const Card&, const Finding&)>& ends_of,
                     const std::function<void(const Ends&, const Figure&)>& take) {
  std::map<std::pair<Ends, Test>, Time> seen;
  for (const Card& card : node.cards) {
    for (const auto& [record, time] : card.all) {
      for (const Finding& finding : record->findings) {
        if (finding.id != id || !finding.where.contains("peer")) continue;
        const Ends ends = ends_of(card, finding);
        const Time newest = seen.try_emplace({ends, test_of(finding)}, time).first->second;
        if (ends.first == ends.second || later(newest, time)) continue;
        take(ends, Figure{&finding, record, time});
      }
    }
  }
}

void join(const Ends& ends, const Figure& figure, Links& links) {
  if (!of_a_pair(*figure.finding, figure.finding->id)) return;
  const Link link{figure};
  Link& known = links.try_emplace(std::minmax(ends.first, ends.second), link).first->second;
  if (known.figure.record != figure.record && figure.finding->source == Source::kImported) {
    const double better = worse(link, known.value()) ? known.value() : link.value();
    if (!known.other_log || lower_is_better(link) == (better < *known.other_log))
      known.other_log = better;
  }
  if (worse(link, known.value())) known.figure = figure;
}

void hold_to(Link& link, double bound, const char* basis) {
  if (link.basis != nullptr || !worse(link, bound)) return;
  link.bound = bound;
  link.basis = basis;
}

void hold_near(Link& link, double usual, double tolerance, const char* basis) {
  hold_to(link, usual * (lower_is_better(link) ? 1 + tolerance : 1 - tolerance), basis);
}

bool hold_to_contract(Link& link, const Bounds& bounds) {
  const auto& table = lower_is_better(link) ? bounds.maximum : bounds.minimum;
  const auto bound = table.find(link.figure.finding->id);
  if (bound != table.end()) hold_to(link, bound->second.value, "contract");
  return bound != table.end();
}

std::vector<double> values_of(const Links& links) {
  std::vector<double> values;
  for (const auto& [ends, link] : links) values.push_back(link.value());
  return values;
}

void blame(const Links& links, const char* path_cause, const Tell& tell) {
  std::vector<JudgedLink> judged;
  std::set<std::string> cleared;  // By a good link.
  for (const auto& [ends, link] : links) {
    judged.push_back({ends.first, ends.second, link.basis != nullptr});
    if (link.basis == nullptr) cleared.insert({ends.first, ends.second});
  }
  const std::set<std::string> blamed = slow_ends(judged);
  std::map<std::string, Peers> of_blamed;
  std::map<std::pair<std::string, Verdict>, Peers> of_paths;
  for (const auto& [ends, link] : links) {
    if (link.basis == nullptr) continue;
    for (const auto& [end, peer] : {ends, Ends(ends.second, ends.first)}) {
      if (blamed.contains(end)) {
        of_blamed[end][peer] = &link;
      } else if (!blamed.contains(peer)) {
        of_paths[{end, fault_of(link, "").verdict}][peer] = &link;
      }
    }
  }
  for (const auto& [whose, peers] : of_paths) {
    const auto& [peer, worst] = *std::ranges::min_element(peers, worse_peer);
    Fault fault = fault_of(*worst, name_peers(peers));
    fault.peer = peer;
    if (links.size() > 1 && fault.verdict != kIncomplete) {
      const auto is_cleared = [&](const auto& other) { return cleared.contains(other.first); };
      if (!cleared.contains(whose.first)) {
        fault.cause += " Or else the other end, or the path: test it with another peer.";
      } else if (std::ranges::any_of(peers, is_cleared)) {
        fault.cause = path_cause;
      } else {
        fault.verdict = std::min(fault.verdict, kIncomplete);
        fault.cause = "The other end, or the path: test that end with another peer.";
      }
    }
    tell(whose.first, peer, fault);
  }
  for (const auto& [end, peers] : of_blamed) {
    const auto& [peer, best] = *std::ranges::max_element(peers, worse_peer);
    tell(end, peer, fault_of(*best, fmt::format("with {} peers, at best", peers.size())));
  }
}

bool judged_by_link(const Card& card, std::string_view id) {
  if (std::ranges::count(kPeerFindings, id) + std::ranges::count(kNodeFindings, id) == 0)
    return false;
  return std::ranges::any_of(card.all, [&](const auto& taken) {
    return std::ranges::any_of(taken.first->findings,
                               [&](const Finding& one) { return of_a_pair(one, id); });
  });
}

void judge_links(Fleet& fleet, const Contract& contract, Judgement& judgement) {
  for (const char* id : kPeerFindings) judge_between_cards(fleet, contract, id);
  for (const char* id : kNodeFindings) judge_between_nodes(fleet, contract, id, judgement);
}

}  // namespace assay::fleet
