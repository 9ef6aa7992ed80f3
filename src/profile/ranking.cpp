#include "profile/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/occupancy.hpp"
#include "profile/least_time.hpp"
#include "report/kernel_names.hpp"
#include "result/numbers.hpp"
#include "result/units.hpp"

namespace assay::profile {
namespace {

// An operator with more shapes than this has its smaller ones in one row.
constexpr std::size_t kMostShapes = 12;

// A row that is this near its least time needs no cause.
constexpr double kNear = 0.8;

// Starting and ending are much of a kernel that is as short as this.
constexpr double kShortKernel = 5e-6;

// Likewise of an operator on a CPU. It takes many such calls to matter.
constexpr double kShortCall = 20e-6;
constexpr double kManyCalls = 100;

void add_launch(Ranked& row, const KernelShape& kernel, const Trace::Device& device) {
  const SmLimits* sm = find_sm_limits(device.architecture);
  const auto block =
      block_shape({{"registers", kernel.registers}, {"shared", kernel.shared}}, kernel.threads);
  if (sm == nullptr || !block || device.sms == 0) return;
  const Occupancy occupancy = occupancy_of(*sm, *block);
  if (occupancy.blocks == 0) return;
  row.waves = kernel.blocks / (device.sms * occupancy.blocks);
  row.occupancy = occupancy.share * std::min(*row.waves, 1.0);
}

using Said = std::optional<std::pair<std::string, std::string>>;  // What was seen; what to try.

Said from_operands(const Group& group, const Profile& profile) {
  if (!group.work) return std::nullopt;
  const Work& work = *group.work;
  const double kernels = group.kernels / group.calls;
  if (work.kind >= Work::kToDevice && group.name.find("Pageable") != std::string::npos) {
    return {{"The host's memory is not pinned.",
             "Use pinned memory: pin_memory=True, or cudaMallocHost."}};
  }
  if (work.kind == Work::kToPeer && group.name.starts_with("collective")) {
    return {{"",
             "A collective's time includes its wait for the slowest rank: see whether they arrive "
             "together."}};
  }
  if (group.name.starts_with("Optimizer.") && profile.on_gpu &&
      group.kernel.name.find("Fused") == std::string::npos) {
    return {{fmt::format("A step passes over the parameters in {} kernels.", format_count(kernels)),
             "Give the optimizer fused=True."}};
  }
  if (work.unaligned && profile.on_gpu) {
    return {{"Its rows are not multiples of 16 bytes, which rules out the fastest kernels.",
             "Pad the odd dimension to a multiple of 64."}};
  }
  if (work.strided) {
    return {{"Its operands lie in different orders, so one is read or written with a stride.",
             "Keep them in one layout."}};
  }
  return std::nullopt;
}

// PyTorch's batch norm of images, unless their channels come last.
bool has_a_block_a_channel(const Group& group) {
  const auto is = [&](const char* name) {
    return group.kernel.name.find(name) != std::string::npos;
  };
  return std::ranges::count(group.shape, 'x') == 3 &&
         (is("batch_norm_collect_statistics_kernel") || is("batch_norm_backward_kernel"));
}

Said from_launch(const Group& group, const Ranked& row, const Profile& profile) {
  constexpr double kPoorlyFilled = 0.75;
  constexpr double kFewWarps = 0.2;
  if (group.kernels == 0 || group.kernel.blocks == 0) return std::nullopt;
  if (const double each = group.time / group.kernels; each < kShortKernel) {
    return {{fmt::format("Its kernels take {} each, much of which is starting and ending.",
                         format_quantity(each, "s")),
             "Fuse it with its neighbours, as torch.compile does, or give each call more work."}};
  }
  if (has_a_block_a_channel(group) && row.waves && *row.waves < kPoorlyFilled) {
    return {{fmt::format("It launches one block for each of {} channels, too few to fill the GPU.",
                         format_count(group.kernel.blocks)),
             "Give the model and its input memory_format=torch.channels_last."}};
  }
  if (group.kernel.blocks < kPoorlyFilled * profile.device.sms) {
    return {{fmt::format("It launches {} blocks for {} SMs.", format_count(group.kernel.blocks),
                         format_count(profile.device.sms)),
             "Give each call more work, or split the work into more blocks."}};
  }
  if (row.waves > 1 && *row.waves / std::ceil(*row.waves) < kPoorlyFilled) {
    return {{fmt::format("The last of its {:.0f} waves of blocks is only {} full.",
                         std::ceil(*row.waves),
                         format_rough_percent(*row.waves - std::floor(*row.waves))),
             "Choose a size or a tile that makes whole waves."}};
  }
  if (group.work && !group.work->multiplies() && row.occupancy && *row.occupancy < kFewWarps) {
    return {{fmt::format("Its blocks fill {} of the SMs' room for warps.",
                         format_rough_percent(*row.occupancy)),
             "Launch more threads, or use fewer registers ('assay occupancy')."}};
  }
  return std::nullopt;
}

Said from_calls(const Group& group, const Profile& profile) {
  const double each = group.time / group.calls;
  if (profile.on_gpu || each >= kShortCall || group.calls < kManyCalls) return std::nullopt;
  return {{fmt::format("Its {} calls take only {} each.", format_count(group.calls),
                       format_quantity(each, "s")),
           "Every call has a fixed cost: make fewer, on larger tensors."}};
}

// Work that is large because of what it makes, and not of what it is given.
Said from_output(const Group& group) {
  constexpr double kLarge = 1 << 20;
  if (!group.work || group.work->written < std::max(kLarge, 2 * group.work->read))
    return std::nullopt;
  const std::string size = format_size(group.work->written);
  if (group.name == "aten::embedding_dense_backward") {
    return {{fmt::format("Each call writes a gradient for the whole table, {}.", size),
             "If the optimizer allows it, give the embedding sparse=True."}};
  }
  if (group.name != "aten::zero_" && group.name != "aten::fill_") return std::nullopt;
  return {{fmt::format("Each call fills {}{}.", size,
                       group.within.empty() ? "" : " for " + group.within),
           group.within == "aten::one_hot"
               ? "Use the indices themselves, as embedding, gather and cross_entropy do."
               : "See whether the program can do without a tensor of that size."}};
}

// What would lower the least time itself.
std::string beyond_the_roof(const Group& group, const Ranked& row, const Profile& profile) {
  if (row.bound == "compute" && profile.on_gpu && working_dtype(group, profile.roofs) == "fp32") {
    return "TF32 or BF16 would put it on the tensor cores.";
  }
  return can_be_fused(group) && row.bound == "memory"
             ? "Fusing it with its neighbours, as torch.compile does, would save bytes."
             : "";
}

Ranked row_of(const Group& group, const Profile& profile) {
  Ranked row{.name = name_of(group),
             .calls = group.calls,
             .time = group.time,
             .kernel = kernel_name(group.kernel.name)};
  if (group.work) {
    if (group.work->flops) row.flops = *group.work->flops * group.calls;
    row.bytes = group.work->bytes() * group.calls;
  }
  if (const auto least = least_time(group, profile.roofs)) {
    row.least_time = std::min(least->seconds * group.calls, group.time);
    row.bound = least->bound;
    row.roof = least->roof;
  }
  add_launch(row, group.kernel, profile.device);
  if (group.counters) {
    if (const auto cause = cause_of(*group.counters)) {
      std::tie(row.bound, row.roof, row.cause, row.advice) =
          std::tie(cause->bound, cause->label, cause->seen, cause->advice);
    }
    return row;
  }
  Said said;
  if (!(row.least_time > kNear * row.time)) {
    said = from_operands(group, profile);
    if (!said) said = from_launch(group, row, profile);
    if (!said) said = from_calls(group, profile);
  }
  if (!said) row.avoidable = (said = from_output(group)).has_value();
  std::tie(row.cause, row.advice) =
      said.value_or(std::pair("", beyond_the_roof(group, row, profile)));
  return row;
}

// The first part, which is the longest, speaks for them all.
void merge(Ranked& row, const Ranked& more) {
  row.calls += more.calls;
  row.time += more.time;
  for (const auto sum : {&Ranked::flops, &Ranked::bytes, &Ranked::least_time}) {
    row.*sum = row.*sum && more.*sum ? std::optional(*(row.*sum) + *(more.*sum)) : std::nullopt;
  }
  row.groups.insert(row.groups.end(), more.groups.begin(), more.groups.end());
}

// `rows` are one operator's. Those that share a name become one, and so do its many small shapes.
void add_rows(std::vector<Ranked>& all, const std::string& name, std::vector<Ranked> rows) {
  std::ranges::stable_sort(rows, std::greater(), &Ranked::time);
  std::map<std::string, std::size_t> places;
  const std::size_t first = all.size();
  for (Ranked& row : rows) {
    if (!places.contains(row.name) && all.size() - first >= kMostShapes)
      row.name = name + ", other shapes";
    const auto [place, is_new] = places.try_emplace(row.name, all.size());
    is_new ? all.push_back(std::move(row)) : merge(all[place->second], row);
  }
}

}  // namespace

std::string name_of(const Group& group) {
  return group.name + (group.shape.empty() ? "" : " " + group.shape) +
         (group.within.empty() ? "" : " in " + group.within);
}

bool can_be_fused(const Group& group) {
  return group.work && group.work->kind == Work::kStream && group.name.starts_with("aten::") &&
         group.work->read > 0 && group.name != "aten::embedding_dense_backward";
}

std::vector<Ranked> rank(const Profile& profile) {
  std::map<std::tuple<std::string, bool, std::string>, std::vector<Ranked>> by_operator;
  for (std::size_t i = 0; i < profile.groups.size(); ++i) {
    const Group& group = profile.groups[i];
    Ranked row = row_of(group, profile);
    row.groups = {i};
    by_operator[{group.name, row.least_time.has_value(), group.counters ? row.roof : ""}].push_back(
        std::move(row));
  }
  std::vector<Ranked> rows;
  for (auto& [key, parts] : by_operator) add_rows(rows, std::get<0>(key), std::move(parts));
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Ranked& row) { return std::pair(row.lost(), row.time); });
  return rows;
}

}  // namespace assay::profile
