#pragma once

#include <string>
#include <vector>

#include "report/document.hpp"
#include "result/result.hpp"

namespace assay {

enum class Format { kText, kJson, kCsv, kMarkdown, kHtml };

// For kText and kMarkdown.
std::string render(const Document& document, Format format);

// In JSON, one result follows another, as jq reads them.
std::string render(const std::vector<Result>& results, Format format, bool in_detail);

}  // namespace assay
