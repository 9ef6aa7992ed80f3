#pragma once

#include <string>
#include <vector>

#include "report/document.hpp"
#include "result/result.hpp"

namespace assay {

enum class Format { kText, kJson, kCsv, kMarkdown, kHtml };

// What an HTML page says of a probe.
struct ProbeNote {
  std::string id;
  std::string question;
  std::string how;
};

// For kText, kMarkdown and kHtml.
std::string render(const Document& document, Format format);

// In JSON, one result follows another, as jq reads them. In HTML, they are overlaid.
std::string render(const std::vector<Result>& results, Format format, bool in_detail,
                   const std::vector<ProbeNote>& probes = {});

}  // namespace assay
