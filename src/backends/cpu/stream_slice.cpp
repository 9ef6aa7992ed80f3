#include "backends/cpu/stream_slice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "device/random_data.hpp"
#include "result/errors.hpp"

namespace assay::cpu {
namespace {

constexpr Bytes kWord = sizeof(std::uint64_t);
constexpr std::int64_t kMostLanes = 8;

// A prime number of words, so that every lane and every place in a page has its turn.
constexpr std::int64_t kSpoilEvery = 4099;

// A load waits for an earlier store whose address has the same low 12 bits. Starting the inputs a
// little ahead of the output puts the nearest such store almost 4 KiB back.
struct Input {
  std::uint64_t seed;
  Bytes skew;
};
constexpr Input kA = {.seed = 1, .skew = 128};
constexpr Input kB = {.seed = 2, .skew = 256};

std::uint64_t input_word(const Input& input, std::int64_t index) {
  return std::bit_cast<std::uint64_t>(random_real(input.seed, index));
}

// Gives false if the buffer was large enough already, and so has kept its contents.
bool grow(Buffer& buffer, Bytes size) {
  if (size <= buffer.size()) return false;
  buffer = Buffer();
  buffer = Buffer(size);
  return true;
}

const std::uint64_t* random_array(Buffer& buffer, const Input& input, Bytes size) {
  const bool fresh = grow(buffer, size + input.skew);
  auto* words = reinterpret_cast<std::uint64_t*>(buffer.data() + input.skew);
  if (!fresh) return words;
  for (std::int64_t index = 0; index < size / kWord; ++index) {
    words[index] = input_word(input, index);
  }
  return words;
}

std::uint64_t checksum_of_one_pass(std::int64_t first, std::int64_t words, int lanes) {
  std::array<std::uint64_t, kMostLanes> folded{};
  for (std::int64_t index = first; index < first + words; ++index) {
    folded[index & (lanes - 1)] ^= input_word(kA, index);
  }
  return std::accumulate(folded.begin(), folded.end(), std::uint64_t{0});
}

}  // namespace

Bytes StreamSlice::held() const { return a_.size() + b_.size() + c_.size(); }

Bytes StreamSlice::held_for(StreamOp op, Bytes array) const {
  return std::max(a_.size(), reads_a(op) ? array : 0) +
         std::max(b_.size(), reads_b(op) ? array : 0) +
         std::max(c_.size(), writes_c(op) ? array : 0);
}

void StreamSlice::prepare(StreamOp op, Bytes array, Bytes part) {
  op_ = op;
  arrays_ = {.words = array / kWord, .seed = arrays_.seed + 1};
  parts_.clear();
  for (Bytes from = 0; from < array; from += part) {
    parts_.push_back({from / kWord, std::min(part, array - from) / kWord});
  }
  if (reads_a(op)) arrays_.a = random_array(a_, kA, array);
  if (reads_b(op)) arrays_.b = random_array(b_, kB, array);
  if (writes_c(op)) {
    if (grow(c_, array)) std::fill_n(c_.data(), array, std::byte{0});
    arrays_.c = reinterpret_cast<std::uint64_t*>(c_.data());
  }
}

void StreamSlice::spoil_output() {
  if (!writes_c(op_)) return;
  for (std::int64_t index = 0; index < arrays_.words; index += kSpoilEvery) {
    arrays_.c[index] = ~std::uint64_t{0};
  }
}

void StreamSlice::run(StreamKernel kernel, std::int64_t passes, Bytes from) {
  Part& part = parts_.at(from / kWord / parts_.front().words);
  const auto within = [&](auto* array) { return array == nullptr ? array : array + part.first; };
  part.checksum += kernel(
      {within(arrays_.a), within(arrays_.b), within(arrays_.c), part.words, arrays_.seed}, passes);
  part.all_passes += passes;
  part.last_passes = passes;
}

std::uint64_t StreamSlice::expected_output(const Part& part, std::int64_t index, int lanes) const {
  if (op_ == StreamOp::kWrite) {
    return random_word(arrays_.seed, index & (lanes - 1)) + part.last_passes;
  }
  if (op_ == StreamOp::kCopy) return arrays_.a[index];
  const double scale = op_ == StreamOp::kTriad ? kTriadScale : 1;
  return std::bit_cast<std::uint64_t>(std::bit_cast<double>(arrays_.a[index]) +
                                      scale * std::bit_cast<double>(arrays_.b[index]));
}

void StreamSlice::verify() const {
  for (const Part& part : parts_) verify(part);
}

void StreamSlice::verify(const Part& part) const {
  const int lanes = words_per_vector();
  if (part.all_passes != parts_.front().all_passes) {
    throw WrongAnswer(fmt::format("the part at byte {} missed a pass", part.first * kWord));
  }
  if (op_ == StreamOp::kRead) {
    const std::uint64_t once = checksum_of_one_pass(part.first, part.words, lanes);
    if (part.checksum == once * part.all_passes) return;
    throw WrongAnswer("the read kernel's checksum differs from its reference");
  }
  for (std::int64_t index = part.first; index < part.first + part.words; ++index) {
    if (arrays_.c[index] == expected_output(part, index, lanes)) continue;
    throw WrongAnswer(
        fmt::format("the {} kernel's output is wrong at byte {}", name_of(op_), index * kWord));
  }
}

}  // namespace assay::cpu
