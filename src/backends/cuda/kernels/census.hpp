#pragma once

#include <cstdint>
#include <vector>

namespace assay::cuda {

constexpr int kCensusSms = 1024;
constexpr int kCensusWords = 256;

// It starts as zeros, but for `given`.
struct Census {
  int present[kCensusSms];
  int most;      // On any one SM.
  int finished;  // Blocks.
  std::uint32_t given[kCensusWords];
  std::uint32_t returned[kCensusWords];
};

struct CensusKernel {
  void (*function)(Census* census, int stay_ns);
  int words;  // How many it holds in registers while it stays.
};

std::vector<CensusKernel> census_kernels();

}  // namespace assay::cuda
