// Counts, times and rates as people and profilers write them.
#pragma once

#include <optional>
#include <string_view>

#include "result/spreadsheet.hpp"

namespace assay {

enum class Quantity { kOperations, kBytes, kTime, kBandwidth, kOperationRate };

// How many base units one of `unit` is, as in "GFLOP", "Mbyte", "us" or "GB/s"; 1 for "". Empty if
// it is no unit of that quantity.
std::optional<double> unit_size(Quantity quantity, std::string_view unit);

// In base units. A number without a unit is in `column_unit`. Counts may be 0, and the rest must be
// more. Throws UsageError with the rule that is broken.
double parse_quantity(Quantity quantity, std::string_view text,
                      const NumberStyle& style = NumberStyle(','),
                      std::string_view column_unit = {});

}  // namespace assay
