#include <algorithm>
#include <charconv>
#include <cmath>

#include "import/log.hpp"
#include "result/errors.hpp"
#include "result/spreadsheet.hpp"
#include "result/text.hpp"

namespace assay {
namespace importing {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

Words words_of(std::string_view line) {
  Words words;
  while (!(line = trim(line)).empty()) {
    words.push_back(line.substr(0, line.find_first_of(" \t")));
    line.remove_prefix(words.back().size());
  }
  return words;
}

std::optional<double> number(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  // No figure in a log comes near these bounds, and within them no conversion can overflow.
  const bool sane = value == 0 || (std::abs(value) > 1e-30 && std::abs(value) < 1e18);
  return error == std::errc() && end == word.end() && sane ? std::optional(value) : std::nullopt;
}

std::optional<std::string_view> after(std::string_view line, std::string_view mark) {
  const std::size_t at = line.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  return trim(line.substr(at + mark.size()));
}

}  // namespace importing

Result import_log(std::string_view text, const ImportHints& hints) {
  const std::string plain = plain_text(text);
  const std::string lower = lower_case(plain);
  const auto has = [&](std::string_view word) { return lower.find(word) != std::string::npos; };
  if (has("\"schema\"") && has("\"records\"")) {
    throw UsageError("it is already an assay result");
  }
  const bool nccl = has(" busbw");
  const bool nvbandwidth_json = has("\"nvbandwidth\"");
  const bool nvbandwidth = nvbandwidth_json || has("nvbandwidth version") || has("(column)");
  const bool babelstream = has("min (sec)") || has("min_runtime");
  if (const int tools = nccl + nvbandwidth + babelstream; tools != 1) {
    throw UsageError(
        tools == 0
            ? "it has no table of nccl-tests, nvbandwidth or BabelStream, or is cut short before it"
            : "it holds the output of several tools: import each from a file of its own");
  }
  if (!nccl && (!hints.operation.empty() || hints.ranks != 0)) {
    throw UsageError("--op and --ranks are for nccl-tests, and this is another tool's output");
  }
  Result result = nccl               ? importing::nccl_tests(plain, hints)
                  : nvbandwidth_json ? importing::nvbandwidth_json(plain)
                  : nvbandwidth      ? importing::nvbandwidth_text(plain)
                                     : importing::babelstream(plain);
  if (std::ranges::all_of(result.records, [](const Record& record) {
        return record.findings.empty() && !record.wrong_answer;
      })) {
    throw UsageError("it holds no figure: the run failed, or the file is cut short");
  }
  if (!hints.host.empty()) result.host["name"] = hints.host;
  if (text_at(result.host, "name").empty()) result.host["name"] = "unknown";
  for (DeviceInfo& device : result.devices) {
    if (!hints.device_name.empty()) device.name = hints.device_name;
  }
  return result;
}

}  // namespace assay
