#pragma once

#include <cstdint>
#include <string>

#include "device/stream_op.hpp"
#include "result/bytes.hpp"

namespace assay::cpu {

// An array is a whole number of these.
constexpr Bytes kStreamGranule = 1_KiB;

// A power of two, so that triad's result is the same with and without a fused multiply-add.
constexpr double kTriadScale = 0.5;

// Streaming stores bypass the caches, and do not read a line before they overwrite it.
enum class Stores { kOrdinary, kStreaming };

// Interleaving goes through several parts of the arrays at once, and prefetches in each. It keeps
// more misses in flight, which helps a few cores, but it opens more DRAM rows, which hinders many.
enum class Order { kSequential, kInterleaved };

constexpr int interleaved_parts(bool two_inputs) { return two_inputs ? 4 : 8; }

// How far ahead each part is prefetched.
constexpr Bytes kAheadInterleaved = 512;

// The length of each part, or 0 if the array is too short; what they leave is taken in order. Each
// starts a little further into a page than the last. Otherwise they would compete for one cache
// set, and a load would wait for the store before it, whose address has the same last 12 bits.
constexpr Bytes interleaved_part(Bytes size, int parts) {
  constexpr Bytes kPage = 4_KiB;
  const Bytes pages = size / parts / kPage;
  return pages > 0 ? pages * kPage - kPage / parts : 0;
}

struct StreamMethod {
  Stores stores = Stores::kOrdinary;
  Order order = Order::kSequential;
};

constexpr bool reads_a(StreamOp op) { return op != StreamOp::kWrite; }
constexpr bool reads_b(StreamOp op) { return arrays_of(op) == 3; }
constexpr bool writes_c(StreamOp op) { return op != StreamOp::kRead; }

// One thread's arrays, of the bits of doubles. Those that the operation does not use are null.
struct StreamArrays {
  const std::uint64_t* a = nullptr;
  const std::uint64_t* b = nullptr;
  std::uint64_t* c = nullptr;
  std::int64_t words = 0;
  std::uint64_t seed = 0;
};

// Goes over the arrays `passes` times.
// read: XORs each lane's words together, and returns the sum of that over lanes and passes.
// write: stores `random_word(seed, lane) + pass`, counting passes from 1.
using StreamKernel = std::uint64_t (*)(const StreamArrays& arrays, std::int64_t passes);

// These are for the widest vectors that the CPU has.
StreamKernel stream_kernel(StreamOp op, StreamMethod method);
int words_per_vector();
std::string simd_name();

}  // namespace assay::cpu
