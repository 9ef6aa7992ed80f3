// How a warp holds its operands, from the PTX ISA's fragment figures. Counted in words (8 bytes for
// FP64, else 4), the layout is the same for every type: lane 4g + t has word t of each run of four
// words in row g and, with 16 rows, in row g + 8; and columns 2t and 2t + 1 of those rows of C.
#pragma once

#include <type_traits>

#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/tensor_math.hpp"

namespace assay::cuda {

template <TensorType kType>
using Word = std::conditional_t<kType == TensorType::kFp64, double, std::uint32_t>;

template <TensorType kType>
using Accumulator =
    std::conditional_t<kType == TensorType::kFp64, double,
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

__device__ inline std::uint32_t tally(double sum) { return __double2hiint(sum); }
__device__ inline std::uint32_t tally(float sum) { return __float_as_uint(sum); }
__device__ inline std::uint32_t tally(std::int32_t sum) { return sum; }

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

}  // namespace assay::cuda
