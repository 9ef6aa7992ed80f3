#include "profile/attribution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "profile/optimizers.hpp"
#include "report/kernel_names.hpp"

namespace assay::profile {
namespace {

constexpr std::uint32_t kNone = UINT32_MAX;

// Lists of tensors are recorded without their type, but a kernel's name has it.
std::string dtype_in(const std::string& kernel) {
  constexpr auto kHints =
      std::to_array<std::pair<const char*, const char*>>({{"OpaqueType<1u>", "uint8"},
                                                          {"OpaqueType<2u>", "int16"},
                                                          {"OpaqueType<4u>", "int32"},
                                                          {"OpaqueType<8u>", "int64"},
                                                          {"Functor<c10::BFloat16", "bf16"},
                                                          {"Functor<c10::Half", "fp16"},
                                                          {"Functor<float", "fp32"},
                                                          {"Functor<double", "fp64"}});
  for (const auto& [hint, dtype] : kHints) {
    if (kernel.find(hint) != std::string::npos) return dtype;
  }
  return "";
}

// A copy's own bytes say more than the operator around it.
std::optional<Work> transfer_work(const Trace::GpuWork& work, const std::string& name) {
  if (work.kind == Trace::GpuWork::kKernel || work.bytes == 0) return std::nullopt;
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  const Work::Kind kind = has("HtoD")   ? Work::kToDevice
                          : has("DtoH") ? Work::kToHost
                          : has("PtoP") ? Work::kToPeer
                                        : Work::kStream;
  const bool reads = kind == Work::kStream && work.kind == Trace::GpuWork::kCopy;
  return Work{.kind = kind,
              .flops = 0,
              .read = reads ? work.bytes : 0,
              .written = work.bytes,
              .shape = fmt::format("{:.0f} B", work.bytes)};
}

// Only its caller says why a copy, a fill or a scatter was made.
bool serves_its_caller(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"aten::copy_", "aten::zero_", "aten::fill_", "aten::scatter_", "aten::scatter_add_",
       "aten::index_add_", "aten::_index_put_impl_"});
  return std::ranges::count(kNames, name) > 0;
}

class Attribution {
 public:
  Attribution(const Trace& trace, Groups& groups)
      : trace_(trace), groups_(groups), nodes_(trace.calls.size()) {
    nest();
    add_steps();
    for (const std::uint32_t call : order_) {
      const std::uint32_t parent = nodes_[call].parent;
      Node& node = nodes_[call];
      node.owner = parent != kNone && nodes_[parent].owner != kNone ? nodes_[parent].owner
                   : work_at(call)                                  ? call
                                                                    : kNone;
      const bool is_operator = name_at(call).starts_with("aten::") ||
                               name_at(call).find("Backward") != std::string::npos;
      node.outermost = parent != kNone && nodes_[parent].outermost != kNone
                           ? nodes_[parent].outermost
                       : is_operator ? call
                                     : kNone;
    }
  }

  Attributed of_gpu() {
    std::vector<Trace::GpuWork> all = trace_.work;
    std::ranges::stable_sort(all, {}, &Trace::GpuWork::start);
    move_steps_to_the_gpu(all);
    for (const Trace::GpuWork& work : all) {
      Piece piece{work.start, work.duration, &trace_.shapes[work.shape],
                  0,          work.device,   work.stream};
      place(piece, work);
      result_.pieces.push_back(piece);
    }
    return std::move(result_);
  }

  // An operator whose work is known takes all of its time. Any other takes what those within it
  // leave.
  Attributed of_cpu() {
    std::vector<double> inside(nodes_.size());
    for (const std::uint32_t call : order_) {
      if (nodes_[call].parent != kNone) inside[nodes_[call].parent] += trace_.calls[call].duration;
    }
    for (const std::uint32_t call : order_) {
      const Trace::HostCall& host = trace_.calls[call];
      const bool owns = nodes_[call].owner == call;
      if (!owns && (nodes_[call].owner != kNone || name_at(call).find("::") == std::string::npos ||
                    name_at(call).starts_with("autograd::")))
        continue;
      result_.pieces.push_back({host.start,
                                owns ? host.duration : std::max(host.duration - inside[call], 0.0),
                                nullptr, group_at(call, owns ? work_at(call) : std::nullopt), 0,
                                static_cast<int>(host.thread), true, host.call});
    }
    std::ranges::stable_sort(result_.pieces, {}, &Piece::start);
    return std::move(result_);
  }

