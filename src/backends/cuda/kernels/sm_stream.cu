#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/sm_stream.hpp"
#include "backends/cuda/kernels/vector_access.cuh"

namespace assay::cuda {
namespace {

constexpr int kSharedVectors = kSharedChunks * kChunkVectors;

__device__ const Vector* own_slice(const SmStreamJob& job) {
  return job.slices + std::uint64_t{blockIdx.x} * job.chunks * kChunkVectors;
}

template <Vector (*kLoad)(const Vector*), bool kInStep = false>
__device__ void read_chunks(const Vector* slice, const SmStreamJob& job) {
  const int size = job.chunks * kChunkVectors;
  const int stride = kSmThreads / 32 % job.chunks * kChunkVectors;
  int at = threadIdx.x / 32 % job.chunks * kChunkVectors + threadIdx.x % 32;
  std::uint32_t sum = 0;
  start_clock(job.clocks);
#pragma unroll 1
  for (int loop = 0; loop < job.loops; ++loop) {
#pragma unroll
    for (int i = 0; i < kAccessesPerLoop; ++i) sum += sum_of(kLoad(slice + at + i * 32));
    if (kInStep) __syncthreads();
    at += stride;
    if (at >= size) at -= size;
  }
  atomicAdd(job.checksum, sum);
  stop_clock(job.clocks);
}

// Expected SASS: kAccessesPerLoop LDG.E.128 in a loop.
__global__ void __launch_bounds__(kSmThreads, 1) l1_read(const SmStreamJob job) {
  read_chunks<load_through_l1>(own_slice(job), job);
}

// In a slice that L1 cannot hold, warps that miss are caught up by the others, which then hit the
// lines just fetched. A barrier keeps them apart, for 0.7% of L1's rate.
// Expected SASS: kAccessesPerLoop LDG.E.128 and a BAR in a loop.
__global__ void __launch_bounds__(kSmThreads, 1) l1_sweep(const SmStreamJob job) {
  read_chunks<load_through_l1, true>(own_slice(job), job);
}

// Expected SASS: kAccessesPerLoop LDS.128 in a loop.
__global__ void __launch_bounds__(kSmThreads, 1) shared_read(const SmStreamJob job) {
  __shared__ Vector copy[kSharedVectors];
#pragma unroll
  for (int i = 0; i < kSharedVectors; i += kSmThreads) {
    copy[i + threadIdx.x] = own_slice(job)[i + threadIdx.x];
  }
  read_chunks<load_shared>(copy, job);
}

// Expected SASS: kAccessesPerLoop STS.128 in a loop.
__global__ void __launch_bounds__(kSmThreads, 1) shared_write(const SmStreamJob job) {
  __shared__ Vector slots[kSharedVectors];
  const auto slot = [](int store) {
    return slots + (store * kSmThreads + threadIdx.x) % kSharedVectors;
  };
  Vector value = random_floats(kSeedWritten, threadIdx.x);
  start_clock(job.clocks);
#pragma unroll 1
  for (int loop = 0; loop < job.loops; ++loop) {
#pragma unroll
    for (int i = 0; i < kAccessesPerLoop; ++i) {
      for (std::uint32_t& word : value.words) word += kWriteStep;
      store_shared(slot(i), value);
    }
  }
  atomicAdd(job.checksum, sum_of(load_shared(slot(kAccessesPerLoop - 1))));
  stop_clock(job.clocks);
}

}  // namespace

void launch_l1_read(int blocks, const SmStreamJob& job) {
  const auto kernel = job.chunks > kSharedChunks ? l1_sweep : l1_read;
  cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                       cudaSharedmemCarveoutMaxL1);
  kernel<<<blocks, kSmThreads>>>(job);
}

void launch_shared_read(int blocks, const SmStreamJob& job) {
  shared_read<<<blocks, kSmThreads>>>(job);
}

void launch_shared_write(int blocks, const SmStreamJob& job) {
  shared_write<<<blocks, kSmThreads>>>(job);
}

}  // namespace assay::cuda
