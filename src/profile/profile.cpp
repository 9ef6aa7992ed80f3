#include "profile/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "profile/attribution.hpp"
#include "profile/window.hpp"
#include "report/kernel_names.hpp"
#include "result/errors.hpp"
#include "result/numbers.hpp"
#include "result/units.hpp"

namespace assay::profile {
namespace {

constexpr std::size_t kMostMarks = 1500;

// Of a kernel's time, for work on the tensor cores that was seen but not counted.
constexpr double kNegligible = 0.01;

void add_pieces(Profile& profile, const std::vector<Piece>& pieces,
                std::vector<std::map<KernelShape, double>>& kernel_times) {
  std::map<int, double> ends;  // By device.
  std::map<std::pair<std::uint32_t, const KernelShape*>, double> times;
  for (const Piece& piece : pieces) {
    Group& group = profile.groups[piece.group];
    group.calls += piece.first ? 1 : 0;
    group.time += piece.duration * kMicrosecond;
    if (!profile.on_gpu) continue;
    group.kernels += 1;
    times[{piece.group, piece.kernel}] += piece.duration;
    // From the first piece, as a trace's own times are too large for their last digits to hold.
    const double start = piece.start - pieces.front().start;
    double& end = ends.try_emplace(piece.device, start).first->second;
    profile.idle = profile.idle.value_or(0) + std::max(start - end, 0.0) * kMicrosecond;
    profile.busy += std::clamp(start + piece.duration - end, 0.0, piece.duration) * kMicrosecond;
    end = std::max(end, start + piece.duration);
  }
  profile.devices = std::max(profile.devices, static_cast<double>(ends.size()));
  for (const auto& [key, time] : times) kernel_times[key.first][*key.second] += time;
}

// Other programs only ever add to a call's time, so the quicker calls are the truer.
double lower_quartile(std::vector<double> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 4];
}

void add_cpu_times(Profile& profile, const std::vector<Piece>& pieces) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<double>> alike;
  double busy = 0;
  double span = 0;
  for (const Piece& piece : pieces) {
    alike[{piece.group, piece.operands}].push_back(piece.duration * kMicrosecond);
    busy += piece.duration;
    span = std::max(span, piece.start - pieces.front().start + piece.duration);
  }
  profile.busy += busy * kMicrosecond;
  profile.idle = profile.idle.value_or(0) + std::max(span - busy, 0.0) * kMicrosecond;
  for (const auto& [key, times] : alike) {
    std::optional<double>& quiet = profile.groups[key.first].quiet_time;
    quiet = quiet.value_or(0) + lower_quartile(times) * static_cast<double>(times.size());
  }
}

// A stretch from the middle of the part that has the most in it.
std::vector<Mark> timeline_of(const std::vector<Attributed>& parts) {
  const std::vector<Piece>& pieces =
      std::ranges::max_element(parts, {}, [](const Attributed& part) {
        return part.pieces.size();
      })->pieces;
  const std::size_t count = std::min(pieces.size(), kMostMarks);
  const std::span shown = std::span(pieces).subspan((pieces.size() - count) / 2, count);
  std::map<std::pair<int, int>, std::size_t> lanes;
  std::vector<Mark> marks;
  for (const Piece& piece : shown) {
    marks.push_back(
        {(piece.start - shown.front().start) * kMicrosecond, piece.duration * kMicrosecond,
         lanes.try_emplace({piece.device, piece.stream}, lanes.size()).first->second, piece.group});
  }
  return marks;
}

// Leaves out the groups that had their last call before the window.
void drop_unused(Profile& profile) {
  std::vector<std::size_t> places;
  std::vector<Group> used;
  for (Group& group : profile.groups) {
    places.push_back(used.size());
    if (group.calls == 0 && group.kernels == 0) continue;
    if (group.calls == 0) group.work.reset();  // It is the end of a call.
    group.calls = std::max(group.calls, 1.0);
    used.push_back(std::move(group));
  }
  for (Mark& mark : profile.timeline) mark.group = places[mark.group];
  profile.groups = std::move(used);
}

// The kernels of a graph share one launch.
bool replays_graphs(const Trace& trace) {
  std::size_t shared = 0;
  for (std::size_t i = 1; i < trace.work.size(); ++i) {
    const std::int64_t launch = trace.work[i].correlation;
    shared += launch > 0 && launch == trace.work[i - 1].correlation ? 1 : 0;
  }
  return 2 * shared > trace.work.size();
}

