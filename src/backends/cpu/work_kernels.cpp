// Highway includes this file once for each instruction set, and chooses among them at run time.
#include "backends/cpu/work_kernels.hpp"

#include <array>
#include <atomic>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/work_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// After highway.h, which it needs.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace assay::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Step = ElementwiseStep;
using Reals = hn::Vec<hn::ScalableTag<float>>;
using Bits = hn::Vec<hn::ScalableTag<std::uint32_t>>;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<std::uint32_t> kBits;
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalves;
constexpr Bytes kVectorBytes = hn::MaxLanes(kFloats) * sizeof(float);
constexpr Bytes kLine = 64;

// How far ahead to prefetch in a single stream.
constexpr Bytes kAheadAlone = 2_KiB;

template <Step kStep>
HWY_INLINE Reals apply(Reals x, Reals y, Reals scalar) {
  const Reals one = hn::Set(kFloats, 1);
  if constexpr (kStep == Step::kExp) return hn::Exp(kFloats, x);
  if constexpr (kStep == Step::kSigmoid) {
    return hn::Div(one, hn::Add(one, hn::Exp(kFloats, hn::Neg(x))));
  }
  if constexpr (kStep == Step::kScaledSum) return hn::MulAdd(scalar, x, y);
  if constexpr (kStep == Step::kNegate) return hn::Neg(x);
  if constexpr (kStep == Step::kAddScalar) return hn::Add(x, scalar);
  if constexpr (kStep == Step::kReciprocal) return hn::Div(one, x);
  return hn::Mul(x, scalar);
}

template <class Tag>
HWY_INLINE hn::Vec<Tag> load(Tag tag, const std::byte* address) {
  return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<Tag>*>(address));
}

// A streaming store writes at least 16 bytes.
template <Stores kStores, class Tag>
HWY_INLINE void store(Tag tag, hn::Vec<Tag> vector, std::byte* address) {
  auto* const lanes = reinterpret_cast<hn::TFromD<Tag>*>(address);
  if constexpr (kStores == Stores::kStreaming && hn::MaxLanes(Tag()) * sizeof(*lanes) >= 16) {
    hn::Stream(vector, tag, lanes);
  } else {
    hn::Store(vector, tag, lanes);
  }
}

// A BF16 number is the top half of an FP32 one, so a pair of them is two masks away from two.
HWY_INLINE Reals upper(Bits pairs) {
  return hn::BitCast(kFloats, hn::And(pairs, hn::Set(kBits, 0xffff0000)));
}

HWY_INLINE Reals lower(Bits pairs) { return hn::BitCast(kFloats, hn::ShiftLeft<16>(pairs)); }

// To the nearest BF16 number, ties to even, in the low half of each lane.
HWY_INLINE Bits narrowed(Reals reals) {
  const Bits bits = hn::BitCast(kBits, reals);
  const Bits odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kBits, 1));
  return hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(kBits, 0x7fff))));
}

template <Step kStep, class Number, Stores kStores>
HWY_INLINE void apply_to_line(const std::byte* x, const std::byte* y, std::byte* out,
                              Reals scalar) {
  constexpr bool kFp16 = hwy::IsSame<Number, hwy::float16_t>();
#pragma GCC unroll 2
  for (Bytes at = 0; at != kLine; at += kFp16 ? kVectorBytes / 2 : kVectorBytes) {
    if constexpr (kFp16) {
      const Reals result = apply<kStep>(hn::PromoteTo(kFloats, load(kHalves, x + at)),
                                        hn::PromoteTo(kFloats, load(kHalves, y + at)), scalar);
      store<kStores>(kHalves, hn::DemoteTo(kHalves, result), out + at);
    } else if constexpr (hwy::IsSame<Number, float>()) {
      store<kStores>(kFloats, apply<kStep>(load(kFloats, x + at), load(kFloats, y + at), scalar),
                     out + at);
    } else {
      const Bits a = load(kBits, x + at);
      const Bits b = load(kBits, y + at);
      const Bits low = narrowed(apply<kStep>(lower(a), lower(b), scalar));
      const Bits high = narrowed(apply<kStep>(upper(a), upper(b), scalar));
      store<kStores>(kBits, hn::Or(low, hn::ShiftLeft<16>(high)), out + at);
    }
  }
}

// An exponential fills the core's window in a few lines, so loads alone leave few misses in flight.
template <Step kStep, Stores kStores>
HWY_INLINE void prefetch(const ElementwiseArrays& arrays, Bytes at) {
  hwy::Prefetch(arrays.x + at);
  if constexpr (kStep == Step::kScaledSum) hwy::Prefetch(arrays.y + at);
  if constexpr (kStores == Stores::kOrdinary) hwy::Prefetch(arrays.out + at);
}

