#pragma once

#include <string>
#include <vector>

namespace assay {

// One timed run of a kernel whose output was verified.
struct Sample {
  double work = 0;  // Bytes moved, operations done or hops taken, by all threads together.
  double seconds = 0;
  double clock_hz = 0;  // As observed during this run; 0 where it was not.

  double rate() const { return work / seconds; }
};

// Every timed call of a capability warms up first, and throws WrongAnswer if the kernel's output
// differs from its reference.
class Capability {
 public:
  virtual ~Capability() = default;

  // The teams worth timing, in threads. The first is the whole device, and is written as 0.
  virtual std::vector<int> teams() const { return {0}; }

  // What kept the calls so far from being ideal, each with its remedy.
  virtual std::vector<std::string> notices() const { return {}; }
};

}  // namespace assay
