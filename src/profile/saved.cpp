#include "profile/saved.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "result/errors.hpp"
#include "result/json_tree.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& value) {
    to = value ? json(*value) : json();
  }
  static void from_json(const json& from, std::optional<T>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace assay {

// NOLINTBEGIN(misc-use-internal-linkage): the library finds them by their arguments' namespace.
NLOHMANN_JSON_SERIALIZE_ENUM(Work::Kind, {{Work::kStream, "stream"},
                                          {Work::kUpdate, "update"},
                                          {Work::kProduct, "product"},
                                          {Work::kAttention, "attention"},
                                          {Work::kConvolution, "convolution"},
                                          {Work::kToDevice, "to_device"},
                                          {Work::kToHost, "to_host"},
                                          {Work::kToPeer, "to_peer"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Work, kind, flops, read, written, dtype, unaligned,
                                                strided)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(KernelShape, name, blocks, threads, registers,
                                                shared)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Counters, dram, l2, l1, sm, issue, arithmetic,
                                                occupancy, blocks_for_sms, wasted_sectors,
                                                fewest_bytes, conflicts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Trace::Device, name, architecture, sms)

namespace profile {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Group, name, shape, within, calls, time, kernels,
                                                kernel, work, counters, quiet_time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mark, start, duration, lane, group)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Roofs, device, origin, figures, warnings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Profile, device, on_gpu, has_graphs, devices, busy,
                                                idle, steps, whole_steps, other_programs, window,
                                                groups, timeline, roofs, warnings)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int kFormat = 1;
constexpr const char* kMark = "assay_profile";

bool is_amount(double value) { return value >= 0 && value < 1e40; }

bool is_sound(const Group& group) {
  const Work work = group.work.value_or(Work());
  return group.calls >= 1 && group.calls < kMostElements &&
         std::ranges::all_of(
             std::array{group.time, group.kernels, group.kernel.blocks, work.read, work.written,
                        work.flops.value_or(0), group.quiet_time.value_or(0)},
             is_amount);
}

bool is_sound(const Profile& profile) {
  const auto has_group = [&](const Mark& mark) {
    return mark.group < profile.groups.size() && mark.lane < profile.timeline.size() &&
           is_amount(mark.start) && is_amount(mark.duration);
  };
  return !profile.groups.empty() && is_amount(profile.busy) &&
         is_amount(profile.idle.value_or(0)) && is_amount(profile.steps) &&
         std::ranges::all_of(profile.groups, [](const Group& group) { return is_sound(group); }) &&
         std::ranges::all_of(profile.timeline, has_group) &&
         std::ranges::all_of(profile.roofs.figures,
                             [](const auto& figure) { return is_amount(figure.second); });
}

}  // namespace

Attributes attributes_of(const Ranked& row) {
  const auto number = [](std::optional<double> value) { return value ? Scalar(*value) : Scalar(); };
  const auto text = [](const std::string& value) {
    return value.empty() ? Scalar() : Scalar(value);
  };
  return {{"name", row.name},
          {"calls", static_cast<std::int64_t>(row.calls)},
          {"time", row.time},
          {"flops", number(row.flops)},
          {"bytes", number(row.bytes)},
          {"least_time", number(row.least_time)},
          {"lost", number(row.lost())},
          {"bound", text(row.bound)},
          {"cause", text(row.cause)},
          {"advice", text(row.advice)},
          {"roof", text(row.roof)},
          {"kernel", text(row.kernel)},
          {"occupancy", number(row.occupancy)},
          {"waves", number(row.waves)}};
}

std::string to_json(const Profile& profile) {
  Json rows = Json::array();
  double unknown = 0;
  for (const Ranked& ranked : rank(profile)) {
    Json& row = rows.emplace_back();
    for (const auto& [key, value] : attributes_of(ranked)) {
      std::visit(
          [&row, name = key]<class T>(const T& held) {
            if constexpr (std::is_same_v<T, std::monostate>) {
              row[name] = nullptr;
            } else {
              row[name] = held;
            }
          },
          value);
    }
    if (!ranked.least_time) unknown += ranked.time;
  }
  // Keys come out sorted, which puts the mark first.
  const Json json{{kMark, kFormat},
                  {"device", profile.device.name.empty() ? Json() : Json(profile.device.name)},
                  {"gpu_time", profile.on_gpu ? profile.busy : 0},
                  {"idle_time", profile.on_gpu ? Json(profile.idle) : Json(0)},
                  {"cpu_time", profile.on_gpu ? Json() : Json(profile.busy)},
                  {"outside_time", profile.on_gpu ? Json() : Json(profile.idle)},
                  {"unknown_time", unknown},
                  {"rows", rows},
                  {"warnings", profile.warnings},
                  {"seen", profile}};
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

bool is_saved_profile(std::string_view start) {
  return start.find(fmt::format("\"{}\"", kMark)) != std::string_view::npos;
}

Profile profile_from_json(std::string_view text) {
  const Json json = parse_json(text);
  try {
    if (json.at(kMark) != kFormat)
      throw UsageError("it is a profile of a later format: update assay");
    Profile profile = json.at("seen");
    if (is_sound(profile)) return profile;
  } catch (const Json::exception& error) {
    throw UsageError(fmt::format("it is a damaged profile ({})", error.what()));
  }
  throw UsageError("it is a damaged profile: some of its times or counts cannot be");
}

}  // namespace profile
}  // namespace assay
