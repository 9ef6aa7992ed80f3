// Untimed kernels that write and check every word of an array. `pairs` counts 16 bytes each.
#pragma once

#include <cstdint>

#include "device/word_pattern.hpp"

namespace assay::cuda {

struct Tally {
  unsigned long long words = 0;
  unsigned long long first = ~0ULL;  // The index of a word.
  unsigned long long bits = 0;
};

void launch_write_words(void* array, std::uint64_t pairs, WordPattern pattern, int blocks);

// Adds the words that differ to `*tally`.
void launch_check_words(const void* array, std::uint64_t pairs, WordPattern pattern, int blocks,
                        Tally* tally);

}  // namespace assay::cuda
