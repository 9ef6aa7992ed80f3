// What a cache operation costs against its size, for both probes of the group.
#pragma once

#include <vector>

#include "device/cache_control.hpp"
#include "probes/parameter.hpp"
#include "probes/recorder.hpp"

namespace assay {

// Small enough for one core's L2, and large enough to dwarf the timer.
constexpr Bytes kHeadlineOperation = 64_KiB;

Parameter loops_parameter();

// Times `op` on kHeadlineOperation bytes, or on every size. The progress goes from `from` to `to`.
void measure_costs(CacheControl& cache, CacheOp op, bool every_size, double from, double to,
                   Recorder& out);

// For every operation that the record has samples of.
std::vector<Finding> cost_findings(const Record& record);

// `above` over `below`, with the widest interval that theirs allow.
Finding ratio_finding(std::string id, const Finding& above, const Finding& below);

}  // namespace assay
