// Highway includes this file once for each instruction set, and chooses among them at run time.
#include "backends/cpu/sweep_kernels.hpp"

#include <array>

#include "device/access_order.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/sweep_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace assay::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Reals = hn::Vec<hn::ScalableTag<float>>;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<std::uint32_t> kBits;
constexpr Bytes kLanes = hn::MaxLanes(kFloats);

// Enough independent multiply-adds to fill the pipes, and few enough for the registers.
constexpr int kVectors = HWY_ARCH_X86 && kLanes < 16 ? 12 : 16;
constexpr Bytes kLineReals = kChainLine / sizeof(float);

// In numbers. The hardware's own prefetcher stands still while a core only computes.
constexpr Bytes kPrefetchAhead = 512;

template <Stores kStores>
HWY_INLINE void iterate_block(const float* x, float* out, int steps, Reals addend) {
  Reals chains[kVectors];
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) {
    if (i * kLanes % kLineReals == 0) hwy::Prefetch(x + i * kLanes + kPrefetchAhead);
    chains[i] = hn::Load(kFloats, x + i * kLanes);
  }
  for (; steps > 0; --steps) {
#pragma GCC unroll 16
    for (Reals& chain : chains) chain = hn::MulAdd(chain, chain, addend);
  }
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) {
    if constexpr (kStores == Stores::kStreaming) {
      hn::Stream(chains[i], kFloats, out + i * kLanes);
    } else {
      hn::Store(chains[i], kFloats, out + i * kLanes);
    }
  }
}

template <Stores kStores>
HWY_NOINLINE void iterate_parts(const float* x, float* out, Bytes count, Bytes part, int steps,
                                float addend) {
  const Reals addends = hn::Set(kFloats, addend);
  for (Bytes block = 0; block != part; block += kVectors * kLanes) {
    for (Bytes at = block; at < count; at += part) {
      iterate_block<kStores>(x + at, out + at, steps, addends);
    }
  }
  if constexpr (kStores == Stores::kStreaming) hwy::FlushStream();
}

}  // namespace

bool fused() { return HWY_NATIVE_FMA != 0; }

void iterate(const std::byte* x, std::byte* out, Bytes size, int steps, float addend,
             StreamMethod method) {
  const Bytes count = size / Bytes{sizeof(float)};
  const auto kernel = method.stores == Stores::kStreaming ? iterate_parts<Stores::kStreaming>
                                                          : iterate_parts<Stores::kOrdinary>;
  kernel(reinterpret_cast<const float*>(x), reinterpret_cast<float*>(out), count,
         method.order == Order::kInterleaved ? count / 4 : count, steps, addend);
}

// The shuffled order keeps the prefetchers out of it, so the chains alone set what is in flight.
void chained_axpy(const LineVisits& shared, float scale, int chains) {
  const LineVisits visits = shared;  // A copy, which no store can alias, stays in registers.
  const Reals scales = hn::Set(kFloats, scale);
  std::array<std::uint32_t, kMostChains> awaited{};
  int chain = 0;
  for (std::uint32_t visit = visits.first; visit != visits.last; ++visit) {
    const Bytes at = (shuffled(visit, visits.bits) + awaited[chain]) * kChainLine;
    const auto* x = reinterpret_cast<const float*>(visits.x + at);
    auto* y = reinterpret_cast<float*>(visits.y + at);
    Reals sum = scales;
#pragma GCC unroll 4
    for (Bytes i = 0; i != kLineReals; i += kLanes) {
      sum = hn::MulAdd(scales, hn::Load(kFloats, x + i), hn::Load(kFloats, y + i));
      hn::Store(sum, kFloats, y + i);
    }
    awaited[chain] = hn::GetLane(hn::BitCast(kBits, sum)) & visits.zero;
    chain = chain + 1 == chains ? 0 : chain + 1;
  }
}

}  // namespace assay::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::cpu {

HWY_EXPORT(chained_axpy);
HWY_EXPORT(fused);
HWY_EXPORT(iterate);

bool fuses_multiply_adds() { return HWY_DYNAMIC_DISPATCH(fused)(); }

void iterate_reals(const std::byte* x, std::byte* out, Bytes size, int steps, float addend,
                   StreamMethod method) {
  HWY_DYNAMIC_DISPATCH(iterate)(x, out, size, steps, addend, method);
}

void axpy_in_chains(const LineVisits& visits, float scale, int chains) {
  HWY_DYNAMIC_DISPATCH(chained_axpy)(visits, scale, chains);
}

}  // namespace assay::cpu
#endif
