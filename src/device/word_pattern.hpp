// What a memory test writes, as a function that host and device share.
#pragma once

#include <cstdint>

#include "device/random_data.hpp"

namespace assay {

struct WordPattern {
  std::uint64_t fixed = 0;
  std::uint64_t seed = 0;  // Unless it is 0, no two words are alike, so a wrong address shows.

  constexpr std::uint64_t at(std::uint64_t index) const {
    return seed == 0 ? fixed : fixed ^ random_word(seed, index);
  }

  constexpr WordPattern inverse() const { return {~fixed, seed}; }
};

}  // namespace assay
