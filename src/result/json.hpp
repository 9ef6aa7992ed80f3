#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "result/result.hpp"

namespace assay {

constexpr int kSchemaVersion = 1;

// The text of a result file. What is not finite becomes null.
std::string to_json(const Result& result);

// Samples are most of a file, and what uses only its findings need not read them.
enum class Samples { kRead, kLeaveOut };

// Throws UsageError with the cause.
Result result_from_json(std::string_view text, Samples samples = Samples::kRead);

// Named arrays of flat objects, for the commands that list things.
using Listing = std::map<std::string, std::vector<Attributes>>;
std::string to_json(const Listing& listing);

// The same, after some figures at the top level.
std::string to_json(const Attributes& figures, const Listing& listing);

}  // namespace assay
