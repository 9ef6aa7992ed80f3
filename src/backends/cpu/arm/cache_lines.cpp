#include "backends/cpu/cache_lines.hpp"

namespace assay::cpu {
namespace {

// The shortest line of any data cache. Linux may trap the register, so it is read once.
Bytes line_bytes() {
  static const Bytes bytes = [] {
    std::uint64_t cache_type = 0;
    asm("mrs %0, ctr_el0" : "=r"(cache_type));
    return Bytes{4} << (cache_type >> 16 & 15);
  }();
  return bytes;
}

}  // namespace

// DC IVAC, which drops lines unsaved, is privileged.
std::string line_instruction(CacheOp op) {
  if (op == CacheOp::kPrefetch) return "prfm pldl2keep";
  if (op == CacheOp::kFlush) return "dc civac";
  return op == CacheOp::kWriteBack ? "dc cvac" : "";
}

void apply_to_lines(CacheOp op, const std::byte* first, Bytes size) {
  const std::byte* const end = first + size;
  const Bytes line = line_bytes();
  if (op == CacheOp::kPrefetch) {
    for (; first < end; first += line) {
      asm volatile("prfm pldl2keep, [%0]" : : "r"(first) : "memory");
    }
  } else if (op == CacheOp::kWriteBack) {
    for (; first < end; first += line) asm volatile("dc cvac, %0" : : "r"(first) : "memory");
  } else {
    for (; first < end; first += line) asm volatile("dc civac, %0" : : "r"(first) : "memory");
  }
}

void await_loads() { asm volatile("dsb ld; isb" : : : "memory"); }

void await_memory() { asm volatile("dsb sy; isb" : : : "memory"); }

}  // namespace assay::cpu
