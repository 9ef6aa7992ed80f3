// The timed loops of LoadSweeps, for the widest vectors that the CPU has.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/stream_kernels.hpp"

namespace assay::cpu {

// An iterated array is a whole number of these.
constexpr Bytes kIterateGranule = 12_KiB;

constexpr Bytes kChainLine = 64;
constexpr int kMostChains = 32;

// Whether a multiply-add rounds once.
bool fuses_multiply_adds();

// out = x after `steps` of x = x * x + addend.
void iterate_reals(const std::byte* x, std::byte* out, Bytes size, int steps, float addend,
                   StreamMethod method);

// Visits `first` to `last`, in shuffled order, of the 2^bits lines of each array.
struct LineVisits {
  const std::byte* x = nullptr;
  std::byte* y = nullptr;
  int bits = 0;
  std::uint32_t first = 0;
  std::uint32_t last = 0;
  std::uint32_t zero = 0;  // The compiler does not know that it is.
};

// y = scale * x + y. A visit's address waits for the data of the one `chains` before it.
void axpy_in_chains(const LineVisits& visits, float scale, int chains);

}  // namespace assay::cpu
