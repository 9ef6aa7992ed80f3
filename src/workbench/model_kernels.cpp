#include "workbench/model_kernels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/findings.hpp"
#include "device/gemm.hpp"
#include "device/small_kernels.hpp"
#include "result/device_ids.hpp"
#include "result/spreadsheet.hpp"
#include "runner/interrupt.hpp"
#include "runner/run.hpp"

namespace assay::workbench {
namespace {

// More tokens than these only repeat the work.
constexpr double kMostTokens = 4096;
constexpr double kMostTokensOnCpu = 256;
constexpr double kMostAttended = 1 << 18;

// Several times what rounding to BF16 gives.
constexpr double kMostError = 0.03;
constexpr int kSamples = 7;

std::int64_t whole(double count) { return std::max<std::int64_t>(std::llround(count), 1); }

Attributes key_of(std::size_t kernel, double tokens) {
  return {{"kernel", static_cast<std::int64_t>(kernel)}, {"tokens", whole(tokens)}};
}

// It is in no catalog, as its kernels come from the model. A finding is the time of one call.
Probe small_kernels_probe(const std::vector<SmallWork>& work, const std::set<double>& all_tokens) {
  const auto measure = [=](Device& device, Recorder& out) {
    const auto kernels = device.open<SmallKernels>();
    if (!kernels) throw NotOffered();
    for (std::size_t i = 0; i < work.size(); ++i) {
      const SmallWork& one = work[i];
      for (const double tokens : all_tokens) {
        out.step(one.kind, static_cast<double>(i) / static_cast<double>(work.size()));
        const SmallRun run = kernels->run({one.kind, whole(tokens), whole(one.parts),
                                           whole(one.width), whole(one.among), kSamples});
        if (!(run.error < kMostError))
          throw WrongAnswer(
              fmt::format("the {} is off by {:.2g} of its size", one.kind, run.error));
        for (const double seconds : run.seconds)
          out.add_value({"call", key_of(i, tokens), "1", "s"}, 0, seconds);
      }
    }
  };
  const auto analyse = [](const Record& record, const DeviceInfo& /*device*/) {
    Analysis out;
    for (const Series& series : record.series) {
      out.findings.push_back(median_finding("attention.between", "s", series.points.at(0).samples));
      out.findings.back().where = series.where;
    }
    return out;
  };
  return {.id = "attention.between", .measure = measure, .analyse = analyse};
}

class Timer {
 public:
  Timer(const LanguageModel& model, std::span<const Candidate> candidates, Found device)
      : model_(model),
        small_(small_work(model)),
        device_(std::move(device)),
        on_cpu_(text_at(device_.info.properties, "kind") == "cpu") {
    for (const Candidate& one : candidates) {
      for (const Phase phase : {Phase::kDecode, Phase::kPrefill})
        steps_.push_back(step_of(model, one.serving, phase));
    }
  }

  void run(const Found& device, const std::vector<std::string>& probes,
           const std::vector<std::string>& settings, const Catalog& catalog) {
    const Run run{.command = {"assay", "estimate"},
                  .devices = {device},
                  .tasks = plan_tasks(catalog, probes, Profile::kQuick, settings)};
    check_tasks(run.tasks, device.info);
    const Result result = execute(run, catalog).result;
    if (interrupted()) throw Interrupted();
    for (Record record : result.records) {
      if (record.wrong_answer) throw WrongAnswer(record.reason);
      if (record.status != Status::kOk)
        troubles.push_back(fmt::format("{} was not timed: {}.", record.probe, record.reason));
      record.device = device_.info.id;
      all.records.push_back(std::move(record));
    }
  }

  void time_products(const DeviceRates& rates, const Catalog& catalog) {
    std::map<std::string, std::set<std::string>> shapes;
    for (const Step& step : steps_) {
      for (const Layer& layer : step.products)
        shapes[rates.working_type(layer.work.dtype)].insert(to_text(shape_of(layer)));
    }
    for (const auto& [dtype, own] : shapes) {
      run(device_, {"gemm.burst"},
          {"dtypes=" + dtype, "search=100ms", fmt::format("shapes={}", fmt::join(own, ","))},
          catalog);
    }
  }

  void time_attention_and_small_kernels(const Found& device, Catalog catalog) {
    std::set<double> tokens;
    std::set<std::string> decode;
    std::set<std::string> prefill;
    for (const Step& step : steps_) {
      tokens.insert(small_tokens(step));
      for (const Attending& one : step.attention)
        (one.shape.causal ? prefill : decode)
            .insert(fmt::format("{}x{}", batch_of(one.shape), one.shape.keys));
    }
    catalog.insert(catalog.begin(), small_kernels_probe(small_, tokens));
    run(device, {"attention"},
        {fmt::format("decode={}", fmt::join(decode, ",")),
         fmt::format("prefill={}", fmt::join(prefill, ",")), fmt::format("heads={}", model_.heads),
         fmt::format("kv_heads={}", model_.kv_heads),
         fmt::format("head_size={}", model_.head_size)},
        catalog);
  }

  // A prefill lasts long enough for the card to reach its power limit.
  Expected expected(const Candidate& candidate) const {
    const auto burst = value_of("gemm.bf16.burst", {});
    const auto sustained = value_of("gemm.bf16.sustained", {});
    return {tokens_of(candidate, Phase::kDecode, 1),
            tokens_of(candidate, Phase::kPrefill,
                      burst && sustained ? std::max(*burst / *sustained, 1.0) : 1)};
  }

  Result all;
  std::vector<std::string> troubles;

