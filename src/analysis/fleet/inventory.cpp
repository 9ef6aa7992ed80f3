// Whether each node holds what it should: by its own bus, by the contract, and by the other nodes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "analysis/fleet/nodes.hpp"

namespace assay::fleet {
namespace {

using enum Verdict;

constexpr const char* kLostCard =
    "A card is missing, has fallen off the bus or does not start: see lspci and dmesg.";
constexpr const char* kHiddenCard = "Cards were hidden from the run: give the job all of them.";

// By slot, so that the slices of a card count once.
template <class Which>
double count_cards(const Node& node, Which which) {
  std::set<std::string> slots;
  for (const Card& card : node.cards) {
    if (which(card)) slots.insert(card.info->pci.empty() ? card.info->id : card.info->pci);
  }
  return static_cast<double>(slots.size());
}

double count_accelerators(const Node& node) {
  return count_cards(node, [](const Card& card) { return !card.is_cpu(); });
}

// Whether the run may simply not have been shown all the cards.
bool partial_view(const Node& node) {
  if (node.whole == nullptr) return true;
  return node.whole->host.contains("visible_devices") &&
         number_at(node.whole->host, "bus_gpus") > count_accelerators(node);
}

Fault count_fault(const Node& node, const std::string& basis, const std::string& what, double found,
                  double expected) {
  const bool hidden = found < expected && partial_view(node);
  return {.verdict = hidden ? kIncomplete : kFail,
          .check = "inventory",
          .basis = basis,
          .expected = expected,
          .measured = found,
          .unit = "1",
          .problem = fmt::format("{}: {}, expected {} ({})", what, found, expected, basis),
          .cause = found > expected ? "It is not built as was agreed."
                   : hidden         ? kHiddenCard
                                    : kLostCard,
          .command = "assay devices"};
}

void judge_bus(Node& node) {
  if (node.whole == nullptr) return;
  const double found = count_accelerators(node);
  const auto on_bus = number_at(node.whole->host, "bus_gpus");
  if (!(on_bus > found)) return;
  Fault fault = count_fault(node, "bus", "GPUs tested", found, *on_bus);
  fault.basis = "health";
  fault.verdict = found > 0 && partial_view(node) ? kPass : kIncomplete;
  const std::string absent = text_at(node.whole->host, "absent");
  if (found == 0 && !absent.empty()) fault.cause = absent + ".";
  node.add(fault);
}

// Another tool's log may not say what it ran on.
bool known_accelerator(const Card& card) {
  return !card.is_cpu() && card.info->properties.contains("memory");
}

// Each is quoted.
struct Models {
  std::vector<std::string> agreed;
  std::vector<std::string> unseen;  // Agreed, and in no node.
  std::set<std::string> found;
};

Models models_of(const Fleet& fleet, const Contract& contract) {
  Models models;
  std::set<const ContractDevice*> seen;
  for (const auto& [name, node] : fleet.nodes) {
    for (const Card& card : node.cards) seen.insert(terms_for(contract, card));
    models.found.insert('"' + node.main_card().info->name + '"');
  }
  for (const ContractDevice& terms : contract.devices) {
    models.agreed.push_back('"' + terms.model + '"');
    if (!seen.contains(&terms)) models.unseen.push_back(models.agreed.back());
  }
  return models;
}

// A name that fits no card is more often mistyped than a whole delivery is wrong, and must not
// drain a fleet.
Fault unknown_model(const Models& models) {
  return {.verdict = kIncomplete,
          .check = kUnknownModel,
          .basis = "contract",
          .problem = fmt::format("no card's model is {}; the results have {}",
                                 fmt::join(models.agreed, " or "), fmt::join(models.found, ", ")),
          .cause = "The contract lacks the model's whole name, or else the wrong cards came.",
          .command = "assay devices"};
}

void judge_by_contract(Node& node, const Contract& contract, const Models& models) {
  if (models.unseen.size() == models.agreed.size()) {
    node.add(unknown_model(models));
    if (std::ranges::any_of(node.cards, known_accelerator)) return;
  }
  bool any = false;
  for (const ContractDevice& terms : contract.devices) {
    const auto is_one = [&](const Card& card) { return terms_for(contract, card) == &terms; };
    // To a contract that names a slice, each slice counts.
    const auto found = static_cast<double>(std::ranges::count_if(node.cards, is_one));
    any |= found > 0;
    if (found > 0 && terms.count && found != *terms.count) {
      node.add(count_fault(node, "contract", terms.model, found, *terms.count));
    }
  }
  for (const Card& card : node.cards) {
    if (!known_accelerator(card) || terms_for(contract, card) != nullptr) continue;
    any = true;
    node.add({.check = "inventory",
              .basis = "contract",
              .problem = fmt::format("model: \"{}\", expected {}", card.info->name,
                                     fmt::join(models.agreed, " or ")),
              .cause = models.unseen.empty()
                           ? "It is not the card that was agreed."
                           : fmt::format("It is not the card that was agreed, or the contract is "
                                         "mistyped: no card at all is {}.",
                                         fmt::join(models.unseen, " or ")),
              .command = "assay devices"},
             card, nullptr);
  }
  if (!any) {
    const ContractDevice& first = contract.devices.front();
    node.add(count_fault(node, "contract", first.model, 0, first.count.value_or(1)));
  }
}

// What more than half of at least three have.
template <class T>
class Majority {
 public:
  void add(const T& value) {
    ++total_;
    const std::size_t votes = ++votes_[value];
    if (votes > most_) std::tie(most_, leader_) = std::pair(votes, value);
  }

