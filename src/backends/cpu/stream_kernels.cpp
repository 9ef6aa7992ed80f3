// Highway includes this file once for each instruction set, and chooses among them at run time.
#include "backends/cpu/stream_kernels.hpp"

#include <atomic>

#include "device/random_data.hpp"
#include "result/text.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/stream_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Vector = hn::Vec<hn::ScalableTag<std::uint64_t>>;

constexpr hn::ScalableTag<std::uint64_t> kWords;
constexpr hn::ScalableTag<double> kReals;

// Lengths, in words.
constexpr std::int64_t kLanes = hn::MaxLanes(kWords);
constexpr std::int64_t kLine = 8;
constexpr std::int64_t kPrefetchAhead = kAheadInterleaved / sizeof(std::uint64_t);
constexpr std::int64_t kBlock = 16 * kLanes;
static_assert(kStreamGranule % (kBlock * sizeof(std::uint64_t)) == 0);

// Keeps the compiler from merging passes, reordering accesses or calling memcpy. No instruction.
HWY_INLINE void keep_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// With AVX-512 this is one operation for two loads, and a core has no more ALUs than load ports.
HWY_INLINE Vector fold_pair(Vector folded, const std::uint64_t* pair) {
  const Vector first = hn::Load(kWords, pair);
  folded = hn::Xor3(folded, first, hn::Load(kWords, pair + kLanes));
  keep_order();
  return folded;
}

std::uint64_t read_kernel(const StreamArrays& arrays, std::int64_t passes) {
  const std::uint64_t* const begin = arrays.a;
  const std::uint64_t* const end = begin + arrays.words;
  Vector sum = hn::Zero(kWords);
  for (; passes > 0; --passes) {
    Vector x0 = hn::Zero(kWords), x1 = x0, x2 = x0, x3 = x0;
    for (const std::uint64_t* block = begin; block != end; block += kBlock) {
#pragma GCC unroll 2
      for (std::int64_t at = 0; at < kBlock; at += 8 * kLanes) {
        x0 = fold_pair(x0, block + at);
        x1 = fold_pair(x1, block + at + 2 * kLanes);
        x2 = fold_pair(x2, block + at + 4 * kLanes);
        x3 = fold_pair(x3, block + at + 6 * kLanes);
      }
    }
    sum = hn::Add(sum, hn::Xor3(x0, x1, hn::Xor(x2, x3)));
  }
  return hn::GetLane(hn::SumOfLanes(kWords, sum));
}

template <StreamOp kOp>
HWY_INLINE Vector result_at(const StreamArrays& arrays, std::int64_t at, Vector pattern) {
  if constexpr (kOp == StreamOp::kWrite) {
    return pattern;
  } else if constexpr (kOp == StreamOp::kCopy) {
    return hn::Load(kWords, arrays.a + at);
  } else {
    const auto a = hn::BitCast(kReals, hn::Load(kWords, arrays.a + at));
    const auto b = hn::BitCast(kReals, hn::Load(kWords, arrays.b + at));
    const auto scale = hn::Set(kReals, kTriadScale);
    return hn::BitCast(kWords, kOp == StreamOp::kAdd ? hn::Add(a, b) : hn::MulAdd(scale, b, a));
  }
}

template <StreamOp kOp, Stores kStores>
HWY_INLINE void store_at(const StreamArrays& arrays, std::int64_t at, Vector pattern) {
  const Vector result = result_at<kOp>(arrays, at, pattern);
  if constexpr (kStores == Stores::kStreaming) {
    hn::Stream(result, kWords, arrays.c + at);
  } else {
    hn::Store(result, kWords, arrays.c + at);
  }
  keep_order();
}

HWY_INLINE Vector random_pattern(std::uint64_t seed) {
  HWY_ALIGN std::uint64_t lanes[kLanes];
  for (std::int64_t lane = 0; lane < kLanes; ++lane) lanes[lane] = random_word(seed, lane);
  return hn::Load(kWords, lanes);
}

template <StreamOp kOp, Stores kStores>
std::uint64_t store_kernel(const StreamArrays& shared, std::int64_t passes) {
  const StreamArrays arrays = shared;  // A copy, which no store can alias, stays in registers.
  Vector pattern = random_pattern(arrays.seed);
  for (; passes > 0; --passes) {
    pattern = hn::Add(pattern, hn::Set(kWords, 1));
    for (std::int64_t block = 0; block != arrays.words; block += kBlock) {
#pragma GCC unroll 16
      for (std::int64_t at = 0; at < kBlock; at += kLanes) {
        store_at<kOp, kStores>(arrays, block + at, pattern);
      }
    }
  }
  if constexpr (kStores == Stores::kStreaming) hwy::FlushStream();
  return 0;
}

