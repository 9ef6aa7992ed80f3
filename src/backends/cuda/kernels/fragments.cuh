// How a warp holds its operands, from the PTX ISA's fragment figures. Counted in words (8 bytes for
// FP64, else 4), the layout is the same for every type: lane 4g + t has word t of each run of four
// words in row g and, with 16 rows, in row g + 8; and columns 2t and 2t + 1 of those rows of C.
#pragma once

#include <cuda_fp16.h>

#include <type_traits>

#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/built_for.cuh"
#include "backends/cuda/kernels/tensor_math.hpp"

namespace assay::cuda {

template <TensorType kType>
using Word = std::conditional_t<kType == TensorType::kFp64, double, std::uint32_t>;

// Sums in FP16 are two to a word.
template <TensorType kType>
constexpr int kSumsInRegister =
    kType == TensorType::kFp16InFp16 || kType == TensorType::kFp8InFp16 ? 2 : 1;

template <TensorType kType>
using Accumulator =
    std::conditional_t<kType == TensorType::kFp64 || kSumsInRegister<kType> == 2, Word<kType>,
                       std::conditional_t<kType == TensorType::kInt8, std::int32_t, float>>;

// A lane's registers of an operand of `halves` * 8 rows that starts at `corner`.
template <class T, int kCount>
__device__ void load_operand(T (&registers)[kCount], int halves, const void* corner) {
  const int lane = threadIdx.x % 32;
  const int row_words = kCount / halves * 4;
  for (int i = 0; i < kCount; ++i) {
    const int row = lane / 4 + i % halves * 8;
    registers[i] = static_cast<const T*>(corner)[row * row_words + i / halves * 4 + lane % 4];
  }
}

// A lane's metadata for each instruction along 16 rows of a sparse A, from `first_row` on. The four
// lanes of row g hold rows g and g + 8, each in two pieces. In the 8-bit types each lane has one
// piece; in the others a piece is half a word, and selector 0 reads the first two lanes.
template <TensorType kType, int kSteps>
__device__ void load_metadata(std::uint32_t (&registers)[kSteps], const void* all, int first_row) {
  constexpr bool kWide =
      kType == TensorType::kTf32 || kType == TensorType::kFp16 || kType == TensorType::kBf16;
  const int lane = threadIdx.x % 32;
  for (int step = 0; step < kSteps; ++step) {
    const auto at = [&](int half, int piece) {
      return ((first_row + lane / 4 + half * 8) * kSteps + step) * 2 + piece;
    };
    if constexpr (kWide) {
      const auto* pieces = static_cast<const std::uint16_t*>(all);
      registers[step] = pieces[at(0, lane % 2)] | std::uint32_t{pieces[at(1, lane % 2)]} << 16;
    } else {
      registers[step] = static_cast<const std::uint32_t*>(all)[at(lane % 2, lane / 2 % 2)];
    }
  }
}

// `sums` holds blocks of eight columns, left to right.
template <class T, int kCount>
__device__ void store_tile(const T (&sums)[kCount], int halves, T* corner) {
  const int lane = threadIdx.x % 32;
  const int columns = kCount / halves * 4;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const int row = lane / 4 + i / 2 % halves * 8;
    corner[row * columns + i / (2 * halves) * 8 + lane % 4 * 2 + i % 2] = sums[i];
  }
}

__device__ inline float widen(std::uint32_t pair, int which) {
  return __half2float(__ushort_as_half(pair >> 16 * which));
}

__device__ inline std::uint32_t tally(double sum) { return __double2hiint(sum); }
__device__ inline std::uint32_t tally(float sum) { return __float_as_uint(sum); }
__device__ inline std::uint32_t tally(std::int32_t sum) { return sum; }
__device__ inline std::uint32_t tally(std::uint32_t pair) { return tally(widen(pair, 0)); }

// Ends a kernel whose warps each hold one tile in `sums`.
template <class T, int kCount>
__device__ void finish(const TensorJob& job, const T (&sums)[kCount], int halves,
                       std::uint32_t total) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  job.tallies[thread] = tally(sums[0]);
  job.totals[thread] = total;
  stop_clock(job.clocks);
  store_tile(sums, halves, static_cast<T*>(job.c) + thread / 32 * 32 * kCount);
}

// FP16 sums are stored as FP32.
template <int kCount>
__device__ void finish(const TensorJob& job, const std::uint32_t (&pairs)[kCount], int halves,
                       std::uint32_t total) {
  float sums[2 * kCount];
#pragma unroll
  for (int i = 0; i < 2 * kCount; ++i) sums[i] = widen(pairs[i / 2], i % 2);
  finish(job, sums, halves, total);
}

}  // namespace assay::cuda
