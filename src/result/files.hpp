// Each of these throws UsageError with the file's name and the cause.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "result/json.hpp"

namespace assay {

// A user's file, of at most 256 MiB.
std::string read_file(const std::filesystem::path& path);

Result load_result(const std::filesystem::path& path, Samples samples = Samples::kRead);

// `--out` must not name a file that the same command reads.
void refuse_overwriting(const std::filesystem::path& input, const std::filesystem::path& out);

// A reader sees the old file or the new one, never a part of either.
void replace_file(const std::filesystem::path& path, std::string_view text);

}  // namespace assay
