#include "profile/opening.hpp"

#include <fmt/format.h>

#include "import/tables/ncu_report.hpp"
#include "profile/saved.hpp"
#include "result/files.hpp"
#include "result/spreadsheet.hpp"

namespace assay::profile {
namespace {

// A launcher's prefix, such as "[0] ", may stand before an export's lines.
bool is_json(std::string_view start) {
  const std::size_t first = start.find_first_not_of(" \t\r\n\xef\xbb\xbf[");
  return first != std::string_view::npos &&
         (start[first] == '{' || (first > 0 && start[first] == ']'));
}

}  // namespace

Opened open_profile(const std::string& file) {
  const std::string cannot = fmt::format("cannot read '{}'", file);
  if (is_stream(file)) throw UsageError(cannot + ": it is read twice, so name a plain file");
  const std::string start = start_of(file);
  if (is_saved_profile(start)) {
    const std::string text = read_file(file);
    return {located(cannot, [&] { return profile_from_json(text); })};
  }
  if (is_json(start)) {
    const Trace trace = load_trace(file);
    const auto whole = [&] { return profile_of(std::span(&trace, 1), Extent::kAll); };
    return {located(cannot, whole), trace.caller_waits};
  }
  const std::string text = is_ncu_report(file)
                               ? located(cannot, [&] { return export_ncu_report(file); })
                               : read_file(file);
  return {located(cannot, [&] {
    const bool nsight_systems = file.ends_with(".nsys-rep") || text.starts_with("SQLite format");
    const auto table =
        nsight_systems ? std::nullopt : parse_nsight_export(plain_text(text), Counts::kOptional);
    if (table) return profile_of(*table);
    throw UsageError(
        fmt::format("it is {}. assay reads its own profiles, torch.profiler's traces and Nsight "
                    "Compute's exports",
                    nsight_systems ? "from Nsight Systems" : "no profile"));
  })};
}

bool holds_profile(const std::string& file) {
  if (std::error_code absent; !std::filesystem::is_regular_file(file, absent)) return false;
  const std::string start = start_of(file);
  return is_saved_profile(start) || start.find("\"traceEvents\"") != std::string::npos ||
         start.find("\"Kernel Name\"") != std::string::npos;
}

}  // namespace assay::profile
