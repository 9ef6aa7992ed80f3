#pragma once

#include <array>
#include <optional>
#include <string>

#include "analysis/compare.hpp"
#include "report/format.hpp"

namespace assay {

struct ComparisonView {
  std::array<std::string, 2> names;            // Of the two results, as the user gave them.
  std::array<std::optional<double>, 2> watts;  // Instead of the devices' own power limits.
  bool in_detail = false;
};

std::string render(const Comparison& comparison, const ComparisonView& view, Format format);

// "memory.dram.read is 8.1% slower (2,940 GB/s against 3,200 GB/s)"
std::string describe(const Compared& compared);

}  // namespace assay