void describe(Profile& profile, std::span<const Trace> traces) {
  const auto warn = [&](const std::string& text) {
    if (std::ranges::count(profile.warnings, text) == 0) profile.warnings.push_back(text);
  };
  std::set<std::string> models;
  for (const Trace& trace : traces) {
    std::set<int> used;
    for (const Trace::GpuWork& work : trace.work) used.insert(work.device);
    for (const Trace::Device& device : trace.devices) {
      if (!used.contains(device.id)) continue;
      if (models.empty()) profile.device = device;
      models.insert(device.name);
      profile.uuids.insert(device.uuid.empty() ? trace.uuid : device.uuid);
    }
    profile.has_graphs |= replays_graphs(trace);
    if (profile.device.uuid.empty() && used.size() == 1) profile.device.uuid = trace.uuid;
    if (!trace.calls.empty() && !trace.has_shapes) {
      warn(
          "The trace has no shapes, so the operators' work is unknown. Record it with "
          "torch.profiler.profile(record_shapes=True).");
    }
    if (!profile.on_gpu && !trace.launches.empty()) {
      warn(
          "The program called a GPU, but the trace holds none of its kernels, so these are only "
          "the "
          "host's times.");
    }
    if (trace.dropped > 0)
      warn(fmt::format("CUPTI lost {} events, so the GPU was busier than this.",
                       format_count(trace.dropped)));
    if (!trace.whole) warn("A process ended without warning, and its last moments are missing.");
    if (!trace.error.empty()) warn(fmt::format("A process was not traced: {}.", trace.error));
  }
  profile.devices = std::max(profile.devices, static_cast<double>(profile.uuids.size()));
  profile.uuids.erase("");
  if (models.size() > 1) {
    profile.device = {};
    warn("The work ran on GPUs of different models, which no one set of roofs fits.");
  }
}

}  // namespace

Profile profile_of(std::span<const Trace> traces, Extent extent) {
  Profile profile{.on_gpu = std::ranges::any_of(
                      traces, [](const Trace& trace) { return !trace.work.empty(); })};
  Groups groups;
  std::vector<Attributed> parts;
  parts.reserve(traces.size());
  for (const Trace& trace : traces) parts.push_back(attribute(trace, profile.on_gpu, groups));
  if (std::ranges::all_of(parts, [](const Attributed& part) { return part.pieces.empty(); })) {
    throw UsageError("it holds neither kernels nor PyTorch's operators");
  }
  keep_window(profile, parts, traces, groups, extent);
  profile.groups = std::move(groups.all);
  std::vector<std::map<KernelShape, double>> kernel_times(profile.groups.size());
  for (const Attributed& part : parts) {
    add_pieces(profile, part.pieces, kernel_times);
    if (!profile.on_gpu) add_cpu_times(profile, part.pieces);
    profile.steps += static_cast<double>(part.steps.size());
  }
  for (std::size_t i = 0; i < kernel_times.size(); ++i) {
    if (kernel_times[i].empty()) continue;
    profile.groups[i].kernel = std::ranges::max_element(kernel_times[i], {}, [](auto& entry) {
                                 return entry.second;
                               })->first;
  }
  profile.timeline = timeline_of(parts);
  drop_unused(profile);
  describe(profile, traces);
  return profile;
}

void add_last_stall(Profile& profile, const Trace& trace, double seconds) {
  double first = HUGE_VAL;
  double last = -HUGE_VAL;
  const auto cover = [&](const auto& event) {
    first = std::min(first, event.start);
    last = std::max(last, event.start + event.duration);
  };
  std::ranges::for_each(trace.calls, cover);
  std::ranges::for_each(trace.work, cover);
  const double span = (last - first) * kMicrosecond;
  if (profile.idle && seconds > 2 * span) *profile.idle += seconds - span;
}

// Launches of one kernel whose work and cause are alike make a group, with the counters of the
// first.
Profile profile_of(const KernelTable& counted) {
  Profile profile{.device = {.name = counted.device}, .warnings = counted.notes};
  std::map<std::string, std::size_t> places;
  for (const KernelWork& kernel : counted.kernels) {
    std::optional<Work> work;
    if (kernel.bytes.contains("dram")) {
      work = Work{.kind = Work::kUpdate,
                  .read = kernel.bytes.at("dram") / 2,
                  .written = kernel.bytes.at("dram") / 2};
      const auto most =
          std::ranges::max_element(kernel.operations, {}, [](auto& entry) { return entry.second; });
      const bool counted_all =
          most != kernel.operations.end() &&
          (!kernel.uncounted || kernel.uncounted->share.value_or(1) < kNegligible);
      if (counted_all) std::tie(work->dtype, work->flops) = *most;
    }
    const auto cause = cause_of(kernel.counters);
    const std::string key =
        fmt::format("{}\n{}\n{:.1e} {:.1e}", kernel.name, cause ? cause->label : "",
                    work ? work->bytes() : 0, work ? work->flops.value_or(-1) : 0);
    const auto [place, is_new] = places.try_emplace(key, profile.groups.size());
    if (is_new)
      profile.groups.push_back(
          {.name = kernel_name(kernel.name), .work = work, .counters = kernel.counters});
    Group& group = profile.groups[place->second];
    group.kernels = group.calls += 1;
    if (work && group.work) {
      const auto blend = [&](double& mean, double value) { mean += (value - mean) / group.calls; };
      blend(group.work->read, work->read);
      blend(group.work->written, work->written);
      if (work->flops && group.work->flops) blend(*group.work->flops, *work->flops);
    }
    group.time += kernel.seconds.value_or(0);
    profile.busy += kernel.seconds.value_or(0);
  }
  return profile;
}

}  // namespace assay::profile
