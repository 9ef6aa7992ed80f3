// What the streaming kernels read and must write, as functions that host and device share.
#pragma once

#include <cstdint>

#include "device/random_data.hpp"
#include "device/stream_op.hpp"

namespace assay::cuda {

// What one thread moves with one instruction.
struct alignas(16) Vector {
  std::uint32_t words[4];
};

constexpr bool differ(Vector a, Vector b) {
  bool same = true;
  for (int i = 0; i < 4; ++i) same &= a.words[i] == b.words[i];
  return !same;
}

constexpr std::uint32_t sum_of(const Vector& vector) {
  return vector.words[0] + vector.words[1] + vector.words[2] + vector.words[3];
}

// Four FP32 numbers of either sign between 0.5 and 2, cheap enough to make inside a timed kernel.
constexpr Vector random_floats(std::uint64_t seed, std::uint64_t index) {
  const std::uint64_t word = random_word(seed, index);
  const auto low = static_cast<std::uint32_t>(word);
  const auto high = static_cast<std::uint32_t>(word >> 32);
  Vector vector{{low, high, low * 0x85ebca6bU, high * 0xc2b2ae35U}};
  for (std::uint32_t& bits : vector.words) bits = (bits & 0x80ffffffU) | 0x3f000000U;
  return vector;
}

constexpr std::uint32_t mark_at(std::uint64_t index) {
  return static_cast<std::uint32_t>(random_word(3, index)) | 1;
}

// Random words that sum to zero, except in every `period`th vector, where they sum to its mark. A
// reading kernel reports only sums that are not zero, so its checksum covers every word and yet
// adds next to no traffic.
constexpr Vector marked_vector(std::uint64_t index, std::uint32_t period) {
  Vector vector = random_floats(4, index);
  vector.words[3] += (index % period == 0 ? mark_at(index) : 0) - sum_of(vector);
  return vector;
}

constexpr std::uint64_t kSeedA = 0;
constexpr std::uint64_t kSeedB = 1;
constexpr std::uint64_t kSeedWritten = 2;

// A power of two, so that a fused and an unfused triad round alike.
constexpr float kTriadScale = -0.5F;

// a + scale * b
constexpr Vector scaled_sum(Vector a, float scale, const Vector& b) {
  for (int i = 0; i < 4; ++i) {
    const float sum =
        __builtin_bit_cast(float, a.words[i]) + scale * __builtin_bit_cast(float, b.words[i]);
    a.words[i] = __builtin_bit_cast(std::uint32_t, sum);
  }
  return a;
}

// What any operation but a read must leave at `index`.
constexpr Vector expected_output(StreamOp op, std::uint64_t index) {
  if (op == StreamOp::kWrite) return random_floats(kSeedWritten, index);
  if (op == StreamOp::kCopy) return random_floats(kSeedA, index);
  return scaled_sum(random_floats(kSeedA, index), op == StreamOp::kAdd ? 1 : kTriadScale,
                    random_floats(kSeedB, index));
}

// Untimed kernels. Counts are in vectors.
void launch_fill_floats(Vector* array, std::uint64_t count, std::uint64_t seed);
void launch_fill_marked(Vector* array, std::uint64_t count, std::uint32_t period);

// Lowers `*first_wrong` to the first index at which `array` is not `expected_output`.
void launch_find_wrong(StreamOp op, const Vector* array, std::uint64_t count,
                       unsigned long long* first_wrong);

}  // namespace assay::cuda