 private:
  struct Node {
    std::uint32_t parent = kNone;
    std::uint32_t owner = kNone;  // The outermost call around it, or itself, whose work is known.
    std::uint32_t outermost = kNone;  // Likewise of any operator.
    std::uint32_t group = kNone;      // Once a piece has been given to it.
  };

  const Operator& operator_at(std::uint32_t call) const {
    return trace_.operators[trace_.calls[call].call];
  }
  const std::string& name_at(std::uint32_t call) const { return operator_at(call).name; }

  // Finds the call that each call and each launch lies in, on its own thread.
  void nest() {
    const auto place_of = [](const Trace::HostCall& call) {
      return std::tuple(call.thread, call.start, -call.duration);
    };
    order_.resize(nodes_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {},
                             [&](std::uint32_t call) { return place_of(trace_.calls[call]); });
    const auto around = [&](std::uint32_t call, const Trace::HostCall& inner) {
      // Old traces count in whole microseconds, so a call may seem to start as the last one ends.
      const double middle = inner.start + inner.duration / 2;
      for (; call != kNone; call = nodes_[call].parent) {
        const Trace::HostCall& outer = trace_.calls[call];
        if (outer.thread != inner.thread) return kNone;
        if (middle <= outer.start + outer.duration && outer.duration > 0) break;
      }
      return call;
    };
    for (std::uint32_t before = kNone; const std::uint32_t call : order_) {
      nodes_[call].parent = around(std::exchange(before, call), trace_.calls[call]);
      by_id_[trace_.calls[call].id] = call;
    }
    by_id_.erase(-1);
    std::vector<Trace::HostCall> launches = trace_.launches;
    std::ranges::sort(launches, {}, place_of);
    std::uint32_t last = kNone;
    auto next = order_.begin();
    for (const Trace::HostCall& launch : launches) {
      while (next != order_.end() && place_of(trace_.calls[*next]) <= place_of(launch))
        last = *next++;
      const bool has_operators = last != kNone && trace_.calls[last].thread == launch.thread;
      last = has_operators ? last : kNone;
      if (has_operators) by_launch_[launch.id] = around(last, launch);
    }
    by_launch_.erase(-1);
  }

  void add_steps() {
    std::vector<std::uint32_t> by_time = order_;
    std::ranges::stable_sort(by_time, {},
                             [&](std::uint32_t call) { return trace_.calls[call].start; });
    Steps steps = find_steps(trace_, by_time);
    result_.steps = std::move(steps.starts);
    step_work_ = std::move(steps.work);
  }

  // The host may be several steps ahead. On the GPU, a step begins with the first work that was
  // launched after the host began it.
  void move_steps_to_the_gpu(const std::vector<Trace::GpuWork>& by_start) {
    if (result_.steps.empty()) return;
    std::unordered_map<std::int64_t, double> launch_times;
    for (const Trace::HostCall& launch : trace_.launches) launch_times[launch.id] = launch.start;
    launch_times.erase(-1);
    const std::vector<double> on_host = std::exchange(result_.steps, {});
    auto step = on_host.begin();
    for (const Trace::GpuWork& work : by_start) {
      const auto launch = launch_times.find(work.correlation);
      const std::uint32_t call = launcher_of(work);
      const double launched = launch != launch_times.end() ? launch->second
                              : call != kNone              ? trace_.calls[call].start
                                                           : work.start;
      for (; step != on_host.end() && *step <= launched; ++step)
        result_.steps.push_back(work.start);
    }
  }

