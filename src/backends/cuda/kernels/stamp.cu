#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/stamp.hpp"

namespace assay::cuda {
namespace {

__global__ void stamp(Stamp* stamps) {
  const std::uint32_t sm = this_sm();
  stamps[blockIdx.x] = {static_cast<std::uint64_t>(clock64()), nanoseconds(), sm};
}

}  // namespace

void launch_stamp(int blocks, Stamp* stamps) { stamp<<<blocks, 1>>>(stamps); }

}  // namespace assay::cuda
