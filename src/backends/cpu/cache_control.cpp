#include "device/cache_control.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "backends/cpu/cache_lines.hpp"
#include "backends/cpu/capabilities.hpp"
#include "backends/cpu/clock.hpp"
#include "backends/cpu/memory.hpp"
#include "backends/cpu/staging_kernels.hpp"
#include "backends/cpu/team.hpp"
#include "device/pattern.hpp"
#include "result/errors.hpp"

namespace assay::cpu {
namespace {

constexpr Bytes kAssumedL2 = 512_KiB;  // For each core, where the system reports none.
constexpr Bytes kOverlapShare = 1_MiB;
constexpr Bytes kSampledLines = 8;

std::uint64_t element_at(const std::byte* address, int width) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, width);
  return bits;
}

std::uint64_t wrapped(std::uint64_t sum, int width) { return sum << (64 - 8 * width); }

void flush(const std::byte* first, Bytes size) {
  apply_to_lines(CacheOp::kFlush, first, size);
  await_memory();
}

class CpuCacheControl final : public CacheControl {
 public:
  explicit CpuCacheControl(Topology topology) : topology_(std::move(topology)) {}

  CacheShape shape() const override {
    const auto l2 = [&](int cores) {
      const Bytes size = topology_.cache(2, cores);
      return size > 0 ? size : cores * kAssumedL2;
    };
    return {l2(topology_.cores()), topology_.cores(), l2(1) / 2};
  }

  std::string instruction(CacheOp op) const override { return line_instruction(op); }

  // The host is the first thread alone, so the others find the lines in its L2 or in L3.
  std::vector<Sample> read(const CacheRead& read, Preparation preparation, int loops) override {
    using enum Preparation;
    if (preparation == kDisplaced || preparation == kPersisting) return {};
    Team team(topology_, read.blocks);
    const Buffer buffer = filled(team, read);
    const CopyReader reader = copy_reader(read.type.bytes);
    const auto first = [&](int block) { return buffer.data() + read.start_of(block); };
    const auto size = [&](int block) { return first(block + 1) - first(block); };
    std::vector<std::uint64_t> sums(read.blocks);
    const Team::Job read_part = [&](int block) {
      sums[block] = reader(first(block), size(block), read.copy);
    };
    const std::uint64_t expected = pattern_sum(read.size, read.type.bytes);
    std::vector<Sample> samples(loops);
    for (Sample& sample : samples) {
      team.each([&](int block) { flush(first(block), size(block)); });
      if (preparation == kHost) apply_to_lines(CacheOp::kPrefetch, buffer.data(), read.size);
      team.each([&](int block) {
        if (preparation == kDevice) apply_to_lines(CacheOp::kPrefetch, first(block), size(block));
        if (preparation == kWarm) read_part(block);
      });
      sample = team.time(static_cast<double>(read.size), read_part);
      verify_sum(std::reduce(sums.begin(), sums.end()), expected, read.type.bytes);
    }
    return samples;
  }

  std::vector<CacheTrialRun> run(const CacheTrial& trial, int loops) override {
    if (trial.op && instruction(*trial.op).empty()) return {};
    Team team(topology_, 1);
    const Buffer buffer = filled(team, {trial.size});
    std::vector<CacheTrialRun> runs(loops);
    for (CacheTrialRun& run : runs) {
      flush(buffer.data(), trial.size);
      if (trial.lines == CacheTrial::Lines::kRead) {
        copy_reader(8)(buffer.data(), trial.size, trial.size);
      } else if (trial.lines == CacheTrial::Lines::kWritten) {
        // Word by word: a library's copy may store past the caches.
        auto* words = reinterpret_cast<volatile std::uint64_t*>(buffer.data());
        for (Bytes i = 0; i < trial.size / 8; ++i) words[i] = words[i];
      }
      run = run_once(trial, buffer.data());
    }
    verify_pattern({buffer.data(), static_cast<std::size_t>(trial.size)}, pattern_,
                   "a cache operation");
    return runs;
  }

  std::vector<Sample> overlap(int rounds, bool prefetch, int loops) override {
    Team team(topology_, topology_.cores());
    const Bytes size = kOverlapShare * team.size();
    const Buffer buffer = filled(team, {size, team.size()});
    const std::uint32_t expected =
        churned_sum(static_cast<std::uint32_t>(pattern_sum(size, 4)), size / 4, rounds);
    std::vector<std::uint32_t> sums(team.size());
    std::vector<Sample> samples(loops);
    for (Sample& sample : samples) {
      team.each([&](int member) { flush(buffer.data() + member * kOverlapShare, kOverlapShare); });
      sample = team.time(static_cast<double>(size), [&](int member) {
        sums[member] =
            churn_tiles(buffer.data() + member * kOverlapShare, kOverlapShare, rounds, prefetch);
      });
      verify_sum(std::reduce(sums.begin(), sums.end()), expected, 4);
    }
    return samples;
  }

 private:
  // Each thread is the first to touch its part.
  Buffer filled(Team& team, const CacheRead& parts) const {
    Buffer buffer(parts.size);
    team.each([&](int block) {
      std::fill(buffer.data() + parts.start_of(block), buffer.data() + parts.start_of(block + 1),
                std::byte());
    });
    fill_with({buffer.data(), static_cast<std::size_t>(parts.size)}, pattern_);
    return buffer;
  }

  std::uint64_t pattern_sum(Bytes size, int width) const {
    std::uint64_t sum = 0;
    for (Bytes at = 0; at < kPatternBytes; at += width) {
      const Bytes repeats = size / kPatternBytes + (at < size % kPatternBytes ? 1 : 0);
      sum += element_at(pattern_.data() + at, width) * repeats;
    }
    return sum;
  }

  static void verify_sum(std::uint64_t sum, std::uint64_t expected, int width) {
    if (wrapped(sum, width) == wrapped(expected, width)) return;
    throw WrongAnswer(fmt::format("reading through the caches gave the checksum {:#x}, not {:#x}",
                                  wrapped(sum, width), wrapped(expected, width)));
  }

  // The last line is sampled first, since each sample gives the rest more time.
  static CacheTrialRun run_once(const CacheTrial& trial, const std::byte* first) {
    const auto settled_now = [] {
      await_loads();
      const Instant instant = now();
      await_loads();
      return instant;
    };
    const Bytes stride = std::max(trial.size / kSampledLines, kCacheGranule);
    CacheTrialRun run{.line_seconds = std::vector<double>(trial.size / stride)};
    await_memory();
    const Instant began = settled_now();
    if (trial.op) apply_to_lines(*trial.op, first, trial.size);
    Instant done = now();
    run.issue_seconds = seconds_between(began, done);
    if (trial.op && trial.op != CacheOp::kPrefetch) {
      await_memory();
      done = now();
      run.completion_seconds = seconds_between(began, done) - run.issue_seconds;
    }
    while (trial.delay_seconds > 0 && seconds_between(done, now()) < trial.delay_seconds) continue;
    const std::byte* last = first + trial.size - 1;
    for (double& seconds : run.line_seconds) {
      const Instant asked = settled_now();
      [[maybe_unused]] const std::byte loaded = *static_cast<const volatile std::byte*>(last);
      seconds = seconds_between(asked, settled_now());
      if (last - first >= stride) last -= stride;
    }
    return run;
  }

  Topology topology_;
  Pattern pattern_ = random_pattern(1);
};

}  // namespace

std::unique_ptr<CacheControl> make_cache_control(const Topology& topology) {
  return std::make_unique<CpuCacheControl>(topology);
}

}  // namespace assay::cpu
