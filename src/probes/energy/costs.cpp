// Each load does one kind of work. Its power above idle, over its rate, is the price of that work.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include "analysis/findings.hpp"
#include "device/load_sweeps.hpp"
#include "device/streaming.hpp"
#include "probes/compute/pace.hpp"
#include "probes/energy/metering.hpp"
#include "probes/memory/dram_footprint.hpp"
#include "probes/number_types.hpp"
#include "probes/probe.hpp"

namespace assay {
namespace {

constexpr double kSampleSeconds = 0.005;
constexpr Bytes kArray = 1_GiB;
constexpr double kTrustedError = 0.1;
constexpr double kAtLimit = 0.99;
constexpr std::array kMixtures = {8, 24, 256};

class Meter {
 public:
  Meter(const EnergyCounter& counter, Recorder& out) : counter_(counter), out_(out) {}

  // `what` is the finding's id, without its group.
  void run(const std::string& what, const std::string& unit, double done, const Load& load,
           Attributes where) const {
    out_.step(what, done);
    where["load"] = what;
    meter(counter_, load, number_at(out_.params(), "window").value(), where, unit, out_);
  }

  const Attributes& params() const { return out_.params(); }

  // Several times the caches, or 0 if there is no room for that.
  Bytes dram_array(Bytes room) const {
    const Bytes least = least_dram_array(out_.device());
    return room < least ? 0 : std::clamp(kArray, least, room);
  }

