#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/census.hpp"

namespace assay::cuda {
namespace {

// A block signs in on its SM after it starts and signs out before it ends, so the count is never
// too high. All its warps wait at the barrier: one that left would give its registers back.
// Expected SASS: kWords loads before the barrier and as many stores after it, and no spill.
template <int kWords>
__global__ void take_census(Census* census, int stay_ns) {
  std::uint32_t held[kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) held[i] = static_cast<volatile Census*>(census)->given[i];
  if (threadIdx.x == 0) {
    const unsigned sm = this_sm();
    int* present = census->present + sm % kCensusSms;
    atomicMax(&census->most, atomicAdd(present, 1) + 1);
    for (const std::uint64_t end = nanoseconds() + stay_ns; nanoseconds() < end;) {
    }
    // Using the old count makes the thread wait until the sign-out has taken place.
    atomicAdd(&census->finished, atomicSub(present, 1) > 0 ? 1 : 0);
  }
  __syncthreads();
  if (threadIdx.x != blockDim.x - 1) return;
#pragma unroll
  for (int i = 0; i < kWords; ++i) static_cast<volatile Census*>(census)->returned[i] = held[i];
}

template <int... kWords>
std::vector<CensusKernel> kernels_holding() {
  return {{take_census<kWords>, kWords}...};
}

}  // namespace

std::vector<CensusKernel> census_kernels() {
  return kernels_holding<1, 20, 28, 36, 44, 52, 60, 68, 84, 116, 156, 220>();
}

}  // namespace assay::cuda
