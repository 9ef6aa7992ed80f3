// The machine's InfiniBand and RoCE ports, and the paths from its GPUs to them.
#include <filesystem>
#include <set>

#include "device/node.hpp"
#include "probes/health/counts.hpp"
#include "probes/probe.hpp"
#include "probes/traits.hpp"
#include "result/port_states.hpp"

namespace assay {
namespace {

constexpr Traits kOfNode{.unit = "1", .of = Part::kPeerLink, .compared = false};

Parameter root_parameter() {
  return text_parameter("root", "the folder that holds the host's sys and proc, in a container");
}

void check_root(const Attributes& params, const DeviceInfo& /*device*/) {
  const std::string root = text_at(params, "root");
  if (std::error_code absent;
      !root.empty() && !std::filesystem::is_directory(root + "/sys", absent))
    throw UsageError("there is no folder 'sys' in the root '" + root + "'");
}

// Each series holds one figure, which is a finding as it stands.
std::vector<Finding> as_reported(const Record& record) {
  std::vector<Finding> findings;
  for (const Series& series : record.series) {
    const std::string id = record.probe + "." + series.name;
    if (!declared_by(record.probe, id) || find_reported(findings, id, series.where) != nullptr)
      continue;
    findings.push_back({.id = id,
                        .where = series.where,
                        .value = first_value(series),
                        .unit = series.y_unit,
                        .source = Source::kReported});
    if (!findings.back().value) findings.pop_back();
  }
  return findings;
}

void measure_ports(Network& network, Recorder& out) {
  const std::vector<NetworkPort> ports = network.ports(text_at(out.params(), "root"));
  add_count(out, "ports", static_cast<double>(ports.size()));
  for (const NetworkPort& port : ports) {
    const auto add = [&](const char* name, const char* unit, std::optional<double> value) {
      if (value)
        out.add_value({name, {{"port", port.name}, {"kind", port.kind}}, "1", unit}, 0, *value);
    };
    add("state", "1", port.state);
    add("rate", "B/s", port.rate);
    add("flaps", "1", port.flaps);
    add("errors", "1", port.errors);
    add("received", "B", port.received);
  }
}

Analysis analyse_ports(const Record& record, const DeviceInfo& /*device*/) {
  Analysis out{as_reported(record)};
  std::set<Attributes> active;
  for (const Finding& one : out.findings) {
    if (one.id == "health.network.state" && one.value == kPortActive) active.insert(one.where);
  }
  std::map<std::string, double> totals{{"health.network.active", active.size()},
                                       {"health.network.rate", 0}};
  for (const Finding& one : out.findings) {
    if (!active.contains(one.where)) continue;
    if (one.id == "health.network.rate") totals[one.id] += *one.value;
    if (one.id == "health.network.flaps" || one.id == "health.network.errors")
      totals[one.id] = std::max(totals[one.id], *one.value);
  }
  for (const auto& [id, total] : totals) {
    std::erase_if(out.findings,
                  [name = id](const Finding& one) { return one.id == name && one.where.empty(); });
    out.findings.push_back({.id = id,
                            .value = total,
                            .unit = std::string(traits_of(id).unit),
                            .source = Source::kReported});
  }
  return out;
}

Metrics port_metrics() {
  const auto counted = [](std::string_view unit) {
    return Traits{.unit = unit, .better = Better::kHigher, .of = Part::kPeerLink, .counted = true};
  };
  constexpr Traits kTraffic{.unit = "B", .of = Part::kPeerLink, .compared = false};
  return {
      {"health.network.ports", "Network ports", kOfNode, "ports",
       "The machine's InfiniBand and RoCE ports, cabled or not."},
      {"health.network.active", "Network ports active", counted("1"), "state",
       "The ports that can carry data."},
      {"health.network.state", "State of a port", kOfNode, "state",
       "1 is down; 2 and 3 have a link, but wait for the subnet manager; 4 is active."},
      {"health.network.rate", "Rate of the ports", counted("B/s"), "rate",
       "The rate that a port's link has agreed on. The headline is the sum over the active ports."},
      {"health.network.flaps", "Times a port went down", kOfNode, "flaps",
       "Since its counters were reset. The headline is the most of any active port."},
      {"health.network.errors", "Errors on a port", kOfNode, "errors",
       "Bad symbols, bad packets and retrainings. The headline is the most of any active port."},
      {"health.network.received", "Bytes a port has received", kTraffic, "received",
       "A port that is down and has received nothing was never cabled."}};
}

void measure_paths(Network& network, Recorder& out) {
  const DirectPaths paths = network.paths(text_at(out.params(), "root"));
  if (paths.gpus.empty()) throw NotOffered();
  add_count(out, "peer_memory", paths.peer_memory ? 1 : 0);
  if (paths.guest) return;
  add_count(out, "iommu", paths.translated);
  if (paths.redirecting) add_count(out, "acs", *paths.redirecting);
  for (const GpuPath& gpu : paths.gpus) {
    out.add_value({"distance", {{"pci", gpu.pci}, {"adapter", gpu.adapter}}, "1", "1"}, 0,
                  static_cast<double>(gpu.distance));
  }
}

Metrics path_metrics() {
  constexpr Traits kSwitch{.unit = "1", .better = Better::kHigher, .of = Part::kPeerLink};
  return {
      {"health.gpudirect.peer_memory", "Peer memory", kSwitch, "peer_memory",
       "1 if an adapter can reach a GPU's memory: by nvidia-peermem, or by the open driver's "
       "DMA-BUF."},
      {"health.gpudirect.iommu", "Devices behind the IOMMU", kOfNode, "iommu",
       "The GPUs and adapters whose addresses the IOMMU translates."},
      {"health.gpudirect.acs", "Switch ports with ACS", kOfNode, "acs",
       "The ports of PCIe switches that send traffic between their devices through the CPU."},
      {"health.gpudirect.distance", "From a GPU to its adapter", kOfNode, "distance",
       "0 if the nearest is on the same PCIe switch, 1 on the same NUMA node, and 2 on another."}};
}

}  // namespace

Probe health_network() {
  return {.id = "health.network",
          .question =
              "Are the machine's InfiniBand and RoCE ports up, at full rate and free of errors?",
          .how = "It reads each port's state, rate and counters from Linux. It sends nothing.",
          .from = Profile::kFull,
          .use = Use::kReadOnly,
          .parameters = {root_parameter()},
          .metrics = port_metrics(),
          .check = check_root,
          .measure = needs<Network>(measure_ports),
          .analyse = analyse_ports};
}

Probe health_gpudirect() {
  return {.id = "health.gpudirect",
          .question = "Does anything slow the direct path between the GPUs and the network?",
          .how =
              "It reads the PCI tree, its switches' ACS settings, the IOMMU's mode and the loaded "
              "modules from Linux.",
          .from = Profile::kFull,
          .use = Use::kReadOnly,
          .parameters = {root_parameter()},
          .metrics = path_metrics(),
          .check = check_root,
          .measure = needs<Network>(measure_paths),
          .analyse = [](const Record& record, const DeviceInfo& /*device*/) {
            return Analysis{as_reported(record)};
          }};
}

}  // namespace assay
