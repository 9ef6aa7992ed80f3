// Multiply-adds whose operands never leave the core, so that only the arithmetic units limit them.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/findings.hpp"
#include "analysis/statistics.hpp"
#include "device/peak_math.hpp"
#include "probes/compute/pace.hpp"
#include "probes/compute/untried.hpp"
#include "probes/number_types.hpp"
#include "probes/probe.hpp"
#include "probes/traits.hpp"

namespace assay {
namespace {

// Long enough to dwarf a kernel's start and end; short enough that all samples together are a
// burst.
constexpr double kSampleSeconds = 0.003;
constexpr int kHalfSamples = 3;
constexpr int kMostDoublings = 4;

// Were the work optimised away, half as much would take as long, and so show half the rate in every
// sample. So it does when threads take turns on a core, until a sample outlasts their turns.
bool keeps_up(double best_of_half, double worst_of_whole) {
  return best_of_half > 0.6 * worst_of_whole;
}

// Only the series "vector" and "tensor" give a peak, and only a peak is ever a roof.
std::string series_of(const MathKernel& kernel) {
  if (kernel.sparse) return "sparse";
  if (kernel.fp16_sums) return "fp16_sums";
  if (kernel.zeros) return "zeros";
  return kernel.tensor ? "tensor" : "vector";
}

void time_kernel(PeakMath& math, const MathKernel& kernel, int team, Recorder& out) {
  const Series shape{series_of(kernel), with_team(where_of(kernel), team), "1",
                     rate_unit(kernel.dtype)};
  const auto time = [&](std::int64_t loops, int samples) {
    const std::vector<Sample> timed = math.compute(kernel, team, loops, samples);
    out.add_rates(shape, timed.front().work, timed);
    return std::ranges::minmax(timed, {}, &Sample::seconds);
  };
  const auto burst = [&](std::int64_t loops) {
    if (kernel.tensor) math.rest();
    return time(loops, count_at(out.params(), "samples"));
  };
  std::int64_t loops = find_pace(math, kernel, team).loops_in(kSampleSeconds);
  auto whole = burst(loops);
  auto half = time(loops / 2, kHalfSamples);
  for (int doubled = 0; doubled < kMostDoublings && 2 * loops <= kMostLoops; ++doubled) {
    if (keeps_up(half.min.rate(), whole.max.rate())) break;
    loops *= 2;
    half = std::exchange(whole, burst(loops));
  }
}

// The figures that a vendor puts first, by the instruction that reaches them.
bool is_main(const MathKernel& variant, const Limits& limits) {
  const std::string fastest = limits.fastest("compute.tensor." + variant.dtype + ".sparse");
  return variant.sparse && (fastest.empty() || fastest == variant.instruction) &&
         (variant.dtype == "bf16" || variant.dtype == "fp8" || variant.dtype == "fp4");
}

// The vector units first, since they get no rest.
std::vector<MathKernel> kernels_to_time(const PeakMath& math, const Recorder& out) {
  const Limits limits(out.device());
  std::vector<MathKernel> kernels = math.kernels();
  for (const MathKernel& variant : math.variants()) {
    const std::string kind = !variant.tensor               ? "dp4a"
                             : variant.dtype == "fp8_e5m2" ? "e5m2"
                                                           : series_of(variant);
    if (chosen(out.params(), "variants", kind) ||
        (chosen(out.params(), "variants", "main") && is_main(variant, limits))) {
      kernels.push_back(variant);
    }
  }
  std::ranges::stable_sort(kernels, {}, &MathKernel::tensor);
  return kernels;
}

void measure(PeakMath& math, Recorder& out) {
  std::vector<std::pair<MathKernel, int>> runs;
  for (const MathKernel& kernel : kernels_to_time(math, out)) {
    if (!chosen(out.params(), "dtypes", kernel.dtype == "fp8_e5m2" ? "fp8" : kernel.dtype))
      continue;
    for (const int team : math.teams()) runs.emplace_back(kernel, team);
  }
  if (runs.empty()) throw Unavailable("the device has no instruction for the chosen types");
  double done = 0;
  for (const auto& run : runs) {
    out.step(run.first.name(), done++ / static_cast<double>(runs.size()));
    attempt(run.first, out, [&] { time_kernel(math, run.first, run.second, out); });
  }
}

bool time_follows_work(const Series& series) {
  if (series.points.size() < 2) return true;
  const auto half = quantile(series.points[series.points.size() - 2].samples, 1);
  const auto whole = quantile(series.points.back().samples, 0);
  return !half || !whole || keeps_up(*half, *whole);
}

// Zeros take as many cycles as any number, so they have no limits of their own.
std::string limited_as(const std::string& id) {
  return id.ends_with(".zeros") ? id.substr(0, id.rfind('.')) + ".peak" : id;
}

Finding instruction_finding(const Series& series, const Rates& rates) {
  const bool peak = series.name == "vector" || series.name == "tensor";
  const std::string id = fmt::format("compute.{}{}.{}", series.name == "vector" ? "" : "tensor.",
                                     text_at(series.where, "dtype"), peak ? "peak" : series.name);
  Attributes where = series.where;
  where.erase("dtype");
  where.erase("untried");
  if (time_follows_work(series)) {
    Finding rate = rates.finding(limited_as(id), where, series.y_unit, series.points.back());
    rate.id = id;
    rate.lower_bound = may_fall_short(series, rate);
    return rate;
  }
  Finding refused = inconclusive(id, series.y_unit, "twice the work did not take twice the time");
  refused.where = where;
  return refused;
}

// For each type and team, the fastest instruction.
std::vector<Finding> headlines(const std::vector<Finding>& findings, const Limits& limits) {
  std::vector<Finding> best;
  for (Finding finding : findings) {
    finding.instruction = text_at(finding.where, "instruction");
    finding.where.erase("instruction");
    const std::string id = limited_as(finding.id);
    const std::string fastest = limits.fastest(id);
    const auto ceiling = limits.per_cycle(id);
    const auto own = limits.per_cycle(id, finding.instruction);
    finding.lower_bound |= (!fastest.empty() && fastest != finding.instruction) || own < ceiling;
    const auto rival = std::ranges::find_if(best, [&](const Finding& known) {
      return known.id == finding.id && known.where == finding.where;
    });
    if (rival == best.end()) {
      best.push_back(finding);
    } else {
      finding.lower_bound = rival->lower_bound = finding.lower_bound && rival->lower_bound;
      if (finding.value > rival->value) *rival = finding;
    }
  }
  for (Finding& finding : best) finding.lower_bound = is_lower_bound(finding, best);
  return best;
}

// The samples show only that the cores slow each other. The cause is named where the system gives
// evidence of one.
void warn_of_shared_cores(Analysis& out, const Record& record, const DeviceInfo& device) {
  const Finding* all = find_finding(out.findings, "compute.fp32.peak");
  const Finding* one = find_finding(out.findings, "compute.fp32.peak", with_team({}, 1));
  if (all == nullptr || one == nullptr || !all->per_cycle || !one->per_cycle) return;
  const double share = *all->per_cycle / *one->per_cycle;
  if (!(share < 0.8)) return;
  std::string_view cause = "The cores may be of unlike kinds, or other work may have shared them.";
  if (number_at(record.conditions, "other_load") > 0.05 ||
      text_at(record.conditions, "throttling").find("cpu quota") != std::string::npos) {
    cause = "Other programs or a CPU quota took some of their time.";
  } else if (number_at(device.properties, "core_kinds") > 1) {
    cause = "This CPU has cores of unlike kinds, and one thread runs on the fastest.";
  } else if (flag_at(device.properties, "virtual").value_or(false)) {
    // Two threads of one core do half each. A guest sees neither its host's load nor its kinds.
    cause = share > 0.4 && share < 0.6
                ? "They are probably hardware threads that a hypervisor calls cores: judge this "
                  "CPU by its one-thread figures."
                : "A virtual machine's cores may share a real one, with each other or with other "
                  "guests, or be of unlike kinds.";
  }
  out.warnings.push_back(fmt::format("Together, each core does {:.0f}% of what one does alone. {}",
                                     share * 100, cause));
}

Analysis analyse(const Record& record, const DeviceInfo& device) {
  const Rates rates(device);
  std::vector<Finding> each;
  Analysis out;
  for (const Series& series : record.series) {
    if (series.points.empty()) continue;
    const Finding rate = instruction_finding(series, rates);
    if (is_untried(series) && (!rate.value || rate.above_limit)) {
      out.warnings.push_back(fmt::format(
          "{} with {} is left out: assay's untried kernel gave a rate that cannot be right.",
          rate.id, text_at(series.where, "instruction")));
    } else {
      each.push_back(rate);
    }
  }
  out.findings = headlines(each, rates.limits());
  out.findings.insert(out.findings.end(), each.begin(), each.end());
  warn_of_shared_cores(out, record, device);
  return out;
}

Metrics metrics() {
  constexpr Traits kTensorRate = arithmetic_rate(kPowerNoise, /*at_limit=*/true);
  Metrics all = of_each_type(
      {{"compute.{dtype}.peak", "{dtype} peak", arithmetic_rate({}, /*at_limit=*/true), "vector",
        "Independent multiply-adds on the vector units, on random data, for some milliseconds. A "
        "multiply-add is two operations. The headline is the fastest instruction's."}});
  const Metrics tensor = of_each_type(
      {
          {"compute.tensor.{dtype}.peak", "Tensor {dtype} peak", kTensorRate, "tensor",
           "Dense multiply-adds on the matrix units, on random data, for some milliseconds. A "
           "multiply-add is two operations. The headline is the fastest instruction's."},
          {"compute.tensor.{dtype}.sparse", "Sparse {dtype} peak", kTensorRate, "sparse",
           "The same with half of one matrix zeros, in the pattern that the matrix units skip. The "
           "zeros' operations are counted, as the vendor counts them."},
          {"compute.tensor.{dtype}.zeros", "Tensor {dtype} peak on zeros", kTensorRate, "zeros",
           "The dense kernel on operands that are all zeros. They flip no bits, so they draw less "
           "power. It is for comparison with other benchmarks."},
      },
      /*fp4=*/true);
  all.insert(all.end(), tensor.begin(), tensor.end());
  all.push_back({"compute.tensor.{dtype:fp8_e5m2}.peak", "Tensor E5M2 peak", kTensorRate, "tensor",
                 "The tensor peak in FP8's other format, which has five bits of exponent."});
  all.push_back({"compute.tensor.{dtype:fp16|fp8}.fp16_sums", "Tensor {dtype} peak, FP16 sums",
                 kTensorRate, "fp16_sums",
                 "The tensor peak with the sums kept in FP16, not in FP32."});
  return all;
}

}  // namespace

Probe compute_peak() {
  return {
      .id = "compute.peak",
      .question = "How much arithmetic can the vector and tensor units do?",
      .how =
          "Every SM or core runs independent multiply-adds on random data in registers, for "
          "about 3 ms a sample, with each instruction that the chip offers. A multiply-add "
          "is two operations, and a peak's matrices are dense. The limit is taken at the clock "
          "that the kernel observed.",
      .from = Profile::kQuick,
      .hot = true,
      .parameters = {samples_parameter(7, 11, 15),
                     names_parameter(
                         "dtypes", "number types to time",
                         {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "fp4", "int32", "int8"}),
                     names_parameter(
                         "variants", "further kernels to time; main is sparse bf16, fp8 and fp4",
                         {"none", "main", "sparse", "fp16_sums", "e5m2", "dp4a", "zeros"},
                         {"none", "main", "all"})},
      .metrics = metrics(),
      .measure = needs<PeakMath>(measure),
      .analyse = analyse};
}

}  // namespace assay