  const std::optional<Work>& work_at(std::uint32_t call) {
    if (const auto step = step_work_.find(call); step != step_work_.end()) return step->second;
    const auto [entry, is_new] = work_.try_emplace(trace_.calls[call].call);
    if (is_new) entry->second = work_of(operator_at(call));
    return entry->second;
  }

  std::uint32_t group_of(Group group) {
    if (group.work) {
      const Work& work = *group.work;
      group.shape = work.dtype.empty() ? work.shape : work.shape + " " + work.dtype;
    }
    const auto [entry, is_new] =
        groups_.by_key.try_emplace(fmt::format("{}\n{}\n{}\n{} {}", group.name, group.shape,
                                               group.within, group.work ? group.work->bytes() : -1,
                                               group.work ? group.work->flops.value_or(0) : -1),
                                   groups_.all.size());
    if (is_new) groups_.all.push_back(std::move(group));
    return entry->second;
  }

  std::uint32_t group_at(std::uint32_t call, const std::optional<Work>& work) {
    const std::uint32_t outer = nodes_[call].outermost;
    const bool by_caller = serves_its_caller(name_at(call)) && outer != call && outer != kNone;
    const auto key =
        std::tuple(trace_.calls[call].call, by_caller ? trace_.calls[outer].call : kNone,
                   work ? work->bytes() : -1);
    if (const auto known = group_by_call_.find(key); known != group_by_call_.end())
      return known->second;
    std::string within = by_caller ? name_at(outer) : "";
    within.erase(0, within.rfind(' ') + 1);  // "autograd::engine::evaluate_function: MmBackward0"
    return group_by_call_[key] = group_of({.name = name_at(call), .within = within, .work = work});
  }

  std::uint32_t launcher_of(const Trace::GpuWork& work) const {
    if (const auto launch = by_launch_.find(work.correlation); launch != by_launch_.end())
      return launch->second;
    const auto call = by_id_.find(work.external);
    return call == by_id_.end() ? kNone : call->second;
  }

  void place(Piece& piece, const Trace::GpuWork& work) {
    const std::string& kernel = piece.kernel->name;
    const std::optional<Work> transfer = transfer_work(work, kernel);
    const std::uint32_t launcher = launcher_of(work);
    const std::uint32_t owner = launcher == kNone ? kNone : nodes_[launcher].owner;
    const bool has_operator = launcher != kNone && name_at(launcher).starts_with("aten::");
    const std::uint32_t call = owner != kNone ? owner : has_operator ? launcher : kNone;
    if (transfer && (owner == kNone || transfer->kind != Work::kStream)) {
      piece.group = group_of({.name = kernel, .work = transfer});
    } else if (call == kNone) {
      const auto [entry, is_new] = group_by_kernel_.try_emplace(work.shape);
      if (is_new) entry->second = group_of({.name = kernel_name(kernel)});
      piece.group = entry->second;
    } else {
      std::uint32_t& group = nodes_[call].group;
      piece.first = group == kNone;
      if (piece.first)
        group = group_at(
            call, owner != kNone ? work_at(call) : work_of(operator_at(call), dtype_in(kernel)));
      piece.group = group;
    }
  }

  const Trace& trace_;
  Groups& groups_;
  std::vector<Node> nodes_;           // For each of the trace's calls.
  std::vector<std::uint32_t> order_;  // Each call comes after those around it.
  std::unordered_map<std::int64_t, std::uint32_t> by_id_;
  std::unordered_map<std::int64_t, std::uint32_t> by_launch_;
  std::unordered_map<std::uint32_t, std::optional<Work>> work_;
  std::unordered_map<std::uint32_t, std::optional<Work>> step_work_;
  std::unordered_map<std::uint32_t, std::uint32_t> group_by_kernel_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, double>, std::uint32_t> group_by_call_;
  Attributed result_;
};

}  // namespace

Attributed attribute(const Trace& trace, bool on_gpu, Groups& groups) {
  Attribution attribution(trace, groups);
  return on_gpu ? attribution.of_gpu() : attribution.of_cpu();
}

}  // namespace assay::profile
