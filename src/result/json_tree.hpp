#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace assay {

// Keys come out sorted. The variant that keeps their order takes quadratic time on large objects.
using Json = nlohmann::json;

// A user's JSON, nested at most 64 levels deep. Arrays under the key `unread`, given with its
// quotes, come out empty. Throws UsageError with the cause.
Json parse_json(std::string_view text, std::string_view unread = {});

}  // namespace assay
