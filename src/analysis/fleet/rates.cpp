// Each card's headline figures against the contract, a link's own limit, the cards like it and the
// reference for its model. The first of those that it falls short of is the one that is named.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/direction.hpp"
#include "analysis/fleet/nodes.hpp"
#include "analysis/fleet/rules.hpp"
#include "analysis/references.hpp"
#include "analysis/statistics.hpp"

namespace assay::fleet {
namespace {

using enum Verdict;

// Packet headers and the host take up to a third of a PCIe link. Half its lanes would leave less.
constexpr double kLeastOfLink = 0.5;

// Of a tolerance: a card that is so far behind the fleet earns a warning.
constexpr double kWarningShare = 0.5;

// A bound on one figure.
struct Yardstick {
  std::string basis;
  double bound;
  bool at_most = false;
  std::string from;  // "fleet median 3,199 GB/s"
  bool only_warns = false;
};

bool falls_short(const Finding& finding, const Yardstick& yardstick) {
  return yardstick.at_most ? *finding.value > yardstick.bound : *finding.value < yardstick.bound;
}

void blame(Node& node, const Card& card, const Figure& figure, const Yardstick& yardstick) {
  const Finding& finding = *figure.finding;
  const RateRule* rule = rate_rule(finding.id);
  Fault fault{.verdict = kFail,
              .check = finding.id,
              .basis = yardstick.basis,
              .expected = yardstick.bound,
              .measured = finding.value,
              .unit = finding.unit,
              .problem = fmt::format("{}: {}, expected at {} {} ({})", finding.id,
                                     figure_text(*finding.value, finding),
                                     yardstick.at_most ? "most" : "least",
                                     figure_text(yardstick.bound, finding), yardstick.from),
              .cause = rule != nullptr ? rule->cause : "It is not what was agreed."};
  const double doubt = finding.low && finding.high ? (*finding.high - *finding.low) / 2 : 0;
  if (yardstick.only_warns) {
    fault.verdict = kPass;
  } else if (rule != nullptr && disturbed(*figure.record)) {
    fault.verdict = kIncomplete;
    fault.cause = kStopOthers;
  } else if (yardstick.basis != "contract" && std::abs(*finding.value - yardstick.bound) < doubt) {
    fault.verdict = kPass;
    fault.cause = "Its samples are too far apart to be sure of that: check again.";
  }
  node.add(fault, card, figure.record);
}

// Adds to `blamed` the ids that the card falls short in.
void hold_to(const Bounds& bounds, bool required, Node& node, const Card& card,
             std::set<std::string>& blamed) {
  for (const bool at_most : {false, true}) {
    for (const auto& [id, bound] : at_most ? bounds.maximum : bounds.minimum) {
      const Figure* figure = card.figure(id);
      const bool comparable =
          figure != nullptr && (bound.unit.empty() || bound.unit == figure->finding->unit);
      if (!comparable && (required || figure != nullptr)) {
        node.add({.verdict = kIncomplete,
                  .check = id,
                  .basis = "contract",
                  .problem = figure == nullptr ? id + " is in the contract, and was not measured"
                                               : fmt::format("{} is in {}, and the contract has {}",
                                                             id, figure->finding->unit, bound.unit),
                  .cause = "Run the probe that gives it, or mend the contract.",
                  .command = "assay list"},
                 card, nullptr);
      }
      if (!comparable || judged_by_link(card, id)) continue;
      if (rate_rule(id) != nullptr) node.held_to("contract");
      const Yardstick yardstick{"contract", bound.value, at_most, "contract"};
      if (falls_short(*figure->finding, yardstick) && blamed.insert(id).second) {
        blame(node, card, *figure, yardstick);
      }
    }
  }
}

void require_on_node(const Bounds& bounds, Node& node) {
  for (const auto* table : {&bounds.minimum, &bounds.maximum}) {
    for (const auto& entry : *table) {
      const std::string& id = entry.first;
      const auto has_it = [&](const Card& card) {
        return card.figure(id) != nullptr || judged_by_link(card, id);
      };
      if (std::ranges::any_of(node.cards, has_it)) continue;
      node.add({.verdict = kIncomplete,
                .check = id,
                .basis = "contract",
                .problem = id + " is in the contract, and was not measured",
                .cause = "Run the probe that gives it, or mend the contract.",
                .command = "assay list"});
    }
  }
}

// Figures are alike if the same tool took them on the same model, with as many ranks.
struct Kind {
  std::string model;
  std::string_view id;