  const T* value() const {
    return total_ >= kLeastFleet && 2 * most_ > total_ ? &leader_ : nullptr;
  }

 private:
  std::map<T, std::size_t> votes_;
  std::size_t total_ = 0;
  std::size_t most_ = 0;
  T leader_{};
};

void judge_counts_by_fleet(Fleet& fleet) {
  std::map<std::string, Majority<double>> counts;
  Majority<bool> accelerated;
  for (const auto& [name, node] : fleet.nodes) {
    if (node.whole == nullptr) continue;
    counts[node.main_card().info->name].add(count_accelerators(node));
    accelerated.add(count_accelerators(node) > 0);
  }
  for (auto& [name, node] : fleet.nodes) {
    if (node.whole == nullptr) continue;
    const double found = count_accelerators(node);
    if (const double* usual = counts[node.main_card().info->name].value();
        usual && found < *usual) {
      node.add(count_fault(node, "fleet", "cards", found, *usual));
    } else if (found == 0 && accelerated.value() != nullptr && *accelerated.value()) {
      node.add({.verdict = kIncomplete,
                .check = "inventory",
                .basis = "fleet",
                .problem = "only its CPU was tested, and most nodes have accelerators",
                .cause = "Its cards or their driver are missing; if by design, use a contract.",
                .command = "assay devices"});
    }
  }
}

struct Trait {
  const char* key;  // A property, or a finding's id.
  const char* name;
  Verdict verdict;
  const char* cause;
};

constexpr const char* kOddSoftware = "Its software differs from that of the other nodes.";
constexpr const char* kOddSlot = "Its slot, or the BIOS's setting for it, is not like the others'.";
constexpr auto kTraits = std::to_array<Trait>({
    {"units", "units", kFail, "Part of the chip is switched off."},
    {"memory", "bytes of memory", kPass, "Another ECC mode or driver, or memory switched off."},
    {"driver", "driver", kPass, kOddSoftware},
    {"firmware", "firmware", kPass, kOddSoftware},
    {"health.pcie.generation", "PCIe generation", kPass, kOddSlot},
    {"health.pcie.width", "PCIe lanes", kPass, kOddSlot},
    {"health.nvlink.active", "NVLinks up", kFail, "A link is down, or a bridge is loose."},
});

std::optional<Scalar> trait_of(const Card& card, const Trait& trait) {
  if (card.is_cpu()) return std::nullopt;
  const Attributes& properties = card.info->properties;
  if (const auto number = number_at(properties, trait.key)) return *number;
  if (const auto number = card.value(trait.key)) return *number;
  const std::string text = text_at(properties, trait.key);
  return text.empty() ? std::nullopt : std::optional<Scalar>(text);
}

void judge_trait(Fleet& fleet, const Trait& trait) {
  std::map<std::string, Majority<Scalar>> by_model;
  for (const auto& [name, node] : fleet.nodes) {
    for (const Card& card : node.cards) {
      if (const auto own = trait_of(card, trait)) by_model[card.info->name].add(*own);
    }
  }
  for (auto& [name, node] : fleet.nodes) {
    for (const Card& card : node.cards) {
      const auto own = trait_of(card, trait);
      const Scalar* usual = own ? by_model[card.info->name].value() : nullptr;
      if (usual == nullptr || *usual == *own) continue;
      // The cards of one machine may be bridged in pairs, with one left over.
      Fault fault{.verdict = fleet.nodes.size() >= kLeastFleet ? trait.verdict : kPass,
                  .check = trait.key,
                  .basis = "fleet",
                  .problem = fmt::format("{}: {}, expected {} (fleet)", trait.name, to_text(*own),
                                         to_text(*usual)),
                  .cause = trait.cause,
                  .command = "assay devices --format json"};
      if (std::holds_alternative<double>(*own) && std::holds_alternative<double>(*usual)) {
        fault.expected = std::get<double>(*usual);
        fault.measured = std::get<double>(*own);
        fault.unit = fault.check == "memory" ? "B" : "1";
        if (*fault.measured > *fault.expected * 0.99) continue;
      }
      const bool told = std::ranges::any_of(node.out.faults, [&](const Fault& other) {
        const bool same = other.check == fault.check && other.pci == card.info->pci;
        return same && other.verdict >= fault.verdict;
      });
      if (told) continue;
      const Figure* figure = card.figure(trait.key);
      if (figure != nullptr) fault.command.clear();
      node.add(fault, card, figure != nullptr ? figure->record : nullptr);
    }
  }
}

}  // namespace

void judge_inventory(Fleet& fleet, const Contract& contract) {
  const Models models = models_of(fleet, contract);
  for (auto& [name, node] : fleet.nodes) {
    judge_bus(node);
    if (!contract.devices.empty()) judge_by_contract(node, contract, models);
  }
  const auto counted = [](const ContractDevice& terms) { return terms.count.has_value(); };
  if (std::ranges::none_of(contract.devices, counted)) judge_counts_by_fleet(fleet);
  for (const Trait& trait : kTraits) {
    const auto bounds_it = [&](const ContractDevice& terms) {
      return terms.bounds.minimum.contains(trait.key);
    };
    if (std::ranges::none_of(contract.devices, bounds_it)) judge_trait(fleet, trait);
  }
}

}  // namespace assay::fleet
