// The grid of an untimed kernel that gives each item a thread of its own.
#pragma once

#include <cstdint>

namespace assay::cuda::flat_grid {

constexpr int kThreads = 256;

constexpr unsigned blocks_for(std::uint64_t threads) { return (threads + kThreads - 1) / kThreads; }

__device__ inline std::uint64_t thread_index() {
  return std::uint64_t{blockIdx.x} * kThreads + threadIdx.x;
}

}  // namespace assay::cuda::flat_grid
