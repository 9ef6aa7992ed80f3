#include "backends/cpu/vector_math.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "device/number_format.hpp"
#include "device/random_data.hpp"

namespace assay::cpu {
namespace {

// The bits of one lane: its operands, and one chain's value before and after a loop.
struct Lane {
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

enum Seed : std::uint64_t { kSeedA, kSeedB, kSeedStart };

// Of either sign, with a magnitude from 0.5 to 1.
double random_significand(Seed seed, int index) {
  const double value = random_real(seed, index);
  return (value + std::copysign(1, value)) / 2;
}

template <typename Real>
double fused_steps(double start, double a) {
  auto x = static_cast<Real>(start);
  for (int step = 0; step < kVectorSteps; ++step) x = std::fma(x, static_cast<Real>(a), x);
  return x;
}

// A double holds the exact result of a narrow format's step, which is then rounded once.
double narrow_steps(const NumberFormat& format, double x, double a) {
  for (int step = 0; step < kVectorSteps; ++step) x = round_to(format, x + x * a);
  return x;
}

// With |a| from 2^-10 to 2^-9, each step moves even an FP16 value, and a loop scales it by at most
// e^8 either way, which leaves it normal.
Lane real_lane(const NumberFormat& format, int lane, int index) {
  const double a = round_to(format, random_significand(kSeedA, lane) / 512);
  const double start = round_to(format, random_significand(kSeedStart, index));
  const double end = format.bytes == 8   ? fused_steps<double>(start, a)
                     : format.bytes == 4 ? fused_steps<float>(start, a)
                                         : narrow_steps(format, start, a);
  return {.a = encode(format, a), .start = encode(format, start), .end = encode(format, end)};
}

// Either step has a period of 2^30 or more, since it multiplies an odd start by 5 modulo 8.
Lane integer_lane(bool fused, int lane, int index) {
  const auto a = static_cast<std::uint32_t>(random_word(kSeedA, lane) << 3 | (fused ? 4 : 5));
  const auto b = static_cast<std::uint32_t>(random_word(kSeedB, lane) | 1);
  const auto start = static_cast<std::uint32_t>(random_word(kSeedStart, index) | 1);
  std::uint32_t x = start;
  for (int step = 0; step < kVectorSteps; ++step) x = x * a + (fused ? x : b);
  return {.a = a, .b = b, .start = start, .end = x};
}

// x86 and Arm round a dot product differently. Multiples of 1/32 keep every sum exact in FP32.
Lane dot_product_lane(int lane, int index) {
  const auto operand = [](Seed seed, int at) {
    return std::rint(random_significand(seed, at) * 32) / 32;
  };
  const NumberFormat& bf16 = number_format("bf16");
  const NumberFormat& fp32 = number_format("fp32");
  double x = operand(kSeedStart, index);
  Lane bits = {.start = encode(fp32, x)};
  for (const int half : {0, 1}) {
    const double a = operand(kSeedA, 2 * lane + half);
    const double b = operand(kSeedB, 2 * lane + half);
    bits.a |= encode(bf16, a) << (16 * half);
    bits.b |= encode(bf16, b) << (16 * half);
    x += kVectorSteps * a * b;
  }
  bits.end = encode(fp32, x);
  return bits;
}

Lane make_lane(const VectorUnit& unit, const NumberFormat& format, int lane, int index) {
  if (format.dtype == "bf16") return dot_product_lane(lane, index);
  if (format.dtype == "int32") return integer_lane(unit.fused_integers, lane, index);
  return real_lane(format, lane, index);
}

MathWorkload make_workload(const VectorUnit& unit, const NumberFormat& format,
                           VectorKernel kernel) {
  static_assert(std::endian::native == std::endian::little);
  const int width = format.dtype == "bf16" ? 4 : format.bytes;
  const int lanes = unit.bytes / width;
  VectorOperands operands{};
  MathChecksum one_loop;
  auto* ends = reinterpret_cast<std::byte*>(one_loop.words.data());
  for (int chain = 0; chain < unit.chains; ++chain) {
    for (int lane = 0; lane < lanes; ++lane) {
      const Lane bits = make_lane(unit, format, lane, chain * lanes + lane);
      std::memcpy(&operands.a.at(lane * width), &bits.a, width);
      std::memcpy(&operands.b.at(lane * width), &bits.b, width);
      std::memcpy(&operands.chains.at(chain).at(lane * width), &bits.start, width);
      std::memcpy(ends + chain * sizeof(VectorSlot) + lane * width, &bits.end, width);
    }
  }
  const auto run = [=](std::int64_t loops, MathChecksum& checksum) {
    kernel(operands, loops, checksum);
  };
  const auto reference = [=](std::int64_t loops) {
    MathChecksum checksum = one_loop;
    for (std::uint32_t& word : checksum.words) word *= static_cast<std::uint32_t>(loops);
    return checksum;
  };
  return {.run = run, .reference = reference};
}

}  // namespace

MathLoop vector_loop(const VectorUnit& unit, const std::string& dtype, VectorKernel kernel,
                     bool supported) {
  const NumberFormat format = number_format(dtype);
  return {.kernel = {.dtype = dtype, .instruction = unit.instruction},
          .supported = supported,
          .operations = 2 * (unit.bytes / format.bytes) * unit.chains * kVectorSteps,
          .trips = kVectorTrips,
          .make_workload = [=] { return make_workload(unit, format, kernel); }};
}

}  // namespace assay::cpu
