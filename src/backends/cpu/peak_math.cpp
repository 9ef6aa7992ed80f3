#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "backends/cpu/capabilities.hpp"
#include "backends/cpu/clock.hpp"
#include "backends/cpu/math_loop.hpp"
#include "backends/cpu/team.hpp"
#include "result/errors.hpp"

namespace assay::cpu {
namespace {

// Long enough for the wide units to power up and the clock to settle.
constexpr double kWarmSeconds = 10e-3;
constexpr std::int64_t kWarmLoops = 16;

// What one member did in a sample.
struct Tally {
  MathChecksum checksum;
  std::vector<std::int64_t> batches;

  bool agrees_with(const MathWorkload& workload) const {
    MathChecksum expected;
    for (const std::int64_t loops : batches) {
      std::ranges::transform(expected.words, workload.reference(loops).words,
                             expected.words.begin(), std::plus());
    }
    return checksum == expected;
  }
};

class CpuPeakMath final : public PeakMath {
 public:
  explicit CpuPeakMath(Topology topology) : topology_(std::move(topology)), loops_(math_loops()) {
    std::erase_if(loops_, [](const MathLoop& loop) { return !loop.supported; });
  }

  std::vector<int> teams() const override { return topology_.teams(); }

  std::vector<std::string> notices() const override { return math_notices(); }

  std::vector<MathKernel> kernels() const override {
    std::vector<MathKernel> kernels(loops_.size());
    std::ranges::transform(loops_, kernels.begin(), &MathLoop::kernel);
    return kernels;
  }

  std::vector<Sample> compute(const MathKernel& kernel, int team_size, std::int64_t loops,
                              int samples) override {
    const std::string name = kernel.instruction + " " + kernel.dtype;
    const auto loop = std::ranges::find(loops_, kernel, &MathLoop::kernel);
    if (loop == loops_.end()) throw Unavailable(fmt::format("this CPU cannot run {}", name));
    if (loops < 1) throw std::invalid_argument(fmt::format("cannot run {} loops", loops));
    if (!workloads_.contains(name)) workloads_[name] = loop->make_workload();
    const MathWorkload& workload = workloads_[name];

    Team team(topology_, topology_.threads_in(team_size));
    std::vector<Tally> tallies(team.size());
    team.each([&](int member) {
      for (const Instant start = now(); seconds_between(start, now()) < kWarmSeconds;) {
        workload.run(kWarmLoops, tallies[member].checksum);
      }
    });

    const double work =
        static_cast<double>(loop->operations * team.size()) * static_cast<double>(loops);
    std::vector<Sample> timed;
    for (int sample = 0; sample < samples; ++sample) {
      team.each([&](int member) {
        tallies[member].checksum = {};
        tallies[member].batches.clear();
      });
      timed.push_back(team.share(work, loops, [&](int member, std::int64_t batch) {
        workload.run(batch, tallies[member].checksum);
        tallies[member].batches.push_back(batch);
      }));
      team.each([&](int member) {
        if (tallies[member].agrees_with(workload)) return;
        throw WrongAnswer(fmt::format("{} on CPU {} differs from its scalar reference", name,
                                      topology_.cpu_of(member)));
      });
    }
    return timed;
  }

 private:
  Topology topology_;
  std::vector<MathLoop> loops_;
  std::map<std::string, MathWorkload> workloads_;
};

}  // namespace

std::unique_ptr<PeakMath> make_peak_math(const Topology& topology) {
  return std::make_unique<CpuPeakMath>(topology);
}

}  // namespace assay::cpu
