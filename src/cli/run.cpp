#include "runner/run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/command.hpp"
#include "report/datasheet.hpp"
#include "result/units.hpp"
#include "runner/interrupt.hpp"

namespace assay {
namespace {

struct RunArguments {
  std::vector<std::string> probes;
  std::vector<std::string> devices;
  std::optional<Profile> profile;
  std::string budget;
  std::string timeout;
  std::vector<std::string> settings;
  std::string out;
  Format format = Format::kText;
  bool detail = false;
};

int measure(const RunArguments& arguments, const Invocation& invocation) {
  const Toolbox& toolbox = invocation.toolbox;
  Run run{.command = invocation.words,
          .tasks =
              plan_tasks(toolbox.catalog, arguments.probes, arguments.profile, arguments.settings)};
  if (!arguments.timeout.empty()) run.timeout_seconds = parse_seconds(arguments.timeout);
  if (!arguments.budget.empty()) run.budget_seconds = parse_seconds(arguments.budget);

  catch_interrupts();
  const Inventory chosen = choose_devices(
      toolbox.backends, fmt::format("{}", fmt::join(arguments.devices, ",")), run.timeout_seconds);
  run.devices = chosen.devices;
  for (const Found& device : run.devices) check_tasks(run.tasks, device.info);
  run.file = arguments.out.empty() ? default_result_path(run.devices)
                                   : std::filesystem::path(arguments.out);
  for (const Absence& absence : chosen.absent) {
    say(fmt::format("Measuring {}. No {} device: {}.", run.devices.front().info.id, absence.backend,
                    absence.reason));
  }

  const Result result = execute(run, toolbox.catalog);
  print(render({result}, arguments.format, arguments.detail));
  if (arguments.format == Format::kJson || arguments.format == Format::kCsv) {
    for (const std::string& line : troubles(result)) say(line);
  }
  say("Saved " + run.file.string());
  return exit_status(run, result);
}

}  // namespace

Command run_command(const Invocation& invocation) {
  const auto given = std::make_shared<RunArguments>();
  return {
      "run",
      "Measure a device and print its datasheet (the default)",
      {{"probes", &given->probes, "PROBE|GROUP",
        "Probes or groups, as 'assay list' shows (default: all)"},
       {"--device", &given->devices, "ID",
        "cpu, cuda:0, cuda:all, or a list (default: the first accelerator, else the CPU)"},
       choice<Profile>("--profile", given->profile, kProfileNames,
                       "How much to measure (default: standard; full for probes that are named)"),
       {"--budget", &given->budget, "TIME",
        "Skip what is left of a device after this long, as 90s"},
       {"--timeout", &given->timeout, "TIME", "Stop a probe that makes no progress (default: 60s)"},
       {"--set", &given->settings, "[PROBE.]KEY=VALUE",
        "Set a parameter; 'assay list PROBE' shows them"},
       {"--out", &given->out, "FILE",
        "Where to save (default: assay-results/HOST-DEVICE-TIME.json)"},
       format_option(given->format),
       detail_option(given->detail)},
      [given, &invocation] { return measure(*given, invocation); }};
}

}  // namespace assay