 private:
  const EnergyCounter& counter_;
  Recorder& out_;
};

std::vector<Sample> idle(int samples) {
  std::this_thread::sleep_for(std::chrono::duration<double>(samples * kSampleSeconds));
  return std::vector<Sample>(samples, {0, kSampleSeconds});
}

// Only the mixed kernel needs the price of a write.
bool mixes(const Attributes& params) {
  return std::ranges::any_of(
      kMixtures, [&](int steps) { return chosen(params, "mixtures", std::to_string(steps)); });
}

void meter_traffic(Streaming& streaming, const Meter& meter) {
  for (const StreamLevel& level : streaming.levels(0)) {
    const bool dram = level.name == "dram";
    const Bytes footprint = dram ? meter.dram_array(streaming.free_memory()) : level.footprint;
    for (const StreamOp op : {StreamOp::kRead, StreamOp::kWrite}) {
      if (footprint == 0 || !chosen(meter.params(), "levels", level.name)) continue;
      if (op == StreamOp::kWrite && !(dram && mixes(meter.params()))) continue;
      meter.run(fmt::format("{}.{}", level.name, name_of(op)), "B/s", 0.2,
                [&](int samples) {
                  return streaming.stream({op, level.name, footprint, 0, samples}).samples;
                },
                {{"level", level.name}, {"op", std::string(name_of(op))}});
    }
  }
}

// The fastest kernel for each type, on the vector units and on the tensor units.
void meter_arithmetic(PeakMath& math, bool tensor, const Meter& meter) {
  std::vector<MathKernel> kernels = math.kernels();
  std::erase_if(
      kernels, [&](const MathKernel& kernel) { return kernel.tensor != tensor || kernel.untried; });
  std::vector<std::string> offered;
  for (const MathKernel& kernel : kernels) {
    if (std::ranges::count(offered, kernel.dtype) == 0) offered.push_back(kernel.dtype);
  }
  const std::vector<std::string> preferred = chosen_dtypes(meter.params(), offered);
  for (const std::string& dtype : offered) {
    const bool wanted =
        tensor ? std::ranges::count(preferred, dtype) > 0 : chosen(meter.params(), "dtypes", dtype);
    Pace best;
    for (const MathKernel& kernel : kernels) {
      if (!wanted || kernel.dtype != dtype) continue;
      if (const Pace pace = find_pace(math, kernel, 0); pace.rate > best.rate) best = pace;
    }
    if (!wanted) continue;
    meter.run((tensor ? "tensor." : "") + dtype, rate_unit(dtype), tensor ? 0.8 : 0.5,
              [&](int samples) {
                return math.compute(best.kernel, 0, best.loops_in(kSampleSeconds), samples);
              },
              {{"dtype", dtype}, {"tensor", tensor}});
  }
}

void meter_mixtures(LoadSweeps& sweeps, const Meter& meter) {
  const Bytes array = meter.dram_array(sweeps.plan().free_memory / 2);
  for (const int steps : kMixtures) {
    if (array == 0 || !chosen(meter.params(), "mixtures", std::to_string(steps))) continue;
    meter.run("mixed", "FLOP/s", 0.7,
              [&](int samples) {
                return sweeps.iterate({steps, array, samples});
              },
              {{"multiply_adds", std::int64_t{steps}}});
  }
}

// The tensor units come last: they meet the power limit, which holds the clock down for a while.
void measure(Device& device, Recorder& out) {
  const std::unique_ptr<EnergyCounter> counter = device.open<EnergyCounter>();
  if (!counter) throw NotOffered();
  counter->joules();
  const Meter meter(*counter, out);
  meter.run("idle", "", 0, idle, {});
  const auto streaming = device.open<Streaming>();
  const auto math = device.open<PeakMath>();
  const auto sweeps = device.open<LoadSweeps>();
  if (streaming) meter_traffic(*streaming, meter);
  if (math) meter_arithmetic(*math, false, meter);
  if (sweeps) meter_mixtures(*sweeps, meter);
  if (math) meter_arithmetic(*math, true, meter);
}

constexpr const char* kNoSteps = "the energy counter did not climb steadily during the load";

Finding price_of(const Metered& load, double idle_watts) {
  const std::string id = "energy." + text_at(load.where, "load");
  const std::string unit = "J/" + load.rate_unit.substr(0, load.rate_unit.find('/'));
  if (!load.watts || !(load.rate > 0))
    return inconclusive(id, std::string(traits_of(id).unit), kNoSteps);
  if (*load.watts <= idle_watts) return inconclusive(id, unit, "the load drew no more than idling");
  return {
      .id = id, .value = (*load.watts - idle_watts) / load.rate, .unit = unit, .clock = load.clock};
}

// The kernel reads a number, takes it through its multiply-adds, and writes it.
double predicted_watts(const Metered& load, const std::vector<Finding>& prices) {
  const auto price = [&](const char* id) {
    const Finding* found = find_finding(prices, id);
    return found != nullptr ? found->value.value_or(NAN) : NAN;
  };
  const double steps = number_at(load.where, "multiply_adds").value_or(0);
  const double bytes_each_way = load.rate / (2 * steps) * sizeof(float);
  return price("energy.idle") + load.rate * price("energy.fp32") +
         bytes_each_way * (price("energy.dram.read") + price("energy.dram.write"));
}

// At its power limit a card lowers its voltage, so such a load tests nothing: it would have drawn
// more.
void add_predictions(const std::vector<Metered>& loads, double limit, Analysis& out) {
  std::vector<double> errors;
  bool held = false;
  for (const Metered& load : loads) {
    const double predicted = predicted_watts(load, out.findings);
    if (!load.watts || !std::isfinite(predicted)) continue;
    const Attributes where{{"multiply_adds", load.where.at("multiply_adds")}};
    const bool at_limit = *load.watts > kAtLimit * limit;
    out.findings.push_back({"energy.mixed.power", where, load.watts, "W"});
    out.findings.back().lower_bound = at_limit;
    out.findings.push_back({"energy.mixed.predicted", where, predicted, "W"});
    out.findings.back().source = Source::kDerived;
    held |= at_limit;
    if (!at_limit) errors.push_back(std::abs(predicted / *load.watts - 1));
  }
  if (errors.empty()) {
    if (!held) return;
    return out.findings.push_back(
        inconclusive("energy.mixed.error", "1", "the power limit held every mixed kernel back"));
  }
  const double worst = std::ranges::max(errors);
  out.findings.push_back({"energy.mixed.error", {}, worst, "1"});
  if (worst <= kTrustedError) return;
  out.warnings.push_back(fmt::format(
      "The prices of energy missed a mixed kernel's power by {:.0f}%, so do not add them up.",
      worst * 100));
}

Analysis analyse(const Record& record, const DeviceInfo& /*device*/) {
  const std::vector<Metered> loads = metered_loads(record);
  const auto named = [](const Metered& load) { return text_at(load.where, "load"); };
  const auto rest = std::ranges::find(loads, "idle", named);
  if (rest == loads.end() || !rest->watts) return {{inconclusive("energy.idle", "W", kNoSteps)}};
  Analysis out{{{"energy.idle", {}, rest->watts, "W"}}};
  for (const Metered& load : loads) {
    if (named(load) != "idle" && named(load) != "mixed")
      out.findings.push_back(price_of(load, *rest->watts));
  }
  add_predictions(loads, number_at(record.conditions, "power_limit").value_or(INFINITY), out);
  return out;
}

// Healthy cards differ too much for a higher price to count as a regression.
constexpr Traits price_in(std::string_view unit) { return {.unit = unit, .noise = {0.2, 0.2}}; }

Metrics metrics() {
  constexpr Traits kWatts{.unit = "W", .compared = false};
  const auto of = [](const char* load) { return Attributes{{"load", load}}; };
  Metrics all{
      {"energy.idle", "Idle power", kWatts, "counter",
       "The power with the device open and at its working clock, but running nothing.", of("idle")},
      {"energy.{level:dram|l2|l1|shared}.{op:read|write}", "Energy to {op} {level}",
       price_in("J/B"), "counter|rate",
       "Joules above idle for each byte, on all of its way between {level} and the registers."},
      {"energy.mixed.power", "A mixed kernel's power", kWatts, "counter",
       "The power of a kernel that reads DRAM, computes and writes DRAM, all at once.",
       of("mixed")},
      {"energy.mixed.predicted", "Its predicted power", kWatts, "counter",
       "Idle power, plus the kernel's bytes and operations at their prices.", of("mixed")},
      {"energy.mixed.error",
       "Error of the predicted power",
       {.unit = "1", .percent = true, .compared = false},
       "counter",
       "The greatest share by which the prices missed the power of a mixed kernel that ran under "
       "the limit.",
       of("mixed")}};
  for (const auto& [types, unit] :
       {std::pair("fp64|fp32|tf32|fp16|bf16|fp8", "J/FLOP"), {"int8|int32", "J/OP"}}) {
    all.push_back({fmt::format("energy.{{dtype:{}}}", types),
                   "Energy of {dtype}",
                   price_in(unit),
                   "counter|rate",
                   "Joules above idle for each operation of the fastest vector kernel.",
                   {{"tensor", false}}});
    all.push_back({fmt::format("energy.tensor.{{dtype:{}}}", types),
                   "Energy of tensor {dtype}",
                   price_in(unit),
                   "counter|rate",
                   "Joules above idle for each operation of the fastest matrix kernel.",
                   {{"tensor", true}}});
  }
  return all;
}

}  // namespace

Probe energy_costs() {
  return {
      .id = "energy.costs",
      .question = "How much energy does a byte or an operation take?",
      .how =
          "The card's energy counter is read while it idles, and while it does one kind of work at "
          "a time. Those prices must then predict the power of a kernel that mixes several kinds.",
      .exclusive = true,
      .parameters = {names_parameter("levels", "memories to read", {"shared", "l1", "l2", "dram"},
                                     {"shared,l2,dram", "shared,l2,dram", "all"}),
                     dtypes_parameter(
                         "main,fp32", "all",
                         {"fp64", "fp32", "tf32", "fp16", "bf16", "fp8", "int32", "int8"}),
                     names_parameter("mixtures", "the mixed kernel's multiply-adds for each number",
                                     {"none", "8", "24", "256"}, {"none", "none", "all"}),
                     {.name = "window",
                      .kind = Parameter::Kind::kSeconds,
                      .help = "how long each load lasts",
                      .defaults = {"280ms", "280ms", "600ms"},
                      .least = 10,
                      .most = 4000}},
      .metrics = metrics(),
      .measure = measure,
      .analyse = analyse};
}

}  // namespace assay
