// The architecture's own instructions for cache lines. x86/ and arm/ each have them.
#pragma once

#include <cstddef>
#include <string>

#include "device/cache_control.hpp"

namespace assay::cpu {

// Empty if this CPU has none that a program may use.
std::string line_instruction(CacheOp op);

// Issues the instruction for every line, and does not wait. `first` starts a line.
void apply_to_lines(CacheOp op, const std::byte* first, Bytes size);

// Nothing later starts until the loads before it have their data.
void await_loads();

// The same for stores, write-backs and flushes too. No fence waits for a prefetch.
void await_memory();

}  // namespace assay::cpu
