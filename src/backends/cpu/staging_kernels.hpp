// The timed loops of the cache and tuning probes, for the widest vectors that the CPU has.
#pragma once

#include <cstddef>
#include <cstdint>

#include "result/bytes.hpp"

namespace assay::cpu {

// Reads `size` bytes as vectors of `width`-byte elements, and waits after every `copy` bytes. Gives
// the elements' sum, wrapped to their width. Both sizes are multiples of kCacheGranule.
using CopyReader = std::uint64_t (*)(const std::byte* first, Bytes size, Bytes copy);
CopyReader copy_reader(int width);

constexpr Bytes kOverlapTile = 16_KiB;

// Copies each tile to the stack and takes its words through `rounds` multiply-adds, and gives the
// sum of the results. `size` is a multiple of kOverlapTile.
std::uint32_t churn_tiles(const std::byte* first, Bytes size, int rounds, bool prefetch);

// A tile on its way into a stage, or out of one.
struct StagedTile {
  const float* a = nullptr;
  const float* b = nullptr;
  float* out = nullptr;
  float* staged_a = nullptr;
  float* staged_b = nullptr;
  std::int64_t elements = 0;
};

// Copies `arriving` into its stage while it adds `leaving` from its own. Either may be empty.
void stage_and_add(const StagedTile& arriving, const StagedTile& leaving);

}  // namespace assay::cpu
