#include "backends/cuda/kernels/memory_test.hpp"

namespace assay::cuda {
namespace {

constexpr int kThreads = 256;

__device__ std::uint64_t first_pair() { return std::uint64_t{blockIdx.x} * kThreads + threadIdx.x; }
__device__ std::uint64_t pair_stride() { return std::uint64_t{gridDim.x} * kThreads; }

__global__ void write_words(ulonglong2* array, std::uint64_t pairs, const WordPattern pattern) {
  for (std::uint64_t pair = first_pair(); pair < pairs; pair += pair_stride()) {
    array[pair] = make_ulonglong2(pattern.at(2 * pair), pattern.at(2 * pair + 1));
  }
}

// A thread reports once, so that an array that is all wrong takes no longer than a sound one.
__global__ void check_words(const ulonglong2* array, std::uint64_t pairs, const WordPattern pattern,
                            Tally* tally) {
  Tally own;
  for (std::uint64_t pair = first_pair(); pair < pairs; pair += pair_stride()) {
    const ulonglong2 words = __ldcg(array + pair);
    const std::uint64_t low = words.x ^ pattern.at(2 * pair);
    const std::uint64_t high = words.y ^ pattern.at(2 * pair + 1);
    if ((low | high) == 0) continue;
    if (own.words == 0) own.first = 2 * pair + (low == 0);
    own.words += (low != 0) + (high != 0);
    own.bits |= low | high;
  }
  if (own.words == 0) return;
  atomicAdd(&tally->words, own.words);
  atomicMin(&tally->first, own.first);
  atomicOr(&tally->bits, own.bits);
}

}  // namespace

void launch_write_words(void* array, std::uint64_t pairs, WordPattern pattern, int blocks) {
  write_words<<<blocks, kThreads>>>(static_cast<ulonglong2*>(array), pairs, pattern);
}

void launch_check_words(const void* array, std::uint64_t pairs, WordPattern pattern, int blocks,
                        Tally* tally) {
  check_words<<<blocks, kThreads>>>(static_cast<const ulonglong2*>(array), pairs, pattern, tally);
}

}  // namespace assay::cuda
