#include "cli/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "result/text.hpp"

namespace assay {

Command concurrency_command(const Invocation& invocation);
Command collective_command(const Invocation& invocation);
Command check_command(const Invocation& invocation);
Command devices_command(const Invocation& invocation);
Command learn_command(const Invocation& invocation);
Command list_command(const Invocation& invocation);
Command occupancy_command(const Invocation& invocation);
Command report_command(const Invocation& invocation);
Command roofline_command(const Invocation& invocation);
Command run_command(const Invocation& invocation);
Command sass_command(const Invocation& invocation);
Command tune_command(const Invocation& invocation);

std::vector<Command> all_commands(const Invocation& invocation) {
  std::vector<Command> commands;
  commands.push_back(run_command(invocation));
  commands.push_back(devices_command(invocation));
  commands.push_back(list_command(invocation));
  commands.push_back(report_command(invocation));
  commands.push_back(roofline_command(invocation));
  commands.push_back(occupancy_command(invocation));
  commands.push_back(concurrency_command(invocation));
  commands.push_back(tune_command(invocation));
  commands.push_back(collective_command(invocation));
  commands.push_back(check_command(invocation));
  commands.push_back(sass_command(invocation));
  commands.push_back(learn_command(invocation));
  return commands;
}

Option required(Option option) {
  option.required = true;
  return option;
}

Option choice(const std::string& flag, std::span<const std::string_view> names,
              const std::function<void(std::size_t index)>& choose, const std::string& help) {
  const Setter set = [=](const std::string& given) {
    const auto found = std::ranges::find(names, lower_case(given));
    if (found == names.end()) {
      throw UsageError(fmt::format("{} cannot be '{}'. The choices are: {}", flag, given,
                                   fmt::join(names, ", ")));
    }
    choose(found - names.begin());
  };
  return {flag, set, fmt::format("{}", fmt::join(names, "|")), help};
}

Option detail_option(bool& detail) {
  return {"--detail", &detail, "", "Show every table, even if they take more than a screen"};
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw UsageError(fmt::format("cannot write to stdout: {}", std::strerror(errno)));
  }
}

void say(std::string_view line) { std::fputs((printable(line) + "\n").c_str(), stderr); }

}  // namespace assay
