#pragma once

#include "result/result.hpp"

namespace assay {

enum class Better { kHigher, kLower, kNeither };

// Rates are better high; times and errors low. Sizes, counts, ratios and conditions only describe.
inline Better better(const Finding& finding) {
  const std::string& unit = finding.unit;
  if (finding.source == Source::kReported) return Better::kNeither;
  if (unit.find('/') != std::string::npos) return Better::kHigher;
  if (unit == "s" || unit == "cycle" || finding.id.ends_with(".error")) return Better::kLower;
  return Better::kNeither;
}

// A rate or a time.
inline bool is_speed(const Finding& finding) {
  return better(finding) != Better::kNeither && !finding.id.ends_with(".error");
}

}  // namespace assay
