// The rate is taken in one direction and then the other. With both at once, a reply of MPI's can
// queue behind the data, and a sound link shows half its rate now and then.
#include "cluster/pairs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <set>

#include "analysis/statistics.hpp"
#include "cluster/journal.hpp"
#include "cluster/session.hpp"
#include "device/reference/collective.hpp"
#include "probes/collective/bench.hpp"
#include "report/csv.hpp"
#include "result/json.hpp"
#include "result/port_states.hpp"
#include "result/units.hpp"
#include "runner/provenance.hpp"
#include "system/network.hpp"

namespace assay::cluster {
namespace {

constexpr Bytes kSmallSize = 8;
constexpr int kSmallIterations = 50;

// A node of many cores has no more adapters than this.
constexpr std::size_t kMostRails = 16;

// For each rail, its process in each node. A node's Nth process is on rail N.
std::vector<std::vector<int>> rails_of(const std::vector<std::string>& hosts) {
  std::map<std::string, std::size_t> seen;
  std::vector<std::vector<int>> rails(kMostRails);
  for (int process = 0; process < std::ssize(hosts); ++process) {
    if (const std::size_t rail = seen[hosts[process]]++; rail < kMostRails)
      rails[rail].push_back(process);
  }
  std::erase_if(rails, [&](const std::vector<int>& rail) { return rail.size() < seen.size(); });
  return rails;
}

// The one that this process has been told to use, or else the nearest to its GPU. It may be
// unknown.
std::string own_adapter(const DeviceInfo& device) {
  if (device.pci.empty()) {
    const char* given = std::getenv("UCX_NET_DEVICES");
    return given != nullptr && std::strchr(given, ',') == nullptr && std::strcmp(given, "all") != 0
               ? given
               : "";
  }
  for (const GpuPath& gpu : direct_paths("").gpus) {
    if (gpu.pci == device.pci) return gpu.adapter;
  }
  return "";
}

std::string pairs_file_name() {
  std::string host = host_name();
  std::ranges::replace(host, '/', '-');
  return fmt::format("{}-pairs-{}.json", host, utc_time("%Y%m%dT%H%M%SZ"));
}

// What every process timed in one round, at one size.
struct Swaps {
  std::size_t samples;
  std::vector<double> shared;  // For each process, its samples and then its wrong elements.

  // A swap is over when it is for both ends.
  std::vector<double> seconds(int one, int other) const {
    std::vector<double> later(samples);
    for (std::size_t i = 0; i < samples; ++i) later[i] = std::max(at(one, i), at(other, i));
    return later;
  }

  double wrong(int process) const { return at(process, samples); }
  double at(int process, std::size_t i) const { return shared.at(process * (samples + 1) + i); }
};

class Tournament {
 public:
  Tournament(const Session& session, const Pairs& pairs, Supervised& supervisor, Journal& journal,
             std::vector<std::string> adapters)
      : session_(session),
        pairs_(pairs),
        supervisor_(supervisor),
        journal_(journal),
        adapters_(std::move(adapters)) {}

  // Rails take turns, as processes that share an adapter would slow each other.
  void play(int round, const std::vector<int>& leaders, std::optional<std::int64_t> rail) {
    std::map<int, int> peers;
    for (int node = 0; node < std::ssize(leaders); ++node) {
      const auto other = opponent(node, static_cast<int>(leaders.size()), round);
      if (other) peers[leaders[node]] = leaders[*other];
    }
    const auto peer = peers.contains(own_) ? std::optional(peers.at(own_)) : std::nullopt;
    const CollectiveCall small{
        .collective = Collective::kSendRecv, .size = kSmallSize, .peer = peer};
    const auto one_way = [&](bool upwards) {
      CollectiveCall call = small;
      call.size = pairs_.size;
      call.sends = (own_ < peer) == upwards;
      call.receives = !call.sends;
      return time(round, call, pairs_.iterations);
    };
    const std::array times{time(round, small, kSmallIterations), one_way(true), one_way(false)};
    for (const auto& [one, other] : peers) note(one, other, rail, times);
    journal_.checkpoint();
  }

  // The ends of these are nodes, or with several rails a node's rail.
  std::vector<NodeLink> links;             // In the first process only.
  std::map<std::string, Attributes> ends;  // Each one's node, rail and adapter.
  std::vector<std::string> faults;