  auto operator<=>(const Kind&) const = default;
};

Kind kind_of(const std::string& model, const Figure& figure) {
  Kind kind{model, figure.finding->id};
  if (kind.id.starts_with("collective.")) {
    double ranks = 0;
    for (const Finding& one : figure.record->findings) {
      ranks = std::max(ranks, number_at(one.where, "ranks").value_or(0));
    }
    kind.model +=
        fmt::format(", {} ranks", number_at(figure.record->params, "ranks").value_or(ranks));
    if (const auto nodes = number_at(figure.record->params, "nodes"); nodes > 1) {
      kind.model += fmt::format(" on {} nodes", *nodes);
    }
  }
  if (figure.finding->source == Source::kImported) kind.model += ", imported";
  return kind;
}

template <class Visit>
void for_each_rate(const Card& card, Visit visit) {
  const std::string model = card.model();
  for (const auto& [id, figure] : card.headlines) {
    if (rate_rule(figure.finding->id) == nullptr || card.figure(id) == nullptr) continue;
    if (!judged_by_link(card, id)) visit(figure, kind_of(model, figure));
  }
}

std::map<Kind, Spread> spreads_of(const Fleet& fleet, const Contract& contract) {
  std::map<Kind, std::vector<double>> values;
  std::map<Kind, std::vector<double>> undisturbed;
  for (const auto& [name, node] : fleet.nodes) {
    for (const Card& card : node.cards) {
      for_each_rate(card, [&](const Figure& figure, Kind kind) {
        if (!disturbed(*figure.record)) undisturbed[kind].push_back(*figure.finding->value);
        values[std::move(kind)].push_back(*figure.finding->value);
      });
    }
  }
  std::map<Kind, Spread> spreads;
  for (const auto& [kind, all] : values) {
    const std::string id(kind.id);
    // Busy cards would lower the bar for the rest.
    const std::vector<double>& calm = undisturbed[kind];
    spreads[kind] = {kind.model,
                     id,
                     std::string(rate_rule(id)->unit),
                     static_cast<int>(all.size()),
                     std::ranges::min(all),
                     median(calm.size() >= kLeastFleet ? calm : all).value(),
                     std::ranges::max(all),
                     tolerance_of(contract, id)};
  }
  return spreads;
}

class References {
 public:
  // A link's rate is as much its host's as the card's, and so has none.
  std::optional<double> value(const Card& card, const Finding& finding) {
    if (card.is_cpu() || finding.id.starts_with("link.") || finding.id.starts_with("collective.")) {
      return std::nullopt;
    }
    const Reference* reference = reference_for(*card.info);
    if (reference == nullptr) return std::nullopt;
    const auto [entry, is_new] = loaded_.try_emplace(reference);
    if (is_new) {
      for (const Record& record : load_reference(*reference, Samples::kLeaveOut).records) {
        for (const Finding& one : record.findings) {
          if (one.where.empty() && !one.above_limit) set_known(entry->second, one.id, one.value);
        }
      }
    }
    return number_at(entry->second, finding.id);
  }