 private:
  // The CPU's library has no batches, and no launch to save by one.
  GemmShape shape_of(const Layer& layer) const {
    const double batch = on_cpu_ ? 1 : layer.batch;
    return {whole(std::min(layer.m, on_cpu_ ? kMostTokensOnCpu : kMostTokens)),
            whole(layer.weights->n), whole(layer.weights->k), whole(batch)};
  }

  double batch_of(const AttentionShape& shape) const {
    const double most =
        shape.causal ? (on_cpu_ ? kMostTokensOnCpu : kMostTokens) * 4 : kMostAttended;
    return std::clamp(std::floor(most / shape.keys), 1.0, shape.batch);
  }

  double small_tokens(const Step& step) const {
    return std::min(step.tokens, (on_cpu_ ? kMostTokensOnCpu : kMostTokens) * 4);
  }

  std::optional<double> value_of(const std::string& id, const Attributes& where) const {
    for (const Record& record : all.records) {
      const Finding* found = find_finding(record.findings, id, where);
      if (found != nullptr && found->value > 0) return found->value;
    }
    return std::nullopt;
  }

  std::optional<double> product_seconds(const Layer& layer, const DeviceRates& rates) const {
    const GemmShape shape = shape_of(layer);
    Attributes where{{"m", shape.m}, {"n", shape.n}, {"k", shape.k}};
    if (shape.batch > 1) where["batch"] = shape.batch;
    const std::string id = "gemm." + rates.working_type(layer.work.dtype) + ".burst";
    auto rate = value_of(id, where);
    where["weights"] = "warm";
    if (!rate) rate = value_of(id, where);
    return rate ? std::optional(layer.work.flops.value_or(0) / *rate) : std::nullopt;
  }

  std::optional<double> tokens_of(const Candidate& candidate, Phase phase, double slowing) const {
    const Step step = step_of(model_, candidate.serving, phase);
    const bool decodes = phase == Phase::kDecode;
    double seconds = 0;
    for (const Layer& layer : step.products) {
      const auto one = product_seconds(layer, candidate.rates);
      if (!one) return std::nullopt;
      seconds += *one * layer.weights->layers * slowing;
    }
    for (const auto& [shape, layers, work] : step.attention) {
      const auto rate =
          value_of(decodes ? "attention.decode" : "attention.prefill",
                   {{"batch", whole(batch_of(shape))}, {"length", whole(shape.keys)}});
      if (!rate) return std::nullopt;
      seconds += layers * (decodes ? work.bytes() : work.flops.value_or(0) * slowing) / *rate;
    }
    for (std::size_t kernel = 0; const SmallWork& one : small_) {
      const auto call = value_of("attention.between", key_of(kernel++, small_tokens(step)));
      if (!call) return std::nullopt;
      seconds += one.calls * *call * step.tokens / small_tokens(step);
    }
    return step.tokens / seconds;
  }

  const LanguageModel& model_;
  std::vector<Step> steps_;
  std::vector<SmallWork> small_;
  Found device_;
  bool on_cpu_;
};

// The same device, as PyTorch names it.
std::string torch_name(const std::string& id) {
  if (id.starts_with("torch:")) return id;
  const std::string family = backend_of(id);
  return "torch:" +
         (family == "ascend"      ? "npu"
          : family == "cambricon" ? "mlu"
                                  : family) +
         id.substr(family.size());
}

}  // namespace

void measure_here(const LanguageModel& model, const std::string& device, const Toolbox& toolbox,
                  std::span<Candidate> candidates) {
  const std::string dtype = candidates.front().serving.dtype;
  if (dtype == "int4")
    throw UsageError("--measure cannot time INT4, as the vendors' libraries have no such product");
  catch_interrupts();
  const std::vector<Found> named =
      choose_devices(toolbox.backends, device, kDefaultTimeoutSeconds).devices;
  if (named.size() > 1) throw UsageError("--measure takes one device");
  const Found bridged = located("--measure times attention through PyTorch", [&] {
    return choose_devices(toolbox.backends, torch_name(named[0].info.id), kDefaultTimeoutSeconds)
        .devices.at(0);
  });
  // Only CUDA's own back end launches the products from a graph.
  const Found own = named[0].info.id.starts_with("cuda:") ? named[0] : bridged;
  const bool on_cpu = text_at(own.info.properties, "kind") == "cpu";
  Timer timer(model, candidates, own);
  std::vector<std::string> probes{"memory.bandwidth", "gemm.burst"};
  if (!on_cpu) probes.emplace_back("gemm.sustained");
  timer.run(own, probes,
            {dtype == "bf16" ? "gemm.burst.dtypes=main" : "gemm.burst.dtypes=main," + dtype},
            toolbox.catalog);
  DeviceRates rates = rates_of(timer.all, own.info);
  if (!rates.products.empty()) timer.time_products(rates, toolbox.catalog);
  timer.time_attention_and_small_kernels(bridged, toolbox.catalog);
  std::ranges::copy(timer.troubles, std::back_inserter(rates.caveats));
  if (dtype == "fp8" || dtype == "int8") {
    rates.caveats.emplace_back(
        "the rates to expect take a runtime that converts and scales within its products. Plain "
        "PyTorch does not, and can be half as fast.");
  }
  if (!own.info.id.starts_with("cuda:") || dtype != "bf16") {
    rates.caveats.emplace_back(
        "the rates to expect have been held to a real model's only in BF16 through CUDA.");
  }
  for (Candidate& candidate : candidates) {
    candidate.rates = rates;
    candidate.source = "measured here";
    candidate.expected = timer.expected(candidate);
    if (candidate.expected.whole() || !timer.troubles.empty()) continue;
    candidate.rates.caveats.emplace_back(
        "one of the model's kernels did not fit in the free memory, so there is no rate to "
        "expect.");
  }
}

}  // namespace assay::workbench
