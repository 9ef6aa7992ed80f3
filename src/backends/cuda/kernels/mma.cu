#include "backends/cuda/kernels/block_clock.cuh"
#include "backends/cuda/kernels/built_for.cuh"
#include "backends/cuda/kernels/mma.cuh"

namespace assay::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kChains = 4;  // Independent instructions, side by side in the tile.
constexpr int kSteps = 2;   // Different operands in turn, so that the multipliers' inputs change.
constexpr int kRepeats = 32;

// Expected SASS: kRepeats * kSteps * kChains of HMMA, IMMA, QMMA or DMMA in a loop.
template <TensorType kType>
__global__ void __launch_bounds__(kThreads, 1) mma_math(const TensorJob job) {
  constexpr int kHalves = widest(kType, kArch).halves;
  constexpr int kRuns = widest(kType, kArch).runs;
  if constexpr (kHalves > 0) {
    constexpr int kRowWords = kSteps * kRuns * 4;
    Word<kType> a[kSteps * kRuns * kHalves];
    Word<kType> b[kChains][kSteps * kRuns];
    load_operand(a, kHalves, job.a);
    for (int chain = 0; chain < kChains; ++chain) {
      load_operand(b[chain], 1, static_cast<const Word<kType>*>(job.b) + chain * 8 * kRowWords);
    }
    Accumulator<kType> sums[kChains * kHalves * 2] = {};
    const Accumulator<kType> zero = job.zero;
    std::uint32_t total = 0;
    start_clock(job.clocks);
#pragma unroll 1
    for (int loop = 0; loop < job.loops; ++loop) {
      for (auto& sum : sums) sum *= zero;
#pragma unroll
      for (int i = 0; i < kRepeats * kSteps; ++i) {
        for (int chain = 0; chain < kChains; ++chain) {
          mma<kType>(sums + chain * kHalves * 2, a + i % kSteps * kRuns * kHalves,
                     b[chain] + i % kSteps * kRuns);
        }
      }
      total += tally(sums[0]);
    }
    const int thread = blockIdx.x * kThreads + threadIdx.x;
    job.tallies[thread] = tally(sums[0]);
    job.totals[thread] = total;
    stop_clock(job.clocks);
    store_tile(sums, kHalves,
               static_cast<Accumulator<kType>*>(job.c) + thread / 32 * kHalves * 8 * kChains * 8);
  }
}

auto* kernel_for(TensorType type) {
  constexpr void (*kKernels[])(TensorJob) = {
      mma_math<TensorType::kFp64>, mma_math<TensorType::kTf32>, mma_math<TensorType::kFp16>,
      mma_math<TensorType::kBf16>, mma_math<TensorType::kFp8>,  mma_math<TensorType::kInt8>};
  return kKernels[static_cast<int>(type)];
}

}  // namespace

std::optional<TensorShape> mma_shape(TensorType type) {
  const int arch = built_for(kernel_for(type));
  const Instruction instruction = widest(type, arch);
  if (arch == 0 || instruction.halves == 0) return std::nullopt;
  const int word_bytes = type == TensorType::kFp64 ? 8 : 4;
  return TensorShape{
      kThreads, 32, instruction.halves * 8, kChains * 8, kSteps * instruction.runs * 4 * word_bytes,
      kRepeats};
}

void launch_mma(TensorType type, int blocks, const TensorJob& job) {
  kernel_for(type)<<<blocks, kThreads>>>(job);
}

}  // namespace assay::cuda
