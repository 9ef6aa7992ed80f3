// The scratchpad's capacity, the copy's alignments and the groups' sizes, found by trying them.
#pragma once

#include <vector>

#include "device/tiled_add.hpp"
#include "probes/recorder.hpp"

namespace assay {

// Those that the parameter `rules` names. Call it last: the device may be lost to the process.
void try_rules(TiledAdd& adder, Recorder& out);

std::vector<Finding> rule_findings(const Record& record);

}  // namespace assay
