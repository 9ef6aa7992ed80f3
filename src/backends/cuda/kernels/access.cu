#include "backends/cuda/kernels/access.hpp"
#include "device/access_order.hpp"

namespace assay::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kReadsPerThread = kReadTile / kThreads;

template <class Word>
__device__ std::uint32_t total(Word word) {
  return word;
}
__device__ std::uint32_t total(uint2 words) { return words.x + words.y; }
__device__ std::uint32_t total(uint4 words) { return words.x + words.y + words.z + words.w; }

// Each warp reports to a sector of its own.
__device__ void report(std::uint32_t sum, std::uint32_t* checksums) {
#pragma unroll
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  const unsigned warp = (blockIdx.x * kThreads + threadIdx.x) / 32;
  if (threadIdx.x % 32 == 0) atomicAdd(checksums + warp * 8 % kChecksumWords, sum);
}

// Neighbouring threads make neighbouring reads, past L1. The grid is a pass a row.
// Expected SASS: kReadsPerThread LDG.E.STRONG.GPU of the word's width.
template <class Word>
__global__ void __launch_bounds__(kThreads) strided_reads(const ReadJob job) {
  const std::uint64_t index = std::uint64_t{blockIdx.x} * kReadTile + threadIdx.x;
  const int row_bits = job.count_bits - job.column_bits;
  const std::uint64_t column = index >> row_bits;
  const char* address =
      job.first + (index - (column << row_bits)) * job.stride + column * kLongestLine;
  Word words[kReadsPerThread];
#pragma unroll
  for (Word& word : words) {
    word = __ldcg(reinterpret_cast<const Word*>(address));
    address += kThreads * job.stride;
  }
  std::uint32_t sum = 0;
#pragma unroll
  for (const Word& word : words) sum += total(word);
  report(sum, job.checksums);
}

// Expected SASS: kReadsPerThread LDG.E.STRONG.GPU.
__global__ void __launch_bounds__(kThreads) gather(const ReadJob job) {
  const std::uint32_t index = blockIdx.x * kReadTile + threadIdx.x;
  std::uint32_t sum = 0;
#pragma unroll
  for (int i = 0; i < kReadsPerThread; ++i) {
    const std::uint32_t line = shuffled(index + i * kThreads, job.count_bits);
    sum += __ldcg(reinterpret_cast<const std::uint32_t*>(job.first + gathered_byte(line)));
  }
  report(sum, job.checksums);
}

// The mask is an argument so that the compiler cannot see that a warp shares one counter. If it
// could, it would sum the warp's adds and send one.
// Expected SASS: 8 RED.E.ADD in the loop.
template <class Number>
__global__ void __launch_bounds__(kAtomicThreads) random_adds(const AtomicJob job) {
  AtomicWalk walk(blockIdx.x * kAtomicThreads + threadIdx.x);
  const auto addend = static_cast<Number>(walk.addend());
  auto* const counters = static_cast<Number*>(job.counters);
#pragma unroll 1
  for (int done = 0; done < job.adds; done += 8) {
#pragma unroll
    for (int i = 0; i < 8; ++i) atomicAdd(counters + walk.next_counter(job.mask), addend);
  }
}

// The grid is an add a row. A thread that added to one counter again and again would queue behind
// itself in L2, and reach 60% of this rate.
// Expected SASS: kOwnCounters RED.E.ADD.
template <class Number>
__global__ void __launch_bounds__(kAtomicThreads) private_adds(const AtomicJob job) {
  const std::uint32_t thread = blockIdx.x * kAtomicThreads + threadIdx.x;
  const auto addend = static_cast<Number>(AtomicWalk(thread).addend());
  auto* const first = static_cast<Number*>(job.counters) + thread;
#pragma unroll
  for (int i = 0; i < kOwnCounters; ++i) atomicAdd(first + i * gridDim.x * kAtomicThreads, addend);
}

void launch(void (*kernel)(ReadJob), const ReadJob& job) {
  kernel<<<dim3((std::uint64_t{1} << job.count_bits) / kReadTile, job.passes), kThreads>>>(job);
}

}  // namespace

void launch_strided_reads(int width, const ReadJob& job) {
  launch(width == 1   ? strided_reads<unsigned char>
         : width == 2 ? strided_reads<unsigned short>
         : width == 4 ? strided_reads<unsigned>
         : width == 8 ? strided_reads<uint2>
                      : strided_reads<uint4>,
         job);
}

void launch_gather(const ReadJob& job) { launch(gather, job); }

void launch_random_adds(int blocks, const AtomicJob& job) {
  (job.real ? random_adds<float> : random_adds<int>)<<<blocks, kAtomicThreads>>>(job);
}

void launch_private_adds(const AtomicJob& job) {
  const dim3 grid((job.mask + 1) / (kAtomicThreads * kOwnCounters), job.adds);
  (job.real ? private_adds<float> : private_adds<int>)<<<grid, kAtomicThreads>>>(job);
}

}  // namespace assay::cuda
