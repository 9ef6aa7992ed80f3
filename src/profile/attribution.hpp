// Which operator each piece of a trace's time belongs to.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace assay::profile {

constexpr double kMicrosecond = 1e-6;

// A kernel or a copy; in a trace of the CPU, an operator or a stretch of one. In microseconds.
struct Piece {
  double start = 0;
  double duration = 0;
  const KernelShape* kernel = nullptr;
  std::uint32_t group = 0;
  int device = 0;
  int stream = 0;
  bool first = true;           // Of its call.
  std::uint32_t operands = 0;  // On a CPU, the same for the calls whose arguments are.
};

// The groups of several traces, with their names and work, and as yet no time.
struct Groups {
  std::vector<Group> all;
  std::map<std::string, std::uint32_t> by_key;
};

struct Attributed {
  std::vector<Piece> pieces;  // In order of starting. They point into the trace.
  std::vector<double> steps;  // When each began, by the pieces' clock.
};

Attributed attribute(const Trace& trace, bool on_gpu, Groups& groups);

}  // namespace assay::profile
