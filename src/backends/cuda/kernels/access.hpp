#pragma once

#include <cstdint>

namespace assay::cuda {

// The reads of one block. A task's count, and a column's rows, are multiples of it.
constexpr int kReadTile = 2048;

// Warps add their sums to this many counters, so that no one of them holds the reads back.
constexpr int kChecksumWords = 1 << 15;

struct ReadJob {
  const char* first;
  int count_bits;   // A pass is 2^count_bits reads,
  int column_bits;  // in 2^column_bits columns.
  int stride;
  int passes;
  std::uint32_t* checksums;
};

// `width` is 1, 2, 4, 8 or 16.
void launch_strided_reads(int width, const ReadJob& job);
void launch_gather(const ReadJob& job);

constexpr int kAtomicThreads = 256;

constexpr int kOwnCounters = 16;

struct AtomicJob {
  void* counters;
  std::uint32_t mask;  // Of a counter's index: 0 sends every add to the first.
  int adds;            // A multiple of 8.
  bool real;           // FP32, not INT32.
};

// Each thread makes its adds to random counters.
void launch_random_adds(int blocks, const AtomicJob& job);

// Each thread makes its adds to each of kOwnCounters counters, which are spread over them all.
void launch_private_adds(const AtomicJob& job);

}  // namespace assay::cuda