// Ordinary stores in order are for the caches, where a prefetch only takes a load's turn.
template <Step kStep, class Number, Stores kStores>
void elementwise(const ElementwiseArrays& shared, float factor, Order order) {
  const ElementwiseArrays arrays = shared;  // A copy, which no store can alias, stays in registers.
  const Reals scalar = hn::Set(kFloats, factor);
  constexpr int kParts = interleaved_parts(kStep == Step::kScaledSum);
  const Bytes part = order == Order::kInterleaved ? interleaved_part(arrays.size, kParts) : 0;
  for (Bytes line = 0; line != part; line += kLine) {
    for (Bytes at = line; at != line + kParts * part; at += part) {
      prefetch<kStep, kStores>(arrays, at + kAheadInterleaved);
      apply_to_line<kStep, Number, kStores>(arrays.x + at, arrays.y + at, arrays.out + at, scalar);
    }
  }
  for (Bytes at = kParts * part; at != arrays.size; at += kLine) {
    if constexpr (kStores == Stores::kStreaming) prefetch<kStep, kStores>(arrays, at + kAheadAlone);
    apply_to_line<kStep, Number, kStores>(arrays.x + at, arrays.y + at, arrays.out + at, scalar);
  }
  if constexpr (kStores == Stores::kStreaming) hwy::FlushStream();
}

template <class Number, Stores kStores>
ElementwiseKernel kernel_for(Step step) {
  const std::array<ElementwiseKernel, 7> kernels = {
      elementwise<Step::kExp, Number, kStores>,
      elementwise<Step::kSigmoid, Number, kStores>,
      elementwise<Step::kScaledSum, Number, kStores>,
      elementwise<Step::kNegate, Number, kStores>,
      elementwise<Step::kAddScalar, Number, kStores>,
      elementwise<Step::kReciprocal, Number, kStores>,
      elementwise<Step::kTimesScalar, Number, kStores>};
  return kernels[static_cast<int>(step)];
}

template <class Number>
ElementwiseKernel kernel_for(Step step, Stores stores) {
  return stores == Stores::kStreaming ? kernel_for<Number, Stores::kStreaming>(step)
                                      : kernel_for<Number, Stores::kOrdinary>(step);
}

// The stride is not known here, so the compiler cannot merge narrow loads into wide ones.
template <int kWidth>
std::uint32_t strided_reads(const ReadShare& shared, std::int64_t passes) {
  constexpr hn::CappedTag<std::uint32_t, kWidth / 4> kWords;
  const ReadShare share = shared;  // A copy stays in registers.
  const Bytes stride = share.stride;
  auto s0 = hn::Zero(kWords), s1 = s0, s2 = s0, s3 = s0;
  for (; passes > 0; --passes) {
    for (int column = 0; column < share.columns; ++column) {
      const std::byte* at = share.first + column * kLongestLine;
      std::int64_t left = share.rows;
#pragma GCC unroll 2
      for (; left >= 4; left -= 4, at += 4 * stride) {
        s0 = hn::Add(s0, load(kWords, at));
        s1 = hn::Add(s1, load(kWords, at + stride));
        s2 = hn::Add(s2, load(kWords, at + 2 * stride));
        s3 = hn::Add(s3, load(kWords, at + 3 * stride));
      }
      for (; left > 0; --left, at += stride) s0 = hn::Add(s0, load(kWords, at));
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);  // Keeps the passes from being merged.
  }
  return hn::GetLane(hn::SumOfLanes(kWords, hn::Add(hn::Add(s0, s1), hn::Add(s2, s3))));
}

}  // namespace

ElementwiseKernel select_elementwise(Step step, std::string_view dtype, Stores stores) {
  if (dtype == "fp16") return kernel_for<hwy::float16_t>(step, stores);
  if (dtype == "bf16") return kernel_for<hwy::bfloat16_t>(step, stores);
  return kernel_for<float>(step, stores);
}

int vector_bytes() { return kVectorBytes; }

ReadKernel select_strided(int width) {
  return width == 4    ? strided_reads<4>
         : width == 8  ? strided_reads<8>
         : width == 16 ? strided_reads<16>
         : width == 32 ? strided_reads<32>
                       : strided_reads<64>;
}

}  // namespace assay::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace assay::cpu {

HWY_EXPORT(select_elementwise);
HWY_EXPORT(select_strided);
HWY_EXPORT(vector_bytes);

ElementwiseKernel elementwise_kernel(ElementwiseStep step, std::string_view dtype, Stores stores) {
  return HWY_DYNAMIC_DISPATCH(select_elementwise)(step, dtype, stores);
}

std::vector<int> read_widths() {
  std::vector<int> widths;
  for (int width = 4; width <= HWY_DYNAMIC_DISPATCH(vector_bytes)(); width *= 2) {
    widths.push_back(width);
  }
  return widths;
}

ReadKernel strided_kernel(int width) { return HWY_DYNAMIC_DISPATCH(select_strided)(width); }

std::uint32_t gather(const std::byte* lines, int bits, std::uint32_t first, std::uint32_t last) {
  std::uint32_t sum = 0;
  for (std::uint32_t visit = first; visit != last; ++visit) {
    std::uint32_t word = 0;
    std::memcpy(&word, lines + gathered_byte(shuffled(visit, bits)), sizeof(word));
    sum += word;
  }
  return sum;
}

void add_atomically(std::int32_t* counters, std::uint32_t mask, AtomicWalk walk, int adds) {
  for (; adds > 0; --adds) {
    std::atomic_ref(counters[walk.next_counter(mask)])
        .fetch_add(walk.addend(), std::memory_order_relaxed);
  }
}

}  // namespace assay::cpu
#endif