 private:
  std::map<const Reference*, Attributes> loaded_;
};

Yardstick around(const std::string& basis, double usual, double tolerance, const Finding& finding) {
  const bool at_most = better(finding) == Better::kLower;
  return {basis, usual * (at_most ? 1 + tolerance : 1 - tolerance), at_most};
}

Yardstick as_warning(Yardstick yardstick) {
  yardstick.only_warns = true;
  return yardstick;
}

// `agreed` says that the contract has a bound on it.
void judge_rate(Node& node, const Card& card, const Figure& figure, const Spread& spread,
                std::optional<double> reference, bool agreed) {
  const Finding& finding = *figure.finding;
  const auto fails = [&](Yardstick yardstick, const char* from, double usual) {
    if (!falls_short(finding, yardstick)) return false;
    yardstick.from = fmt::format("{} {}", from, figure_text(usual, finding));
    blame(node, card, figure, yardstick);
    return true;
  };
  if (finding.id.starts_with("link.") && finding.limit) {
    if (!agreed)
      fails({"limit", kLeastOfLink * *finding.limit}, "the link carries", *finding.limit);
    return;
  }
  const bool in_fleet = static_cast<std::size_t>(spread.count) >= kLeastFleet;
  if (in_fleet) node.held_to("fleet");
  if (reference && !agreed) node.held_to("reference");
  if (in_fleet) {
    const auto within = [&](double tolerance) {
      return around("fleet", spread.median, tolerance, finding);
    };
    if (fails(within(spread.tolerance), "fleet median", spread.median) ||
        fails(as_warning(within(spread.tolerance * kWarningShare)),
              "half the tolerance, from the fleet median", spread.median)) {
      return;
    }
  }
  if (reference && !agreed) {
    // Other tools read lower.
    const double tolerance = spread.tolerance * (finding.source == Source::kImported ? 2 : 1);
    fails(as_warning(around("reference", *reference, tolerance, finding)),
          "a reference card reached", *reference);
  }
}

// A rate that meets its bound in spite of other programs has still met it.
void warn_of_other_programs(Node& node, const Card& card) {
  const bool busy = std::ranges::any_of(card.headlines, [](const auto& entry) {
    const Figure& figure = entry.second;
    return disturbed(*figure.record) && rate_rule(figure.finding->id) != nullptr;
  });
  if (!busy) return;
  node.add({.verdict = kPass,
            .check = kDisturbed,
            .basis = "run",
            .problem = "it was busy, so its rates may be too low",
            .cause = kStopOthers,
            .command = "assay check"},
           card, nullptr);
}

void warn_of_the_impossible(Node& node, const Card& card) {
  for (const auto& [id, figure] : card.headlines) {
    const Finding& finding = *figure.finding;
    if (!finding.above_limit || !finding.value || card.figure(id) != nullptr) continue;
    node.add({.verdict = kPass,
              .check = finding.id,
              .basis = "limit",
              .expected = finding.limit,
              .measured = finding.value,
              .unit = finding.unit,
              .problem = finding.id + " is above its physical limit, and was not judged",
              .cause = "The figure or the limit is wrong: please report the result file."},
             card, figure.record);
  }
}

}  // namespace

void judge_rates(Fleet& fleet, const Contract& contract, Judgement& judgement) {
  const std::map<Kind, Spread> spreads = spreads_of(fleet, contract);
  References references;
  std::map<std::string, bool> has_standard;
  for (auto& entry : fleet.nodes) {
    Node& node = entry.second;
    require_on_node(contract.bounds, node);
    for (const Card& card : node.cards) {
      const ContractDevice* terms = terms_for(contract, card);
      std::set<std::string> blamed;
      if (terms != nullptr) hold_to(terms->bounds, true, node, card, blamed);
      hold_to(contract.bounds, false, node, card, blamed);
      for_each_rate(card, [&](const Figure& figure, const Kind& kind) {
        const std::string& id = figure.finding->id;
        const bool agreed = contract.bounds.minimum.contains(id) ||
                            (terms != nullptr && terms->bounds.minimum.contains(id));
        const auto reference = references.value(card, *figure.finding);
        has_standard[card.info->name] |= agreed || reference.has_value();
        if (!blamed.contains(id))
          judge_rate(node, card, figure, spreads.at(kind), reference, agreed);
      });
      warn_of_other_programs(node, card);
      warn_of_the_impossible(node, card);
    }
  }
  for (const auto& [kind, spread] : spreads) judgement.spreads.push_back(spread);
  for (const auto& [model, has] : has_standard) {
    if (has) continue;
    judgement.notes.push_back(fmt::format(
        "No verdict on whether the rates of {} are right for the model: no reference or contract "
        "covers it. Among three or more, one that is slower than the rest is still caught.",
        model));
  }
}

}  // namespace assay::fleet
