// A fleet's verdicts, for people and for programs. docs/fleets.md describes each format.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/judge.hpp"
#include "report/document.hpp"

namespace assay {

enum class VerdictFormat { kText, kJson, kCsv, kMarkdown, kJunit, kPrometheus, kDrain, kHtml };

inline constexpr std::array<std::string_view, 8> kVerdictFormatNames = {
    "text", "json", "csv", "md", "junit", "prometheus", "drain", "html"};

// For all but kHtml, which needs the results too: see html.hpp.
std::string render(const Judgement& judgement, VerdictFormat format, bool in_detail);

// Without `in_detail`, of the rates it shows only the main ones.
Document verdict_document(const Judgement& judgement, bool in_detail);

// The nodes that have this verdict, in Slurm's syntax.
std::string nodes_with(const Judgement& judgement, Verdict verdict);

// "gpu07 cuda:3, serial 1650, PCI 0000:5d:00.0"
std::string place_of(const NodeVerdict& node, const Fault& fault);

}  // namespace assay
