// What the vector loops of every instruction set share: their operands and their reference.
//
// A loop loads its chains, takes kVectorSteps steps on each, and adds them to the checksum. A step
// is x += x * a, so the multiplier sees new bits each time, as it does on real data. BF16 has only
// a dot product into FP32, so its step is x += a0 * b0 + a1 * b1. A unit with no integer
// multiply-add takes x = x * a + b, in two instructions.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "backends/cpu/math_loop.hpp"

namespace assay::cpu {

// Starting afresh costs some tens of cycles, which must be lost in a loop's length.
constexpr int kVectorSteps = 4096;
constexpr int kStepsPerTrip = 4;
constexpr int kVectorTrips = kVectorSteps / kStepsPerTrip;

// Every vector has a slot of 64 bytes, here and in the checksum, and fills the start of it.
using VectorSlot = std::array<std::byte, 64>;

struct alignas(64) VectorOperands {
  VectorSlot a;
  VectorSlot b;
  std::array<VectorSlot, 24> chains;
};

using VectorKernel = void (*)(const VectorOperands& operands, std::int64_t loops,
                              MathChecksum& checksum);

struct VectorUnit {
  std::string instruction;
  int bytes = 0;
  int chains = 0;
  bool fused_integers = false;
};

MathLoop vector_loop(const VectorUnit& unit, const std::string& dtype, VectorKernel kernel,
                     bool supported);

}  // namespace assay::cpu
