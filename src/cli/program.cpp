// The only file that sees the argument parser, which is slow to compile.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/command.hpp"
#include "cli/manual.hpp"
#include "runner/interrupt.hpp"
#include "runner/provenance.hpp"
#include "runner/run.hpp"

namespace assay {
namespace {

void add_option(CLI::App& app, const Option& option) {
  CLI::Option* added = nullptr;
  if (const auto* flag = std::get_if<bool*>(&option.target)) {
    app.add_flag(option.name, **flag, option.help);
    return;
  }
  if (const auto* text = std::get_if<std::string*>(&option.target)) {
    added = app.add_option(option.name, **text, option.help)->capture_default_str();
  } else if (const auto* list = std::get_if<std::vector<std::string>*>(&option.target)) {
    added = app.add_option(option.name, **list, option.help);
    if (!added->get_positional()) added->allow_extra_args(false);
  } else if (const auto* whole = std::get_if<Whole>(&option.target)) {
    added = app.add_option(option.name, *whole->value, option.help)
                ->capture_default_str()
                ->check(CLI::Range(whole->least, whole->most));
  } else {
    added = app.add_option_function<std::string>(option.name, std::get<Setter>(option.target),
                                                 option.help);
  }
  added->type_name(option.type)->required(option.required);
}

void add_commands(CLI::App& app, const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    CLI::App& added = *app.add_subcommand(command.name, command.summary);
    for (const Option& option : command.options) add_option(added, option);
    add_commands(added, command.commands);
    if (!command.commands.empty()) added.require_subcommand(0, 1)->allow_extras();
  }
}

int act(const CLI::App& app, const std::vector<Command>& commands) {
  for (const Command& command : commands) {
    if (!app.got_subcommand(command.name) || app.remaining_size() > 0) continue;
    return command.commands.empty() ? command.action()
                                    : act(*app.get_subcommand(command.name), command.commands);
  }
  std::vector<std::string> names(commands.size());
  std::ranges::transform(commands, names.begin(), &Command::name);
  throw UsageError(fmt::format("{} needs a command. The choices are: {}", app.get_name(),
                               fmt::join(names, ", ")));
}

// Options with no command before them are `run`'s.
std::vector<std::string> with_command(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty() ||
      (words[0].starts_with('-') && app.get_option_no_throw(words[0]) == nullptr)) {
    words.insert(words.begin(), "run");
  }
  // An unset shell variable must not pass for an option that was left out.
  if (const auto blank = std::ranges::find(words, ""); blank != words.end()) {
    throw UsageError(fmt::format("the argument after '{}' is empty",
                                 blank == words.begin() ? "assay" : blank[-1]));
  }
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (!words[0].starts_with('-') && std::ranges::count(names, words[0]) == 0) {
    throw UsageError(fmt::format("there is no command '{}'. The choices are: {}", words[0],
                                 fmt::join(names, ", ")));
  }
  return words;
}

int dispatch(const std::vector<std::string>& words, const Toolbox& toolbox) {
  CLI::App app("Measures what an accelerator really is and really does.", "assay");
  const Attributes tool = tool_identity();
  app.set_version_flag(
      "--version", fmt::format("assay {} ({})", text_at(tool, "version"), text_at(tool, "commit")));
  app.require_subcommand(1);
  Invocation invocation{toolbox, words};
  invocation.words.insert(invocation.words.begin(), "assay");
  const std::vector<Command> commands = all_commands(invocation);
  add_commands(app, commands);
  const auto finish_with = [](const std::string& text) {
    print(text);
    throw CLI::Success();
  };
  app.add_flag_callback(
      "--manual", [&] { finish_with(manual_page(commands)); }, "Print the man page");
  app.add_option_function<std::string>(
         "--complete",
         [&](const std::string& line) { finish_with(completions(commands, toolbox, line)); },
         "Complete a command line, for a shell")
      ->type_name("LINE");

  std::vector<std::string> backwards = with_command(app, words);
  std::ranges::reverse(backwards);
  try {
    app.parse(backwards);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw UsageError(fmt::format("{}. See 'assay {}--help'", error.what(),
                                 chosen.empty() ? "" : chosen[0]->get_name() + " "));
  }
  return act(app, commands);
}

}  // namespace

int run_program(int argc, const char* const* argv, const Toolbox& toolbox) {
  try {
    return dispatch({argv + 1, argv + argc}, toolbox);
  } catch (const Interrupted&) {
    return kWasInterrupted;
  } catch (const std::exception& error) {
    say(fmt::format("assay: {}", error.what()));
    return dynamic_cast<const UsageError*>(&error) != nullptr ? kBadUsage : kIncomplete;
  }
}

}  // namespace assay
