#include "profile/command.hpp"

#include <fmt/format.h>

#include "judge/references.hpp"
#include "profile/least_time.hpp"
#include "profile/opening.hpp"
#include "profile/showing.hpp"
#include "result/console.hpp"
#include "result/files.hpp"
#include "result/text.hpp"
#include "runner/overwriting.hpp"
#include "runner/own_roofs.hpp"
#include "runner/run.hpp"
#include "runner/sharing.hpp"

namespace assay::profile {
namespace {

constexpr int kSignalled = 128;

bool is_here(const std::string& roofs) { return lower_case(roofs) == "here"; }

// "cpu", or the UUID of the card that ran the program, or else of one of its model.
std::string own_device(const Profile& profile, const Toolbox& toolbox) {
  if (!profile.on_gpu) return "cpu";
  if (!profile.device.uuid.empty()) return profile.device.uuid;
  for (const Found& found : default_devices(toolbox.backends, kDefaultTimeoutSeconds).devices) {
    const std::string& uuid = found.info.uuid;
    if (found.info.name == profile.device.name) return uuid.substr(uuid.find('-') + 1);
  }
  throw Unavailable(fmt::format("this machine has no {}", profile.device.name.empty()
                                                              ? "GPU that the profile names"
                                                              : profile.device.name));
}

void add_own_roofs(Opened& opened, const Toolbox& toolbox) {
  Profile& profile = opened.profile;
  if (std::ranges::none_of(profile.groups,
                           [](const Group& group) { return group.work.has_value(); }))
    return;
  try {
    profile.roofs =
        roofs_of(own_roofs(own_device(profile, toolbox), opened.caller_waits, toolbox), "here");
  } catch (const std::runtime_error& why) {
    profile.warnings.push_back(fmt::format("The roofs could not be measured, as {}.", why.what()));
  }
}

// Of several devices, the one of the program's model, or else the first of its kind.
Roofs roofs_in(Result result, const std::string& name, const Profile& profile,
               const Catalog& catalog) {
  conclude(result, catalog);
  const auto fit = [&](const DeviceInfo& device) {
    return std::pair((text_at(device.properties, "kind") == "cpu") != profile.on_gpu,
                     device.name == profile.device.name);
  };
  const DeviceInfo device = *std::ranges::max_element(result.devices, {}, fit);
  Roofs roofs = roofs_of({std::move(result), device}, name);
  if (!fit(device).first) {
    roofs.warnings.push_back(fmt::format("The program ran on a {}, but the roofs are those of {}.",
                                         profile.on_gpu ? "GPU" : "CPU", device.name));
  }
  if (std::ranges::none_of(roofs.figures, [](const auto& figure) {
        return figure.first.starts_with("memory.dram.");
      })) {
    roofs.warnings.push_back(
        fmt::format("'{}' has no rate of DRAM: measure with 'assay run --profile quick'.", name));
  }
  return roofs;
}

void add_roofs(Opened& opened, const std::optional<Result>& given, const ProfileRequest& request,
               const Toolbox& toolbox) {
  Profile& profile = opened.profile;
  if (given) {
    profile.roofs = roofs_in(*given, request.roofs, profile, toolbox.catalog);
    return;
  }
  if (request.from.empty() || is_here(request.roofs)) add_own_roofs(opened, toolbox);
  const Reference* reference = reference_for({.id = "cuda:0", .name = profile.device.name});
  if (profile.roofs.figures.empty() && reference != nullptr && reference->recorded) {
    profile.roofs =
        roofs_in(load_reference(*reference), "ref:" + reference->name, profile, toolbox.catalog);
  }
}

// --out is a saved profile unless its ending says otherwise, and --format is then what is printed.
Output saved_output(const ProfileRequest& request) {
  Output saved{request.output.file};
  if (saved.format() == Format::kText && !lower_case(saved.file).ends_with(".txt"))
    saved.chosen = Format::kJson;
  return saved;
}

void show(const Profile& profile, const ProfileRequest& request) {
  const Format format = request.output.chosen.value_or(Format::kText);
  if (const Output saved = saved_output(request); !saved.file.empty()) {
    const std::string text = render(profile, saved.format(), request.detail);
    // As with results, a new profile may replace an old one, but one made from a file may not.
    request.from.empty() ? write_output(saved.file, text) : saved.write(text);
    say("Saved " + saved.file);
  }
  print(render(profile, format, request.detail));
  if (format == Format::kCsv || format == Format::kJson)
    std::ranges::for_each(warnings_of(profile), say);
}

// The program's own files are inputs too, and an output that cannot be written must not cost a run.
void check_output(const ProfileRequest& request) {
  const std::string& file = request.output.file;
  if (file.empty()) return;
  for (const std::string& word : request.capture.command) note_read(word);
  const bool replaces_profile =
      saved_output(request).format() == Format::kJson && holds_saved_profile(file);
  replaces_profile ? check_result_path(file) : check_output_path(file);
  if (!is_stream(file)) check_replaceable(file);
}

std::string why_nothing(const Captured& captured, const CaptureRequest& request) {
  for (const Trace& trace : captured.traces) {
    if (!trace.error.empty()) return trace.error;
  }
  if (captured.status > kSignalled)
    return "the program was killed before a second of its work had been saved";
  if (!captured.troubles.empty()) return "the work that it did cannot be seen";
  if (request.window.skip > 0) return "the program did no work after the time that --skip gave";
  return "the program ran no CUDA kernel and, as far as was seen, no PyTorch operator. For PyTorch "
         "on the CPU of a machine that has a GPU, give --cpu";
}

// Programs take turns on a GPU, and a kernel's time includes the others' turns.
void note_other_programs(Profile& profile) {
  profile.other_programs = other_programs_on(profile.uuids);
  if (profile.other_programs.empty()) return;
  profile.warnings.push_back(
      fmt::format("The GPU was also in use by {}, so these times may be too long: stop that, and "
                  "profile again.",
                  profile.other_programs));
}

int profile_program(const ProfileRequest& request, const std::optional<Result>& roofs,
                    const Toolbox& toolbox) {
  check_output(request);
  const Captured captured = capture(request.capture);
  const Window& window = request.capture.window;
  Opened opened;
  try {
    opened.profile = profile_of(captured.traces, window.skip || window.duration ? Extent::kWindow
                                                 : captured.sampled             ? Extent::kSample
                                                                                : Extent::kRun);
  } catch (const UsageError&) {
    std::ranges::for_each(captured.troubles, say);
    say(fmt::format("assay: nothing was traced: {}.", why_nothing(captured, request.capture)));
    // A script would go on to read the earlier run's profile.
    std::error_code absent;
    if (!std::filesystem::is_regular_file(request.output.file, absent)) return captured.status;
    say(fmt::format("assay: {} is still that of an earlier run.", request.output.file));
    return captured.status != 0 ? captured.status : kIncomplete;
  }
  Profile& profile = opened.profile;
  if (captured.sampled) {
    if (captured.traces.size() == 1)
      add_last_stall(profile, captured.traces[0], captured.sample_seconds);
    profile.window = fmt::format(
        "This is a sample from after its warm-up, {} s into its work. --skip takes a later one.",
        *captured.sampled);
  }
  if (window.skip || window.duration) profile.window = "This is the window that was asked for.";
  profile.warnings.insert(profile.warnings.end(), captured.troubles.begin(),
                          captured.troubles.end());
  note_other_programs(profile);
  add_roofs(opened, roofs, request, toolbox);
  show(profile, request);
  return captured.status;
}

}  // namespace

int run_profile(const ProfileRequest& request, const Toolbox& toolbox) {
  const CaptureRequest& capture = request.capture;
  if (capture.command.empty() == request.from.empty()) {
    throw UsageError(
        "profile takes a program, as in 'assay profile -- python train.py', or else --from FILE");
  }
  std::optional<Result> roofs;
  if (!request.roofs.empty() && !is_here(request.roofs)) roofs = open_result(request.roofs);
  if (request.from.empty()) return profile_program(request, roofs, toolbox);
  if (capture.window.skip || capture.window.duration || capture.kernels_only || capture.on_cpu) {
    throw UsageError(
        "--skip, --duration, --kernels-only and --cpu are for a program that is run, and not for "
        "--from");
  }
  Opened opened = open_profile(request.from);
  add_roofs(opened, roofs, request, toolbox);
  show(opened.profile, request);
  return kFine;
}

}  // namespace assay::profile