// Gives `folded`, with the line XORed in if the operation is a read.
template <StreamOp kOp, Stores kStores>
HWY_INLINE Vector visit_line(const StreamArrays& arrays, std::int64_t line, Vector pattern,
                             Vector folded) {
  const std::int64_t ahead = line + kPrefetchAhead;
  if constexpr (reads_a(kOp)) hwy::Prefetch(arrays.a + ahead);
  if constexpr (reads_b(kOp)) hwy::Prefetch(arrays.b + ahead);
  if constexpr (writes_c(kOp) && kStores == Stores::kOrdinary) hwy::Prefetch(arrays.c + ahead);
#pragma GCC unroll 8
  for (std::int64_t at = 0; at < kLine; at += kLanes) {
    if constexpr (writes_c(kOp)) {
      store_at<kOp, kStores>(arrays, line + at, pattern);
    } else {
      folded = hn::Xor(folded, hn::Load(kWords, arrays.a + line + at));
    }
  }
  return folded;
}

template <StreamOp kOp, Stores kStores>
std::uint64_t interleaved_kernel(const StreamArrays& shared, std::int64_t passes) {
  const StreamArrays arrays = shared;
  constexpr int kParts = interleaved_parts(reads_b(kOp));
  constexpr Bytes kWord = sizeof(std::uint64_t);
  const std::int64_t part = interleaved_part(arrays.words * kWord, kParts) / kWord;

  Vector pattern = random_pattern(arrays.seed);
  Vector sum = hn::Zero(kWords);
  for (; passes > 0; --passes) {
    pattern = hn::Add(pattern, hn::Set(kWords, 1));
    Vector folded = hn::Zero(kWords);
    for (std::int64_t line = 0; line < part; line += kLine) {
#pragma GCC unroll 8
      for (std::int64_t index = 0; index < kParts; ++index) {
        folded = visit_line<kOp, kStores>(arrays, index * part + line, pattern, folded);
      }
    }
    for (std::int64_t line = kParts * part; line < arrays.words; line += kLine) {
      folded = visit_line<kOp, kStores>(arrays, line, pattern, folded);
    }
    sum = hn::Add(sum, folded);
    keep_order();
  }
  if constexpr (kStores == Stores::kStreaming) hwy::FlushStream();
  return hn::GetLane(hn::SumOfLanes(kWords, sum));
}

template <StreamOp kOp>
StreamKernel storing_kernel(StreamMethod method) {
  using enum Stores;
  const bool streaming = method.stores == kStreaming;
  if (method.order == Order::kInterleaved) {
    return streaming ? interleaved_kernel<kOp, kStreaming> : interleaved_kernel<kOp, kOrdinary>;
  }
  return streaming ? store_kernel<kOp, kStreaming> : store_kernel<kOp, kOrdinary>;
}

StreamKernel select_kernel(StreamOp op, StreamMethod method) {
  if (op == StreamOp::kWrite) return storing_kernel<StreamOp::kWrite>(method);
  if (op == StreamOp::kCopy) return storing_kernel<StreamOp::kCopy>(method);
  if (op == StreamOp::kAdd) return storing_kernel<StreamOp::kAdd>(method);
  if (op == StreamOp::kTriad) return storing_kernel<StreamOp::kTriad>(method);
  if (method.order == Order::kSequential) return read_kernel;
  return interleaved_kernel<StreamOp::kRead, Stores::kOrdinary>;
}

int lane_count() { return kLanes; }

std::int64_t target() { return HWY_TARGET; }

}  // namespace assay::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::cpu {

HWY_EXPORT(select_kernel);
HWY_EXPORT(lane_count);
HWY_EXPORT(target);

StreamKernel stream_kernel(StreamOp op, StreamMethod method) {
  return HWY_DYNAMIC_DISPATCH(select_kernel)(op, method);
}

int words_per_vector() { return HWY_DYNAMIC_DISPATCH(lane_count)(); }

std::string simd_name() {
  std::string name = lower_case(hwy::TargetName(HWY_DYNAMIC_DISPATCH(target)()));
  if (name.starts_with("avx3")) return "avx512";
  if (name.starts_with("neon")) return "neon";
  return name;
}

}  // namespace assay::cpu
#endif
