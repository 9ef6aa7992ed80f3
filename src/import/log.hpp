// What the importers share.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/import.hpp"

namespace assay::importing {

// Each takes text with "\n" after every line.
Result nccl_tests(std::string_view text, const ImportHints& hints);
Result nvbandwidth_text(std::string_view text);
Result nvbandwidth_json(std::string_view text);
Result babelstream(std::string_view text);

// Takes one line off the front of `text`.
std::string_view take_line(std::string_view& text);

using Words = std::vector<std::string_view>;
Words words_of(std::string_view line);

// The whole word, as C prints a finite number.
std::optional<double> number(std::string_view word);

// What follows the first `mark` in the line, trimmed; nothing if there is no such mark.
std::optional<std::string_view> after(std::string_view line, std::string_view mark);

inline Finding imported(std::string id, Attributes where, double value, std::string unit) {
  return {.id = std::move(id),
          .where = std::move(where),
          .value = value,
          .unit = std::move(unit),
          .source = Source::kImported};
}

constexpr const char* kUnnamed = "unknown device";

}  // namespace assay::importing
