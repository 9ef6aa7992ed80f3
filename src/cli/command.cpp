#include "cli/command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "result/text.hpp"

namespace assay {

Command check_command(const Invocation& invocation);
Command collective_command(const Invocation& invocation);
Command compare_command(const Invocation& invocation);
Command concurrency_command(const Invocation& invocation);
Command devices_command(const Invocation& invocation);
Command import_command(const Invocation& invocation);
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
  for (const auto make :
       {run_command, devices_command, list_command, report_command, compare_command, check_command,
        import_command, roofline_command, occupancy_command, concurrency_command, tune_command,
        collective_command, sass_command, learn_command}) {
    commands.push_back(make(invocation));
  }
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

Option anonymize_option(bool& anonymous) {
  return {"--anonymize", &anonymous, "", "Leave out host names, serial numbers and UUIDs"};
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw UsageError(fmt::format("cannot write to stdout: {}", std::strerror(errno)));
  }
}

void say(std::string_view line) { std::fputs((printable(line) + "\n").c_str(), stderr); }

}  // namespace assay
