// Which part of what was traced stands for the program.
#pragma once

#include <span>
#include <vector>

#include "profile/attribution.hpp"

namespace assay::profile {

// Drops the rest from `parts`, of which each trace has one, and says in the profile what is left.
void keep_window(Profile& profile, std::vector<Attributed>& parts, std::span<const Trace> traces,
                 const Groups& groups, Extent extent);

}  // namespace assay::profile