 private:
  Swaps time(int round, const CollectiveCall& call, int iterations) {
    Communicator& ranks = session_.ranks();
    std::vector<double> own(pairs_.samples + 1);
    supervisor_.step(
        call.peer ? fmt::format("swapping {} with {}", format_size(call.size), host(*call.peer))
                  : "resting",
        0);
    if (call.peer) {
      const CollectiveCall both_ways{
          .collective = call.collective, .size = kSmallSize, .peer = call.peer};
      fill_for_timing(ranks, call, iterations);
      ranks.time(call, iterations);
      std::generate_n(own.begin(), pairs_.samples, [&] {
        ranks.time(both_ways, 1);  // So that both ends start together.
        return ranks.time(call, iterations) / iterations;
      });
      own.back() = wrong_elements(ranks, call, round + 1).front();
    }
    supervisor_.step(fmt::format("the end of round {}", round + 1), 0);
    return {own.size() - 1, share_numbers(session_.processes(), own)};
  }

  // The small swaps, and the large ones in each direction.
  void note(int one, int other, std::optional<std::int64_t> rail,
            const std::array<Swaps, 3>& times) {
    const auto wrong = [&](int end) {
      return times[0].wrong(end) + times[1].wrong(end) + times[2].wrong(end);
    };
    if (wrong(one) > 0) {
      faults.push_back(fmt::format("{:.0f} elements that {} sent to {} arrived wrong", wrong(one),
                                   host(other), host(one)));
      if (host(one) == host(own_) || host(other) == host(own_))
        journal_.wrong_answer(faults.back());
    }
    if (wrong(one) + wrong(other) > 0) return;
    const std::vector<double> latencies = times[0].seconds(one, other);
    std::vector<double> rates =
        std::ranges::max(times[1].seconds(one, other), times[2].seconds(one, other), {}, median);
    for (double& rate : rates) rate = static_cast<double>(pairs_.size) / rate;
    if (own_ == 0 && one < other) {
      links.push_back({end(one, rail), end(other, rail), median(rates).value_or(0),
                       median(latencies).value_or(0)});
    }
    if (host(one) != host(own_)) return;
    Attributes where{{"peer", host(other)}};
    if (rail) where["rail"] = *rail;
    if (rail && !adapters_.at(one).empty()) where["adapter"] = adapters_.at(one);
    for (int i = 0; i < pairs_.samples; ++i) {
      Recorder& out = journal_.recorder();
      out.add_value({"bandwidth", where, "B", "B/s"}, static_cast<double>(pairs_.size), rates[i]);
      out.add_value({"latency", where, "B", "s"}, kSmallSize, latencies[i]);
    }
  }

  std::string end(int process, std::optional<std::int64_t> rail) {
    const std::string& adapter = adapters_.at(process);
    std::string name = host(process);
    if (rail) name += fmt::format(" rail {}{}", *rail, adapter.empty() ? "" : " (" + adapter + ")");
    ends[name] = {{"node", host(process)}, {"rail", rail.value_or(0)}, {"adapter", adapter}};
    return name;
  }

  const std::string& host(int process) const { return session_.hosts().at(process); }

