// Long lists of tensors are not recorded, so an optimizer's parameters are taken from the backward
// pass before its step, which starts with a gradient of one and gives each of them its own. Where
// the step does show what it updates, the others are left out.
#include "profile/optimizers.hpp"

#include <algorithm>
#include <set>

namespace assay::profile {
namespace {

constexpr std::string_view kStep = "Optimizer.step#";

struct Step {
  std::uint32_t call = 0;
  std::string optimizer;
  double end = 0;
  double list_end = 0;  // Of the last operator on a list, which may call one for each tensor.
  std::multiset<std::vector<double>> updated;  // The shapes.
  bool more_state = false;
  bool countable = true;

  void add_child(const Operator& child) {
    const auto is = [&](std::string_view name) { return child.name.ends_with(name); };
    const bool sgd = optimizer == "SGD";
    const bool fused = child.name.starts_with("aten::_fused");
    more_state |= sgd ? is("mul_") : optimizer != "Adamax" && (is("maximum") || is("maximum_"));
    countable &= !(sgd && fused);  // Whether it has momentum does not show.
    if (child.operands.empty() || !(fused || is(sgd ? "add_" : "addcdiv_"))) return;
    const Operand& first = child.operands[0];
    if (first.tensor) updated.insert(first.tensor->dims);
    for (const Tensor& tensor : first.list) updated.insert(tensor.dims);
  }
};

// The steps that follow one backward pass.
void count(std::vector<Step>& steps, const std::vector<Tensor>& parameters, Steps& out) {
  for (Step& step : steps) {
    const bool shows = !step.updated.empty();
    if (!step.countable || (!shows && steps.size() > 1)) continue;
    std::vector<Tensor> own;
    for (const Tensor& parameter : parameters) {
      if (!shows || step.updated.extract(parameter.dims)) own.push_back(parameter);
    }
    out.work[step.call] = optimizer_work(step.optimizer, own, step.more_state);
  }
  steps.clear();
}

}  // namespace

Steps find_steps(const Trace& trace, const std::vector<std::uint32_t>& by_time) {
  Steps out;
  std::optional<std::vector<Tensor>> parameters;
  std::vector<Step> steps;
  std::vector<double> marked;
  for (const std::uint32_t call : by_time) {
    const Trace::HostCall& host = trace.calls[call];
    const Operator& op = trace.operators[host.call];
    const Tensor* first = op.tensor(0);
    Step* around = !steps.empty() && host.start <= steps.back().end ? &steps.back() : nullptr;
    if (op.name == "aten::ones_like" && first != nullptr && first->count() == 1) {
      if (around != nullptr) around->countable = false;  // With a closure, it holds the whole pass.
      count(steps, parameters.value_or(std::vector<Tensor>()), out);
      parameters.emplace();
    } else if (op.name == "torch::autograd::AccumulateGrad" && first != nullptr && parameters) {
      parameters->push_back(*first);
    } else if (op.name.starts_with("ProfilerStep#")) {
      marked.push_back(host.start);
    } else if (around == nullptr && op.name.starts_with(kStep)) {
      const std::string name = op.name.substr(kStep.size(), op.name.rfind('.') - kStep.size());
      if (steps.empty() || !parameters) out.starts.push_back(host.start);
      steps.push_back({call, name, host.start + host.duration});
    } else if (around != nullptr && op.name.starts_with("aten::") &&
               host.thread == trace.calls[around->call].thread &&
               host.start + host.duration / 2 > around->list_end) {
      if (op.name.starts_with("aten::_f")) around->list_end = host.start + host.duration;
      around->add_child(op);
    }
  }
  count(steps, parameters.value_or(std::vector<Tensor>()), out);
  if (!marked.empty()) out.starts = marked;
  return out;
}

}  // namespace assay::profile
