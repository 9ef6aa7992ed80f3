// Rates between pairs, of nodes or of one node's cards. An end whose links are all slow is itself
// the fault; a slow link between two ends that are otherwise fast is the path's.
#pragma once

#include <functional>

#include "judge/fleet/nodes.hpp"

namespace assay::fleet {

// No cluster is built on gigabit Ethernet, and no slot is so slow.
constexpr double kLeastOfAnyLink = 0.5e9;

// The worse of its two directions.
struct Link {
  Figure figure;
  double bound = 0;
  const char* basis = nullptr;      // Set if it is beyond `bound`.
  std::optional<double> other_log;  // The best figure that it has in another imported log.

  double value() const { return *figure.finding->value; }
};

using Ends = std::pair<std::string, std::string>;
using Links = std::map<Ends, Link>;

// Rates between nodes are alike only if the same operation took them, with as many ranks.
using Test = std::pair<std::string, double>;

Test test_of(const Finding& finding);

bool lower_is_better(const Link& link);
std::vector<double> values_of(const Links& links);

// Calls `take` for the newest figures of each direction and test in the node's results, those
// without a value too.
void for_each_newest(const Node& node, const std::string& id,
                     const std::function<Ends(const Card&, const Finding&)>& ends_of,
                     const std::function<void(const Ends&, const Figure&)>& take);

void join(const Ends& ends, const Figure& figure, Links& links);

// A link keeps the first bound that it breaks.
void hold_to(Link& link, double bound, const char* basis);
void hold_near(Link& link, double usual, double tolerance, const char* basis);
// Says whether the contract has a bound for it.
bool hold_to_contract(Link& link, const Bounds& bounds);

// Calls `tell` for each slow end, with its best link, and for each end of other slow links, with
// the worst of them.
using Tell = std::function<void(const std::string& end, const std::string& peer, Fault)>;
void blame(const Links& links, const char* path_cause, const Tell& tell);

void judge_between_cards(Fleet& fleet, const Contract& contract, const std::string& id);
void judge_between_nodes(Fleet& fleet, const Contract& contract, const std::string& id,
                         Judgement& judgement);

}  // namespace assay::fleet
