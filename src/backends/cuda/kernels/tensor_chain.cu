#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/mma.cuh"
#include "backends/cuda/kernels/tensor_chain.hpp"
#include "backends/cuda/kernels/wgmma.cuh"

namespace assay::cuda {
namespace {

// Expected SASS: kLength of HMMA, IMMA or DMMA in a loop, all on the same accumulators.
template <TensorType kType, int kLength>
__global__ void mma_chain(const TensorJob job) {
  constexpr int kHalves = widest(kType, kArch).halves;
  constexpr int kRuns = widest(kType, kArch).runs;
  if constexpr (kHalves > 0) {
    Word<kType> a[kMmaSteps * kRuns * kHalves];
    Word<kType> b[kMmaSteps * kRuns];
    load_operand(a, kHalves, job.a);
    load_operand(b, 1, job.b);
    Accumulator<kType> sums[kHalves * 2] = {};
    const Accumulator<kType> zero = job.zero;
    std::uint32_t total = 0;
    start_clock(job.clocks);
#pragma unroll 1
    for (int loop = 0; loop < job.loops; ++loop) {
      for (auto& sum : sums) sum *= zero;
#pragma unroll
      for (int i = 0; i < kLength; ++i) {
        mma<kType>(sums, a + i % kMmaSteps * kRuns * kHalves, b + i % kMmaSteps * kRuns);
      }
      total += tally(sums[0]);
    }
    finish(job, sums, kHalves, total);
  }
}

// Expected SASS: kLength of HGMMA, QGMMA or IGMMA in a loop, all on the same accumulators.
template <TensorType kType, int kLength>
__global__ void __launch_bounds__(128, 1) wgmma_chain(const TensorJob job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  multiply_tiles<kType, kLength>(job);
#endif
}

}  // namespace

TensorShape mma_chain_shape(const TensorShape& full, int length) {
  return {32, 32, full.rows, 8, full.row_bytes, length / kMmaSteps};
}

TensorShape wgmma_chain_shape(const TensorShape& /*full*/, int length) {
  return {128, 128, kRows, kColumns, kRowBytes, length / kWgmmaSteps};
}

template <int kLength>
void launch_mma_chain(TensorType type, int blocks, const TensorJob& job) {
  auto* kernel = type == TensorType::kFp64   ? mma_chain<TensorType::kFp64, kLength>
                 : type == TensorType::kTf32 ? mma_chain<TensorType::kTf32, kLength>
                 : type == TensorType::kFp16 ? mma_chain<TensorType::kFp16, kLength>
                                             : mma_chain<TensorType::kInt8, kLength>;
  kernel<<<blocks, 32>>>(job);
}

template <int kLength>
void launch_wgmma_chain(TensorType type, int blocks, const TensorJob& job) {
  auto* kernel = type == TensorType::kFp16  ? wgmma_chain<TensorType::kFp16, kLength>
                 : type == TensorType::kFp8 ? wgmma_chain<TensorType::kFp8, kLength>
                                            : wgmma_chain<TensorType::kInt8, kLength>;
  kernel<<<blocks, 128>>>(job);
}

template void launch_mma_chain<kShortTensorChain>(TensorType, int, const TensorJob&);
template void launch_mma_chain<kLongTensorChain>(TensorType, int, const TensorJob&);
template void launch_wgmma_chain<kShortTensorChain>(TensorType, int, const TensorJob&);
template void launch_wgmma_chain<kLongTensorChain>(TensorType, int, const TensorJob&);

}  // namespace assay::cuda
