#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cuda/capabilities.hpp"
#include "backends/cuda/kernels/access.hpp"
#include "backends/cuda/patterned_array.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/cuda/timing.hpp"

namespace assay::cuda {
namespace {

// A launch must dwarf the few microseconds between launches.
constexpr Bytes kLaunchBytes = 2_GiB;

// Each of these makes a launch of a millisecond or so.
constexpr int kContendedAdds = 8;
constexpr int kPrivateAdds = 1024;
constexpr int kScatteredAdds = 128;

int bits_of(std::int64_t power_of_two) {
  return std::countr_zero(static_cast<std::uint64_t>(power_of_two));
}

class CudaAccessPatterns final : public AccessPatterns {
 public:
  AccessPlan plan() const override {
    const Bytes l2 = std::bit_floor(static_cast<unsigned>(attribute(cudaDevAttrL2CacheSize) / 3));
    return {.widths = {1, 2, 4, 8, 16},
            .cache = "l2",
            .cache_footprint = l2 >= kReadTile * kLongestStride ? l2 : 0,
            .preferred_footprint = 2_GiB,
            .free_memory = free_device_memory()};
  }

  std::vector<Sample> read(const ReadTask& task) override {
    const Bytes size = task.footprint + kLongestLine;
    if (const std::size_t vectors = size / sizeof(Vector); vectors > memory_.size()) {
      memory_.reserve(vectors);
      PatternedArray{memory_.data(), size}.fill(pattern_);
    }
    const DeviceArray checksums{std::vector<std::uint32_t>(kChecksumWords)};
    const ReadJob job{.first = reinterpret_cast<const char*>(memory_.data()) + task.offset,
                      .count_bits = bits_of(read_count(task)),
                      .column_bits = bits_of(std::max(task.stride / kLongestLine, 1)),
                      .stride = task.stride,
                      .passes = static_cast<int>(std::max<Bytes>(kLaunchBytes / task.footprint, 1)),
                      .checksums = checksums.data()};
    const auto bytes = static_cast<double>(read_count(task) * task.width * job.passes);
    auto samples = time_launches(bytes, task.samples, [&] {
      task.gather ? launch_gather(job) : launch_strided_reads(task.width, job);
    });
    const std::vector<std::uint32_t> sums = checksums.read();
    verify_reads(task, pattern_, job.passes * (task.samples + 1),
                 std::reduce(sums.begin(), sums.end()));
    return samples;
  }

 private:
  Pattern pattern_ = random_pattern(0);
  DeviceArray<Vector> memory_;
};

class CudaAtomics final : public Atomics {
 public:
  std::vector<std::string> dtypes() const override { return {"int32", "fp32"}; }

  std::vector<Sample> add(Sharing sharing, const std::string& dtype, int samples) override {
    return dtype == "fp32" ? add_as<float>(sharing, samples) : add_as<int>(sharing, samples);
  }

 private:
  template <class Number>
  static std::vector<Sample> add_as(Sharing sharing, int samples) {
    const int blocks = attribute(cudaDevAttrMultiProcessorCount) *
                       (attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / kAtomicThreads);
    const bool own = sharing == Sharing::kPrivate;
    const AtomicRuns runs{
        .sharing = sharing,
        .threads = own ? int{kAtomicCounters} / kOwnCounters : blocks * kAtomicThreads,
        .owned = own ? kOwnCounters : 1,
        .adds = sharing == Sharing::kContended ? kContendedAdds
                : own                          ? kPrivateAdds
                                               : kScatteredAdds,
        .runs = samples + 1};
    const DeviceArray counters{std::vector<Number>(kAtomicCounters)};
    const AtomicJob job{.counters = counters.data(),
                        .mask = sharing == Sharing::kContended ? 0 : kAtomicCounters - 1,
                        .adds = runs.adds,
                        .real = std::is_same_v<Number, float>};
    auto timed = time_launches(1.0 * runs.threads * runs.owned * runs.adds, samples, [&] {
      own ? launch_private_adds(job) : launch_random_adds(blocks, job);
    });
    const std::vector<Number> sums = counters.read();
    verify_counters(runs, std::vector<double>(sums.begin(), sums.end()));
    return timed;
  }
};

}  // namespace

std::unique_ptr<AccessPatterns> make_access_patterns() {
  return std::make_unique<CudaAccessPatterns>();
}

std::unique_ptr<Atomics> make_atomics() { return std::make_unique<CudaAtomics>(); }

}  // namespace assay::cuda
