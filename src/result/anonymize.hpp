#pragma once

#include <span>

#include "result/result.hpp"

namespace assay {

// Takes out serial numbers, UUIDs and the command line. Hosts become host-1, host-2, ...,
// the same in all of these results, and so do their names in messages and in `where.peer`.
void anonymize(std::span<Result> results);

}  // namespace assay
