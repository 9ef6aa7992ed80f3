#include "judge/fleet/yardstick.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/findings.hpp"
#include "result/metric.hpp"

namespace assay::fleet {

using enum Verdict;

// A shared host's load changes more slowly than samples are taken. On one, eight checks in a row
// read 28 to 44 GB/s, each within about 2. A narrow or slow link is steady to 0.1 GB/s.
constexpr double kHostDrift = 5;

bool falls_short(const Finding& finding, const Yardstick& yardstick) {
  return yardstick.at_most ? *finding.value > yardstick.bound : *finding.value < yardstick.bound;
}

bool only_bounded(const Figure& figure) {
  return is_lower_bound(*figure.finding, figure.record->findings);
}

Fault fault_of(const Figure& figure, const Yardstick& yardstick) {
  const Finding& finding = *figure.finding;
  const bool rate = has_tolerance(finding.id);
  Fault fault{
      .verdict = yardstick.verdict,
      .check = finding.id,
      .basis = yardstick.basis,
      .expected = yardstick.bound,
      .measured = finding.value,
      .unit = finding.unit,
      .problem = fmt::format(
          "{}: {}, expected at {} {} ({}{})", finding.id, figure_text(*finding.value, finding),
          yardstick.at_most ? "most" : "least", figure_text(yardstick.bound, finding),
          yardstick.from, yardstick.usual ? " " + figure_text(*yardstick.usual, finding) : ""),
      .cause = std::string(rate ? traits_of(finding.id).cause : "It is not what was agreed."),
      .usual = yardstick.usual};
  if (fault.verdict == kPass) return fault;
  const double doubt = finding.low && finding.high ? (*finding.high - *finding.low) / 2 : 0;
  const double gap = std::abs(*finding.value - yardstick.bound);
  if (rate && disturbed(*figure.record)) {
    fault.verdict = kIncomplete;
    fault.cause = kStopOthers;
  } else if (fault.basis == "contract") {
    if (yardstick.at_most || !only_bounded(figure)) return fault;
    fault.verdict = kIncomplete;
    fault.cause = "It is only a lower bound: this build lacks the chip's fastest instruction.";
  } else if (gap < doubt) {
    // The fleet's bound is tight, and the wider ones still apply.
    fault.verdict = fault.basis == "fleet" ? kPass : kIncomplete;
    fault.cause = "Its samples are too far apart to be sure of that: check again.";
  } else if (rate && is_of(Part::kLink, finding.id) && gap < kHostDrift * doubt) {
    fault.verdict = kIncomplete;
    fault.cause =
        "Its rate wanders, as when other tenants of the host share its links or memory: check "
        "again when the host is quiet.";
  }
  return fault;
}

void hold_to(const Bounds& bounds, bool required, Node& node, const Card& card,
             std::set<std::string>& blamed) {
  for (const bool at_most : {false, true}) {
    for (const auto& [id, bound] : at_most ? bounds.maximum : bounds.minimum) {
      if (!at_most && id == kMemorySize && card.memory()) continue;
      const Figure* figure = card.figure(id);
      const bool comparable =
          figure != nullptr && (bound.unit.empty() || bound.unit == figure->finding->unit);
      if (figure == nullptr && node.is_passive()) {
        if (required) node.out.not_judged.insert(id);
      } else if (!comparable && (required || figure != nullptr)) {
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
      if (has_tolerance(id)) node.held_to("contract");
      const Yardstick yardstick{.basis = "contract", .bound = bound.value, .at_most = at_most};
      if (falls_short(*figure->finding, yardstick) && blamed.insert(id).second) {
        Fault fault = fault_of(*figure, yardstick);
        const bool of_ports = declared_by("health.network", id);
        if (of_ports) fault.command = "ibstat";
        of_ports ? node.add(fault) : node.add(fault, card, figure->record);
      }
    }
  }
}

void require_on_node(const Bounds& bounds, Node& node) {
  for (const auto* table : {&bounds.minimum, &bounds.maximum}) {
    for (const auto& entry : *table) {
      const std::string& id = entry.first;
      const auto has_it = [&](const Card& card) {
        return card.figure(id) != nullptr || judged_by_link(card, id) ||
               (id == kMemorySize && table == &bounds.minimum && card.memory());
      };
      if (std::ranges::any_of(node.cards, has_it)) continue;
      if (node.is_passive()) {
        node.out.not_judged.insert(id);
        continue;
      }
      node.add({.verdict = kIncomplete,
                .check = id,
                .basis = "contract",
                .problem = id + " is in the contract, and was not measured",
                .cause = "Run the probe that gives it, or mend the contract.",
                .command = "assay list"});
    }
  }
}

}  // namespace assay::fleet
