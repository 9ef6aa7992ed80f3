#include <cuda_fp16.h>
#include <mma.h>

#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/integrity.hpp"

namespace assay::cuda {
namespace {

using namespace sm_work;

extern __shared__ __align__(32) std::uint32_t scratchpad[];

// In each, `flip` is 0 but in the thread that has a fault planted.
__device__ std::uint32_t vector_work(std::uint32_t flip) {
  std::uint32_t state = threadIdx.x;
#pragma unroll 4
  for (int step = 0; step < kVectorSteps; ++step) {
    state = vector_step(state) ^ (step == kVectorSteps / 2 ? flip : 0);
  }
  return state;
}

__device__ std::uint32_t tensor_work(std::uint32_t flip) {
  using namespace nvcuda::wmma;
  half* tiles = reinterpret_cast<half*>(scratchpad);
  for (int at = threadIdx.x; at < 2 * kTiles * kTileElements; at += kThreads) {
    tiles[at] = __int2half_rn(tile_element(at) ^ (at == 0 ? flip : 0));
  }
  __syncthreads();
  const int warp = threadIdx.x / 32;
  float* product =
      reinterpret_cast<float*>(tiles + 2 * kTiles * kTileElements) + warp * kTileElements;
  fragment<matrix_a, kTileSide, kTileSide, kTileSide, half, row_major> left[kTiles];
  fragment<matrix_b, kTileSide, kTileSide, kTileSide, half, row_major> right[kTiles];
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) {
    load_matrix_sync(left[tile], tiles + tile * kTileElements, kTileSide);
    load_matrix_sync(right[tile], tiles + (kTiles + tile) * kTileElements, kTileSide);
  }
  std::uint32_t sum = 0;
  for (int round = 0; round < kTensorRounds; ++round) {
    fragment<accumulator, kTileSide, kTileSide, kTileSide, float> sums;
    fill_fragment(sums, static_cast<float>(round + warp));
#pragma unroll 1
    for (int repeat = 0; repeat < kTensorRepeats; ++repeat) {
#pragma unroll
      for (int pair = 0; pair < kTiles * kTiles; ++pair) {
        mma_sync(sums, left[pair / kTiles], right[pair % kTiles], sums);
      }
    }
    store_matrix_sync(product, sums, kTileSide, mem_row_major);
    __syncwarp();
    for (int at = threadIdx.x % 32; at < kTileElements; at += 32) {
      // Adding 0 makes a zero of either sign the same.
      sum += weighted(mixed(__float_as_uint(__fadd_rn(product[at], 0))), at);
    }
    __syncwarp();
  }
  return sum;
}

// Each word is read by another warp than wrote it.
__device__ std::uint32_t shared_work(std::uint32_t flip, int words) {
  std::uint32_t sum = 0;
  for (int pass = 0; pass < kSharedPasses; ++pass) {
    for (int at = threadIdx.x; at < words; at += kThreads) {
      scratchpad[at] = shared_word(at, pass) ^ (pass + at == 0 ? flip : 0);
    }
    __syncthreads();
    for (int at = threadIdx.x ^ 32; at < words; at += kThreads) {
      sum += weighted(mixed(scratchpad[at]), at);
    }
    __syncthreads();
  }
  return sum;
}

template <SmWork kWork>
__global__ void __launch_bounds__(kThreads)
    test_sm(PlantedFaults planted, int words, BlockAnswer* answers) {
  const int sm = this_sm();
  const std::uint32_t flip = sm == planted.wrong && threadIdx.x == 0 ? 1 : 0;
  const std::uint64_t start = nanoseconds();
  __syncthreads();
  BlockAnswer& own = answers[blockIdx.x];
  atomicAdd(&own.answer, kWork == SmWork::kVector   ? vector_work(flip)
                         : kWork == SmWork::kTensor ? tensor_work(flip)
                                                    : shared_work(flip, words));
  __syncthreads();
  if (threadIdx.x != 0) return;
  const std::uint64_t taken = nanoseconds() - start;
  while (sm == planted.slow && nanoseconds() - start < 2 * taken) continue;
  own.sm = sm;
  own.nanoseconds = nanoseconds() - start;
}

constexpr int kSumThreads = 512;

// A change of any one word changes the sum, since each weight is odd. The end of the array comes
// first, for it was written last and is still in L2.
__global__ void __launch_bounds__(kSumThreads)
    add_up(const ulonglong2* array, std::uint64_t pairs, unsigned long long* sum) {
  unsigned long long own = 0;
#pragma unroll 4
  for (std::uint64_t pair = std::uint64_t{blockIdx.x} * kSumThreads + threadIdx.x; pair < pairs;
       pair += std::uint64_t{gridDim.x} * kSumThreads) {
    const ulonglong2 words = __ldcs(array + (pairs - 1 - pair));
    own += (words.x + 3 * words.y) * (2 * pair + 1);
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) own += __shfl_down_sync(~0U, own, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

}  // namespace

void launch_sm_work(SmWork work, PlantedFaults planted, int blocks, int shared_bytes,
                    BlockAnswer* answers) {
  const auto kernel = work == SmWork::kVector   ? test_sm<SmWork::kVector>
                      : work == SmWork::kTensor ? test_sm<SmWork::kTensor>
                                                : test_sm<SmWork::kShared>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  kernel<<<blocks, kThreads, shared_bytes>>>(planted, shared_bytes / 4, answers);
}

void launch_checksum(const void* array, std::uint64_t pairs, int sms, unsigned long long* sum) {
  add_up<<<2 * sms, kSumThreads>>>(static_cast<const ulonglong2*>(array), pairs, sum);
}

}  // namespace assay::cuda
