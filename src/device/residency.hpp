#pragma once

#include <vector>

#include "device/capability.hpp"
#include "result/bytes.hpp"

namespace assay {

struct ResidencyPlan {
  int most_threads = 1;        // In a block.
  std::vector<int> registers;  // A thread's, in each of the kernels on offer. Ascending.
  Bytes most_scratchpad = 0;   // For a block.
};

// Counts the blocks that run on one SM at the same time.
class Residency : public Capability {
 public:
  virtual ResidencyPlan plan() const = 0;

  // The most that any SM held; 0 if the device refuses such a block. `registers` is in the plan.
  virtual int resident_blocks(int threads, int registers, Bytes scratchpad) = 0;
};

}  // namespace assay
