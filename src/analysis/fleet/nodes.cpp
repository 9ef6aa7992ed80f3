#include "analysis/fleet/nodes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/fleet/hostlist.hpp"
#include "analysis/fleet/rules.hpp"
#include "result/text.hpp"
#include "result/units.hpp"

namespace assay::fleet {
namespace {

constexpr double kOtherLoad = 0.10;

std::string short_name(const std::string& name) { return name.substr(0, name.find('.')); }

// Of two results from the same second, their contents decide, so that their order never does.
bool newer(const Result* a, const Result* b) {
  if (a->started != b->started) return a->started > b->started;
  const auto contents = [](const Result* result) {
    std::string text = to_text(result->host);
    for (const DeviceInfo& device : result->devices) text += device.pci + device.uuid + device.name;
    for (const Record& record : result->records) {
      text += record.device + record.probe + record.reason + to_text(record.conditions);
      for (const Finding& one : record.findings) text += fmt::format(" {}", one.value.value_or(0));
    }
    return text;
  };
  return contents(a) < contents(b);
}

// Ids depend on what a rank was allowed to see; the slot does not.
bool same_place(const DeviceInfo& a, const DeviceInfo& b) {
  if (a.pci.empty() || b.pci.empty()) return a.id == b.id;
  const bool slices = flag_at(a.properties, "mig") == true && flag_at(b.properties, "mig") == true;
  return a.pci == b.pci && (!slices || a.uuid == b.uuid);
}

void add_record(Node& node, Card& card, const Record& record) {
  card.all.push_back(&record);
  // Each operation of a collective is a run of its own.
  const bool replaced = std::ranges::any_of(card.latest, [&](const Record* later) {
    return later->probe == record.probe &&
           text_at(later->params, "ops") == text_at(record.params, "ops");
  });
  if (!replaced) {
    card.latest.push_back(&record);
  } else if (record.wrong_answer) {
    node.add({.verdict = Verdict::kPass,
              .check = record.probe,
              .basis = "health",
              .problem = "an earlier run gave a wrong answer: " + record.reason,
              .cause = "A fault that comes and goes is still one: soak the card for longer."},
             card, &record);
  }
  for (const Finding& finding : record.findings) {
    const bool hearsay = finding.source == Source::kReported && finding.id.starts_with("memory.");
    if (finding.where.empty() && !hearsay) {
      card.headlines.try_emplace(finding.id, Figure{&finding, &record});
    }
  }
}

void add_result(Node& node, const Result& result) {
  // A later check of the whole node has the last word on which cards it holds.
  const std::string job = text_at(result.host, "job");
  const bool outdated =
      node.whole != nullptr && (job.empty() || job != text_at(node.whole->host, "job"));
  if (node.whole == nullptr && text_at(result.host, "check") == "node") node.whole = &result;
  for (const DeviceInfo& device : result.devices) {
    auto card = std::ranges::find_if(
        node.cards, [&](const Card& known) { return same_place(*known.info, device); });
    if (card == node.cards.end()) {
      if (outdated && !device.pci.empty()) continue;
      card = node.cards.insert(card, Card{&device});
    } else if (card->info->pci.empty() && !device.pci.empty()) {
      card->info = &device;
    } else if (!device.uuid.empty() && !card->info->uuid.empty() &&
               device.uuid != card->info->uuid) {
      node.add({.verdict = Verdict::kPass,
                .check = "inventory",
                .basis = "run",
                .problem =
                    fmt::format("an earlier result, of {} in this slot, was left out", device.uuid),
                .cause = "The card was replaced, or two machines have the same name."},
               *card, nullptr);
      continue;
    }
    card->checked |= result.host.contains("check");
    for (const Record& record : result.records) {
      if (record.device == device.id) add_record(node, *card, record);
    }
  }
}

std::string command_for(const Node& node, const Card& card, const Record& record) {
  if (record.probe == "health.soak") {
    return fmt::format("assay check --soak {}s", number_at(record.params, "seconds").value_or(60));
  }
  const std::string& first = record.findings.empty() ? record.probe : record.findings[0].id;
  if (first.starts_with("link.node")) return "mpirun --map-by node assay collective pairs";
  const DeviceInfo& device = *card.info;
  const auto shares_id = [&](const Card& other) { return other.info->id == device.id; };
  // Ranks that each saw one card all called it by the same id.
  const std::string only = std::ranges::count_if(node.cards, shares_id) > 1
                               ? "CUDA_VISIBLE_DEVICES=" + shell_word(device.uuid) + " "
                               : "";
  const bool own = record.findings.empty() || record.findings[0].source != Source::kImported;
  return fmt::format("{}assay run {} --device {}", only,
                     shell_word(own ? record.probe : short_name(first)), shell_word(device.id));
}

}  // namespace

const Figure* Card::figure(std::string_view id) const {
  const auto found = headlines.find(id);
  if (found == headlines.end()) return nullptr;
  const Finding& finding = *found->second.finding;
  // Reduction in the switch carries a bus bandwidth past the links' rate.
  const bool possible = !finding.above_limit || id.starts_with("collective.");
  return finding.value && std::isfinite(*finding.value) && possible ? &found->second : nullptr;
}

std::optional<double> Card::value(std::string_view id) const {
  const Figure* found = figure(id);
  return found != nullptr ? found->finding->value : std::nullopt;
}

bool Card::is_cpu() const {
  return text_at(info->properties, "kind") == "cpu" || info->id == "cpu";
}

// A CPU has only the cores that the job was allowed.
std::string Card::model() const {
  const auto cores = is_cpu() ? number_at(info->properties, "units") : std::nullopt;
  return cores ? fmt::format("{}, {} core{}", info->name, *cores, cores == 1 ? "" : "s")
               : info->name;
}

void Node::add(Fault fault, const Card& card, const Record* record) {
  fault.device = card.info->id;
  fault.serial = text_at(card.info->properties, "serial");
  fault.pci = card.info->pci;
  if (record != nullptr && fault.command.empty()) fault.command = command_for(*this, card, *record);
  add(std::move(fault));
}

void Node::held_to(const std::string& basis) {
  std::vector<std::string>& bases = out.rates_held_to;
  const auto place = std::ranges::lower_bound(bases, basis);
  if (place == bases.end() || *place != basis) bases.insert(place, basis);
}

const Card& Node::main_card() const {
  const auto accelerator = std::ranges::find(cards, false, &Card::is_cpu);
  return accelerator != cards.end() ? *accelerator : cards.at(0);
}

bool Node::examined() const {
  return std::ranges::any_of(cards, [](const Card& card) {
    return std::ranges::any_of(card.latest,
                               [](const Record* one) { return one->probe.starts_with("health."); });
  });
}

Fleet::Fleet(const std::vector<Result>& results) {
  std::map<std::string, std::vector<const Result*>> by_name;
  for (const Result& result : results) {
    by_name[lower_case(text_at(result.host, "name"))].push_back(&result);
  }
  // Full names first, so that a short one joins its own only where there is just one.
  for (const bool full : {true, false}) {
    for (const auto& [name, own] : by_name) {
      if ((name != short_name(name)) != full) continue;
      Node* node = full ? nullptr : find(name);
      if (node == nullptr) node = &add_missing(name, !name.empty());
      node->results.insert(node->results.end(), own.begin(), own.end());
    }
  }
  for (auto& [name, node] : nodes) {
    std::ranges::sort(node.results, newer);
    node.out.name = name.empty() ? "(no name)" : text_at(node.results[0]->host, "name");
    node.out.started = node.results[0]->started;
    for (const Result* result : node.results) add_result(node, *result);
    std::ranges::stable_sort(node.cards, name_before, [](const Card& one) { return one.info->id; });
  }
}

Node* Fleet::find(const std::string& name) {
  const std::string lower = lower_case(name);
  if (const auto exact = nodes.find(lower); exact != nodes.end()) return &exact->second;
  const std::string stem = short_name(lower);
  if (by_short_name_.count(stem) != 1) return nullptr;
  return stem == lower || nodes.contains(stem) ? by_short_name_.find(stem)->second : nullptr;
}

Node& Fleet::add_missing(const std::string& name, bool real_name) {
  const auto [entry, is_new] = nodes.try_emplace(lower_case(name));
  if (is_new) {
    entry->second.out = {.name = name, .real_name = real_name};
    if (real_name) by_short_name_.emplace(short_name(entry->first), &entry->second);
  }
  return entry->second;
}

std::string shell_word(const std::string& text) {
  std::string bare = text;
  std::erase(bare, ':');
  if (plain_name(bare)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

const ContractDevice* terms_for(const Contract& contract, const Card& card) {
  const auto terms = std::ranges::find(contract.devices, lower_case(trim(card.info->name)),
                                       [](const auto& one) { return lower_case(one.model); });
  return terms == contract.devices.end() ? nullptr : &*terms;
}

// The longest glob is the most particular.
double tolerance_of(const Contract& contract, const std::string& id) {
  double tolerance = rate_rule(id)->tolerance;
  std::size_t longest = 0;
  for (const auto& [glob, share] : contract.tolerances) {
    if (glob.size() <= longest || !id_matches(glob, id)) continue;
    tolerance = share;
    longest = glob.size();
  }
  return tolerance;
}

std::string figure_text(double value, const Finding& finding) {
  if (finding.unit != "1") return format_quantity(value, finding.unit);
  const bool share = finding.id.ends_with(".decay") || finding.id.ends_with(".throttled");
  return share ? fmt::format("{:.1f}%", value * 100) : fmt::format("{:.12g}", value);
}

bool disturbed(const Record& record) {
  return number_at(record.conditions, "other_processes") > 0 ||
         number_at(record.conditions, "other_load") > kOtherLoad;
}

}  // namespace assay::fleet
