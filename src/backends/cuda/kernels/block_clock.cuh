#pragma once

#include "backends/cuda/kernels/block_clock.hpp"

namespace assay::cuda {

__device__ inline std::uint64_t nanoseconds() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now) : : "memory");
  return now;
}

__device__ inline int this_sm() {
  int sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  return sm;
}

// The clocks are read outside the two barriers, so no warp works outside the timed span and a rate
// cannot come out too high.
__device__ inline void start_clock(BlockClock* clocks) {
  if (threadIdx.x == 0) {
    clocks[blockIdx.x].start_ns = nanoseconds();
    clocks[blockIdx.x].start_cycle = clock64();
  }
  __syncthreads();
}

// Call it after storing the results, which waits for all the work that they depend on.
__device__ inline void stop_clock(BlockClock* clocks) {
  __syncthreads();
  if (threadIdx.x == 0) {
    clocks[blockIdx.x].end_cycle = clock64();
    clocks[blockIdx.x].end_ns = nanoseconds();
  }
}

}  // namespace assay::cuda
