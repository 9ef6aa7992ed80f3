#include "judge/port_history.hpp"

#include <algorithm>
#include <utility>

#include "analysis/statistics.hpp"
#include "judge/fleet/nodes.hpp"
#include "judge/recorded_ports.hpp"

namespace assay {
namespace {

constexpr const char* kFlaps = "health.network.flaps";
constexpr const char* kErrors = "health.network.errors";

// A port that is down or gone has no rate.
std::vector<PortTrend> slowed_ports(const std::string& node,
                                    const std::map<double, PortCounts>& by_time) {
  std::map<std::string, double> best;
  std::map<std::string, double> last;
  for (const auto& [time, counts] : by_time) {
    if (!counts.contains(kPortRate)) continue;
    last = counts.at(kPortRate);
    for (const auto& [port, rate] : last) best[port] = std::max(best[port], rate);
  }
  std::vector<PortTrend> trends;
  for (const auto& [port, rate] : best) {
    if (last[port] < rate) trends.push_back({node, port, kPortRate, last[port] / rate - 1});
  }
  return trends;
}

}  // namespace

void add_port_counts(const Result& result, PortCounts& counts) {
  for (const Record& record : result.records) {
    if (record.probe != "health.network" || record.status != Status::kOk) continue;
    auto& rates = counts[kPortRate];
    for (const auto& [name, port] : ports_in(record)) {
      if (port.active() && port.figures.contains("rate")) rates[name] = port["rate"];
      // A port that was never cabled would make all the others seem to flap.
      if (port.figures.contains("received") && port["received"] == 0) continue;
      if (port.figures.contains("flaps")) counts[kFlaps][name] = port["flaps"];
      if (port.figures.contains("errors")) counts[kErrors][name] = port["errors"];
    }
  }
}

std::vector<PortTrend> port_trends(const std::string& node,
                                   const std::map<double, PortCounts>& by_time) {
  PortCounts last;
  PortCounts grown;
  for (const auto& [time, counts] : by_time) {
    for (const auto& [id, ports] : counts) {
      if (id == kPortRate) continue;
      for (const auto& [port, count] : ports) {
        double& before = last[id].try_emplace(port, count).first->second;
        grown[id][port] += growth(std::exchange(before, count), count);
      }
    }
  }
  std::vector<PortTrend> trends = slowed_ports(node, by_time);
  for (const auto& [id, ports] : grown) {
    for (const auto& [port, change] : ports) {
      std::vector<double> others;
      for (const auto& other : ports) {
        if (other.first != port) others.push_back(other.second);
      }
      const double many = id == kFlaps ? fleet::kManyFlaps : fleet::kManyPortErrors;
      if (change > median(others).value_or(0) + many) trends.push_back({node, port, id, change});
    }
  }
  return trends;
}

}  // namespace assay
