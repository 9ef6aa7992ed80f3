// Vector addition through shared memory: by the copy engine from sm_90 on, and before that by
// 16-byte copies, which are asynchronous from sm_80 on.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "backends/cuda/kernels/stream_data.hpp"

namespace assay::cuda {

constexpr int kMostStages = 8;

struct AddJob {
  const Vector* a;
  const Vector* b;
  Vector* out;
  std::uint64_t vectors;  // Whole ones,
  int tail;               // and the elements after them.
  int tile;               // In vectors.
  std::uint32_t tiles;
  std::uint32_t slice;  // In tiles.
  int depth;
  std::uint32_t* claimed;  // Slices beyond each block's first, from 0; null if there are none.
};

// Whether the copy engine and clusters are there to use.
bool bulk_add_built();

// False if a block of the addition cannot have so much shared memory.
bool allow_add_scratchpad(int bytes);

// Gives the launch's own error, and leaves none behind.
cudaError_t launch_tiled_add(const AddJob& job, unsigned blocks, int cluster);

// Fills so much shared memory with `random_floats(0, i)`, and adds its words to `*sum`. False if
// the launch is refused.
bool launch_fill_scratchpad(int bytes, std::uint32_t* sum);

// One copy into shared memory as the addition makes it, and from there to `out` byte by byte.
void launch_trial_copy(const char* from, int length, char* out);

}  // namespace assay::cuda
