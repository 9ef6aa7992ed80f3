#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "device/load_sweeps.hpp"
#include "probes/memory/dram_footprint.hpp"
#include "result/errors.hpp"
#include "result/units.hpp"

namespace assay {

// The size of each of a sweep's two arrays. Throws Unavailable if the caches would hold any that
// fit.
inline Bytes sweep_array(const SweepPlan& plan, const DeviceInfo& device) {
  const Bytes least = least_dram_array(device);
  const Bytes array = std::min(std::max(plan.preferred_array, least), plan.free_memory / 2);
  if (array < least) {
    throw Unavailable(fmt::format("its arrays need {}, and {} is free", format_size(2 * least),
                                  format_size(plan.free_memory)));
  }
  return whole_granules(array, 1_KiB);
}

}  // namespace assay
