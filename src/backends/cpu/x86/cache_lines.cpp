#include "backends/cpu/cache_lines.hpp"

#include <cpuid.h>

namespace assay::cpu {
namespace {

constexpr Bytes kLine = 64;

// Under a hypervisor CPUID takes microseconds, so it is asked once.
bool has(unsigned feature) {
  static const unsigned features = [] {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx);
    return ebx;
  }();
  return (features & feature) != 0;
}

}  // namespace

// INVD, which drops lines unsaved, is privileged.
std::string line_instruction(CacheOp op) {
  if (op == CacheOp::kPrefetch) return "prefetcht1";
  if (op == CacheOp::kFlush) return has(bit_CLFLUSHOPT) ? "clflushopt" : "clflush";
  return op == CacheOp::kWriteBack && has(bit_CLWB) ? "clwb" : "";
}

void apply_to_lines(CacheOp op, const std::byte* first, Bytes size) {
  const std::byte* const end = first + size;
  // NOLINTNEXTLINE(bugprone-branch-clone): the checker does not read the assembly.
  if (op == CacheOp::kPrefetch) {
    for (; first < end; first += kLine) asm volatile("prefetcht1 (%0)" : : "r"(first) : "memory");
  } else if (op == CacheOp::kWriteBack) {
    for (; first < end; first += kLine) asm volatile("clwb (%0)" : : "r"(first) : "memory");
  } else if (has(bit_CLFLUSHOPT)) {
    for (; first < end; first += kLine) asm volatile("clflushopt (%0)" : : "r"(first) : "memory");
  } else {
    for (; first < end; first += kLine) asm volatile("clflush (%0)" : : "r"(first) : "memory");
  }
}

void await_loads() { asm volatile("lfence" : : : "memory"); }

void await_memory() { asm volatile("mfence; lfence" : : : "memory"); }

}  // namespace assay::cpu
