// What the table of commands gives besides the parser.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace assay {

// assay(1), in roff.
std::string manual_page(const std::vector<Command>& commands);

// What the last word of a command line could become, one a line. Nothing where it is a file's name.
std::string completions(const std::vector<Command>& commands, const Toolbox& toolbox,
                        std::string_view line);

}  // namespace assay
