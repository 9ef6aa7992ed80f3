// Each InfiniBand or RoCE port against its fellows, and what would slow GPUDirect.
#include <fmt/format.h>

#include <algorithm>

#include "analysis/statistics.hpp"
#include "judge/fleet/nodes.hpp"
#include "judge/recorded_ports.hpp"
#include "result/text.hpp"

namespace assay::fleet {
namespace {

using enum Verdict;

// Where the counters stop.
constexpr double kFullFlaps = 255;
constexpr double kFullErrors = 65535;

// Any card may have made the node's record.
const Figure* newest(const Node& node, std::string_view id) {
  const Figure* found = nullptr;
  for (const Card& card : node.cards) {
    const Figure* figure = card.figure(id);
    if (figure != nullptr && (found == nullptr || later(figure->time, found->time))) found = figure;
  }
  return found;
}

bool is_agreed(const Contract& contract, const Node& node, const std::string& id) {
  return agreed_on(contract, node.main_card(), id);
}

// A bound that the node breaks excuses nothing, so the ports at fault are still named.
bool is_met(const Contract& contract, const Node& node, const std::string& id) {
  return is_agreed(contract, node, id) &&
         std::ranges::none_of(node.out.faults, [&](const Fault& fault) {
           return fault.check == id && fault.basis == "contract";
         });
}

Fault port_fault(Verdict verdict, const std::string& name, const char* figure, const char* basis,
                 std::pair<double, double> expected_and_measured, const std::string& problem,
                 const char* cause) {
  const std::string id = fmt::format("health.network.{}", figure);
  return {.verdict = verdict,
          .check = id,
          .basis = basis,
          .device = name,
          .expected = expected_and_measured.first,
          .measured = expected_and_measured.second,
          .unit = id.ends_with("rate") ? "B/s" : "1",
          .problem = problem,
          .cause = cause,
          .command = "ibstat " + shell_word(name.substr(0, name.rfind(':')))};
}

// Of the same port in most nodes of one model: 0 if it is not active there.
using UsualRates = std::map<std::string, Majority<double>>;

void judge_state(Node& node, const std::string& name, const Port& port, const double* usual) {
  const bool waits = port["state"] > kPortDown;
  const bool worked = port["received"] > 0;
  // An Ethernet port that is not in use may have had a link while the machine started.
  if (usual != nullptr ? *usual == 0 && !worked : !worked && !waits) return;
  node.add(port_fault(kFail, name, "state", usual != nullptr && *usual > 0 ? "fleet" : "health",
                      {kPortActive, port["state"]},
                      waits    ? "the port has a link, but is not active"
                      : worked ? "the port is down, and has carried data"
                               : "the port is down, and is active in most nodes",
                      waits ? "No subnet manager has reached it."
                            : "Its cable, its transceiver or its port on the switch."));
}

void judge_port(Node& node, const Ports& ports, const std::string& name, const double* usual,
                const Contract& contract) {
  const Port& port = ports.at(name);
  if (!port.active()) {
    // A contract's count can be met by other ports, so it excuses none that is plainly faulty.
    judge_state(node, name, port,
                is_met(contract, node, "health.network.active") ? nullptr : usual);
    return;
  }
  std::map<std::string, std::vector<double>> counts;
  for (const auto& [other, fellow] : ports) {
    if (other == name || !fellow.active() || fellow.kind != port.kind) continue;
    for (const char* count : {"rate", "flaps", "errors"}) counts[count].push_back(fellow[count]);
  }
  // The rate that most of its fellows have at the least.
  std::vector<double>& rates = counts["rate"];
  std::ranges::sort(rates, std::greater());
  const double* rate = usual != nullptr || rates.size() < 2 ? usual : &rates[rates.size() / 2];
  if (rate != nullptr && port["rate"] < *rate && !is_met(contract, node, "health.network.rate")) {
    node.add(port_fault(
        kFail, name, "rate", "fleet", {*rate, port["rate"]},
        fmt::format("its rate: {:g} Gbit/s, expected {:g} Gbit/s ({})", port["rate"] * 8e-9,
                    *rate * 8e-9, usual != nullptr ? "fleet" : "its fellows"),
        "The link trained down: reseat or replace its cable. If it is built so, a contract can "
        "give the rate."));
  }
  for (const auto& [count, many, full, what] :
       {std::tuple("flaps", kManyFlaps, kFullFlaps, "times that it went down"),
        {"errors", kManyPortErrors, kFullErrors, "errors on its link"}}) {
    const double bound = std::min(median(counts[count]).value_or(0) + many, full - 1);
    if (port[count] <= bound || is_met(contract, node, fmt::format("health.network.{}", count)))
      continue;
    node.add(
        port_fault(kPass, name, count, "health", {bound, port[count]},
                   fmt::format("{}: {:.0f}, expected at most {:.0f}", what, port[count], bound),
                   "A poor cable or transceiver: if the count grows, replace it."));
  }
}

// Adapters are named in the order of their finding, so a missing one shows only in their number.
void judge_count(Node& node, const Ports& ports, const double* usual, const Contract& contract) {
  const auto active = static_cast<double>(
      std::ranges::count_if(ports, [](const auto& port) { return port.second.active(); }));
  const bool told = std::ranges::count(node.out.faults, "health.network.state", &Fault::check) > 0;
  if (usual == nullptr || active >= *usual || told ||
      is_agreed(contract, node, "health.network.active"))
    return;
  node.add({kFail, "health.network.active", "fleet", "", "", "", "", *usual, active, "1",
            fmt::format("active network ports: {}, expected {} (fleet)", active, *usual),
            "An adapter is missing or does not start: see lspci and dmesg.", "ibstat"});
}

void judge_gpudirect(Node& node, const Contract& contract) {
  const Figure* memory = newest(node, "health.gpudirect.peer_memory");
  if (memory == nullptr) return;
  const std::vector<Finding>& findings = memory->record->findings;
  const auto warn = [&](const Finding& found, const std::string& problem, const char* cause,
                        const char* command) {
    if (is_agreed(contract, node, found.id)) return;
    node.add({.verdict = kPass,
              .check = found.id,
              .basis = "health",
              .pci = text_at(found.where, "pci"),
              .measured = found.value,
              .unit = "1",
              .problem = problem,
              .cause = cause,
              .command = command});
  };
  const auto beside = std::ranges::count_if(
      findings, [](const Finding& one) { return one.where.contains("pci") && one.value == 0; });
  const auto gpus =
      std::ranges::count_if(findings, [](const Finding& one) { return one.where.contains("pci"); });
  for (const Finding& one : findings) {
    if (one.id.ends_with(".peer_memory") && one.value == 0) {
      warn(one, "the adapters cannot reach the GPUs' memory",
           "Traffic goes through the host's: load nvidia-peermem, or use the open driver.",
           "lsmod | grep peermem");
    } else if (one.id.ends_with(".acs") && one.value > 0) {
      warn(one, fmt::format("ports of PCIe switches with ACS on: {}", *one.value),
           "They send GPUDirect's traffic through the CPU: turn ACS off in the BIOS.",
           "lspci -vvv | grep ACSCtl");
    } else if (one.id.ends_with(".iommu") && one.value > 0) {
      warn(one, fmt::format("GPUs and adapters behind a translating IOMMU: {}", *one.value),
           "That slows or breaks GPUDirect: boot with iommu=pt.", "cat /proc/cmdline");
    } else if (one.id.ends_with(".distance") &&
               (one.value > 1 || (one.value > 0 && 2 * beside > gpus))) {
      warn(one,
           fmt::format("the GPU's nearest active adapter, {}, is {}", text_at(one.where, "adapter"),
                       one.value > 1 ? "on another NUMA node" : "on another PCIe switch"),
           "Its traffic goes through the CPU. Its own adapter may be down or missing.",
           "nvidia-smi topo -m");
    }
  }
  if (gpus > 0 && find_reported(findings, "health.gpudirect.acs") == nullptr)
    node.out.not_judged.insert("health.gpudirect.acs");
}

}  // namespace

void judge_network(Fleet& fleet, const Contract& contract) {
  std::vector<std::pair<Node*, Ports>> nodes;
  std::map<std::string, UsualRates> rates;
  std::map<std::string, Majority<double>> counts;
  for (auto& [name, node] : fleet.nodes) {
    judge_gpudirect(node, contract);
    const Figure* active = newest(node, "health.network.active");
    if (active == nullptr) continue;
    const std::string& model = node.main_card().info->name;
    counts[model].add(*active->finding->value);
    for (const auto& [port_name, port] :
         nodes.emplace_back(&node, ports_in(*active->record)).second) {
      rates[model][port_name + port.kind].add(port.active() ? port["rate"] : 0);
    }
  }
  for (const auto& [node, ports] : nodes) {
    const std::string& model = node->main_card().info->name;
    for (const auto& [name, port] : ports) {
      judge_port(*node, ports, name, rates[model][name + port.kind].value(), contract);
    }
    judge_count(*node, ports, counts[model].value(), contract);
  }
}

}  // namespace assay::fleet
