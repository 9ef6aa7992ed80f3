// Highway includes this file once for each instruction set, and chooses among them at run time.
#include "backends/cpu/staging_kernels.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cpu/cache_lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/staging_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Bytes kLine = 64;
constexpr hn::ScalableTag<std::uint32_t> kWords;
constexpr hn::ScalableTag<float> kFloats;
constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);
constexpr std::int64_t kLineLanes = kLine / sizeof(float);

// Keeps the compiler from passing a stage by, or calling memcpy. No instruction.
HWY_INLINE void keep_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

template <class Element>
std::uint64_t read_copies(const std::byte* first, Bytes size, Bytes copy) {
  constexpr hn::ScalableTag<Element> kTag;
  constexpr Bytes kVector = hn::MaxLanes(kTag) * sizeof(Element);
  auto sums = hn::Zero(kTag);
  for (const std::byte* const end = first + size; first < end; await_loads()) {
    auto even = hn::Zero(kTag), odd = even;
    for (const std::byte* const stop = first + std::min(copy, end - first); first < stop;
         first += kCacheGranule) {
#pragma GCC unroll 4
      for (Bytes at = 0; at < kCacheGranule; at += 2 * kVector) {
        even = hn::Add(even, hn::Load(kTag, reinterpret_cast<const Element*>(first + at)));
        odd = hn::Add(odd, hn::Load(kTag, reinterpret_cast<const Element*>(first + at + kVector)));
      }
    }
    sums = hn::Add(sums, hn::Add(even, odd));
  }
  HWY_ALIGN Element lanes[hn::MaxLanes(kTag)];
  hn::Store(sums, kTag, lanes);
  Element sum = 0;
  for (const Element lane : lanes) sum += lane;
  return sum;
}

CopyReader select_reader(int width) {
  if (width == 1) return read_copies<std::uint8_t>;
  if (width == 2) return read_copies<std::uint16_t>;
  return width == 4 ? read_copies<std::uint32_t> : read_copies<std::uint64_t>;
}

// A core has buffers for a dozen or two misses, and a prefetch that finds none free waits or is
// dropped. So the next tile's prefetches are spread through the computing.
std::uint32_t churn(const std::byte* first, Bytes size, int rounds, bool prefetch) {
  constexpr std::int64_t kTileWords = kOverlapTile / sizeof(std::uint32_t);
  constexpr int kChains = 8;
  HWY_ALIGN std::uint32_t staged[kTileWords];
  const auto factor = hn::Set(kWords, kChurnFactor);
  const auto term = hn::Set(kWords, kChurnTerm);
  auto sums = hn::Zero(kWords);
  const auto* tile = reinterpret_cast<const std::uint32_t*>(first);
  for (Bytes left = size / kOverlapTile; left > 0; --left) {
    for (std::int64_t at = 0; at < kTileWords; at += kLanes) {
      hn::Store(hn::Load(kWords, tile + at), kWords, staged + at);
      keep_order();
    }
    tile += kTileWords;
    for (std::int64_t at = 0; at < kTileWords; at += kChains * kLanes) {
      if (prefetch && left > 1) {
#pragma GCC unroll 8
        for (std::int64_t line = 0; line < kChains * kLanes; line += kLineLanes) {
          __builtin_prefetch(tile + at + line, 0, 2);
        }
      }
      hn::Vec<decltype(kWords)> words[kChains];
#pragma GCC unroll 8
      for (int i = 0; i < kChains; ++i) words[i] = hn::Load(kWords, staged + at + i * kLanes);
      for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 8
        for (auto& word : words) word = hn::Add(hn::Mul(word, factor), term);
      }
#pragma GCC unroll 8
      for (const auto& word : words) sums = hn::Add(sums, word);
    }
  }
  return hn::GetLane(hn::SumOfLanes(kWords, sums));
}

HWY_INLINE void stage_line(const StagedTile& tile, std::int64_t line) {
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < kLineLanes; at += kLanes) {
    hn::Store(hn::LoadU(kFloats, tile.a + line + at), kFloats, tile.staged_a + line + at);
    hn::Store(hn::LoadU(kFloats, tile.b + line + at), kFloats, tile.staged_b + line + at);
  }
  keep_order();
}

HWY_INLINE void add_line(const StagedTile& tile, std::int64_t line) {
#pragma GCC unroll 4
  for (std::int64_t at = 0; at < kLineLanes; at += kLanes) {
    const auto a = hn::Load(kFloats, tile.staged_a + line + at);
    hn::Stream(hn::Add(a, hn::Load(kFloats, tile.staged_b + line + at)), kFloats,
               tile.out + line + at);
  }
}

// The tiles are copies, which no store can alias, so that they stay in registers. Streaming stores
// need whole lines; sums that do not start on one go singly.
void stage_and_add(const StagedTile arriving, const StagedTile leaving) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(leaving.out) % kLine == 0;
  const std::int64_t in = arriving.elements / kLineLanes * kLineLanes;
  const std::int64_t out = aligned ? leaving.elements / kLineLanes * kLineLanes : 0;
  const std::int64_t both = std::min(in, out);
  for (std::int64_t line = 0; line < both; line += kLineLanes) {
    stage_line(arriving, line);
    add_line(leaving, line);
  }
  for (std::int64_t line = both; line < in; line += kLineLanes) stage_line(arriving, line);
  for (std::int64_t line = both; line < out; line += kLineLanes) add_line(leaving, line);
  for (std::int64_t at = in; at < arriving.elements; ++at) {
    arriving.staged_a[at] = arriving.a[at];
    arriving.staged_b[at] = arriving.b[at];
  }
  for (std::int64_t at = out; at < leaving.elements; ++at) {
    leaving.out[at] = leaving.staged_a[at] + leaving.staged_b[at];
  }
}

}  // namespace assay::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::cpu {

HWY_EXPORT(select_reader);
HWY_EXPORT(churn);
HWY_EXPORT(stage_and_add);

CopyReader copy_reader(int width) { return HWY_DYNAMIC_DISPATCH(select_reader)(width); }

std::uint32_t churn_tiles(const std::byte* first, Bytes size, int rounds, bool prefetch) {
  return HWY_DYNAMIC_DISPATCH(churn)(first, size, rounds, prefetch);
}

void stage_and_add(const StagedTile& arriving, const StagedTile& leaving) {
  HWY_DYNAMIC_DISPATCH(stage_and_add)(arriving, leaving);
}

}  // namespace assay::cpu
#endif
