#pragma once

#include <string_view>

namespace assay {

// A file that cmake/embed.cmake built into the program, such as "data/limits/cpus.toml". Empty if
// there is none of that name.
std::string_view embedded(std::string_view name);

}  // namespace assay