  const Session& session_;
  Pairs pairs_;
  Supervised& supervisor_;
  Journal& journal_;
  std::vector<std::string> adapters_;  // Of each process.
  int own_ = session_.ranks().group().first;
};

Table node_table(const std::vector<NodeLink>& links) {
  std::map<std::string, std::vector<NodeLink>> by_node;
  for (const NodeLink& link : links) {
    by_node[link.node].push_back(link);
    by_node[link.peer].push_back({link.peer, link.node, link.bandwidth, link.latency});
  }
  Table table{{"Node", "Median GB/s", "Least GB/s", "With", "Median us", "Most us", "With"},
              "lrrlrrl"};
  for (const auto& [node, own] : by_node) {
    std::vector<double> rates(own.size());
    std::vector<double> latencies(own.size());
    std::ranges::transform(own, rates.begin(), &NodeLink::bandwidth);
    std::ranges::transform(own, latencies.begin(), &NodeLink::latency);
    const NodeLink slowest = std::ranges::min(own, {}, &NodeLink::bandwidth);
    const NodeLink latest = std::ranges::max(own, {}, &NodeLink::latency);
    table.rows.push_back({node, format_number(median(rates).value_or(0) / 1e9),
                          format_number(slowest.bandwidth / 1e9), slowest.peer,
                          format_number(median(latencies).value_or(0) * 1e6),
                          format_number(latest.latency * 1e6), latest.peer});
  }
  return table;
}

std::vector<std::string> verdicts(const std::vector<NodeLink>& links, const SlowParts& slow) {
  std::vector<std::string> lines;
  lines.reserve(slow.nodes.size());
  for (const std::string& node : slow.nodes) {
    lines.push_back(fmt::format(
        "Slow node: {} is slow with all of its peers. Check its adapter, cable and switch port.",
        node));
  }
  for (const NodeLink& link : links) {
    if (!slow.slow_by_itself(link)) continue;
    lines.push_back(fmt::format("Slow link: {} and {} reach only {}. Check the route between them.",
                                link.node, link.peer, format_quantity(link.bandwidth, "B/s")));
  }
  return lines;
}

std::string report(const Tournament& played, const SlowParts& slow, Format format) {
  if (format == Format::kJson || format == Format::kCsv) {
    std::vector<Attributes> rows;
    for (const NodeLink& link : played.links) {
      const char* verdict = slow.slow_by_itself(link) ? "slow link"
                            : slow.slow(link)         ? "slow node"
                                                      : "ok";
      const Attributes& own = played.ends.at(link.node);
      const Attributes& other = played.ends.at(link.peer);
      rows.push_back({{"node", own.at("node")},
                      {"peer", other.at("node")},
                      {"rail", own.at("rail")},
                      {"adapter", own.at("adapter")},
                      {"peer_adapter", other.at("adapter")},
                      {"bandwidth", link.bandwidth},
                      {"latency", link.latency},
                      {"verdict", slow.typical ? Scalar(std::string(verdict)) : Scalar()}});
    }
    if (format == Format::kCsv) {
      return to_csv(
          {"node", "peer", "bandwidth", "latency", "verdict", "rail", "adapter", "peer_adapter"},
          rows);
    }
    Listing listing{{"links", rows}, {"slow_nodes", {}}};
    for (const std::string& node : slow.nodes)
      listing["slow_nodes"].push_back(played.ends.at(node));
    return to_json(listing);
  }
  Bullets lines{verdicts(played.links, slow)};
  for (const std::string& fault : played.faults) lines.items.push_back("WRONG: " + fault + ".");
  const std::string rule =
      slow.typical ? fmt::format("A link is slow below {:.0f}% of the typical {}.{}",
                                 kSlowLinkShare * 100, format_quantity(*slow.typical, "B/s"),
                                 lines.items.empty() ? " None is." : "")
                   : "It takes three links to tell whether one is slow.";
  return render({node_table(played.links),
                 Paragraph{"GB/s counts 10^9 bytes, in a link's slower direction; us is the time "
                           "to swap 8 bytes. " +
                           rule},
                 lines},
                format);
}

}  // namespace

ExitStatus run_pairs(const Job& job, const Pairs& asked, Supervised& supervisor) {
  const Session session(job, supervisor);
  const std::vector<std::vector<int>> rails = rails_of(session.hosts());
  const std::vector<int>& leaders = rails.front();
  if (leaders.size() < 2) {
    throw UsageError(fmt::format(
        "pairs takes two nodes or more, and all ranks are on {}: spread them, as with 'mpirun "
        "--map-by node' or 'srun --ntasks-per-node=1'",
        host_name()));
  }
  const int own = job.launcher.rank;
  const bool leads = std::ranges::binary_search(leaders, own);
  Journal journal(job, supervisor, "link.node", leads ? job.folder / pairs_file_name() : "");
  for (const std::string& notice : session.notices()) journal.recorder().notice(notice);

  Pairs pairs = asked;
  pairs.size = CollectiveBench(session.ranks(), session.processes(),
                               std::bind_front(&Supervised::step, &supervisor))
                   .reserve(asked.size);
  if (pairs.size < asked.size) journal.recorder().notice(shrinking_notice(asked.size, pairs.size));
  const int all = rounds_for(static_cast<int>(leaders.size()));
  pairs.rounds = pairs.rounds == 0 ? all : std::min(pairs.rounds, all);
  journal.params() = session.params();
  journal.params().insert({{"size", pairs.size},
                           {"iterations", std::int64_t{pairs.iterations}},
                           {"samples", std::int64_t{pairs.samples}},
                           {"rounds", std::int64_t{pairs.rounds}}});

  if (const auto ports = std::ranges::count(network_ports(""), kPortActive, &NetworkPort::state);
      ports > std::ssize(rails)) {
    journal.recorder().notice(
        fmt::format("{} has {} active ports, but only {} of its ranks took part, so an adapter may "
                    "be untested: start a rank for each.",
                    host_name(), ports, rails.size()));
  }

  Tournament tournament(session, pairs, supervisor, journal,
                        share_text(session.processes(), own_adapter(job.devices.front().info)));
  for (int round = 0; round < pairs.rounds; ++round) {
    for (std::int64_t rail = 0; rail < std::ssize(rails); ++rail)
      tournament.play(round, rails[rail], rails.size() > 1 ? std::optional(rail) : std::nullopt);
  }
  journal.finish();
  const SlowParts slow = find_slow_parts(tournament.links);
  if (own == 0) supervisor.print(report(tournament, slow, job.format));
  session.part(supervisor);
  return tournament.faults.empty() && verdicts(tournament.links, slow).empty() ? kFine : kVerdict;
}

}  // namespace assay::cluster
