#include "learn/lessons.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/model_answers.hpp"
#include "result/errors.hpp"
#include "result/numbers.hpp"
#include "result/text.hpp"
#include "result/units.hpp"

namespace assay {
namespace {

// Two inputs and an output of 1,024 FP32 numbers.
constexpr double kMinimalBytes = 3 * 1024 * 4;

// Rates within this factor are as good as equal.
constexpr double kSame = 1.1;

std::string rate(double bytes_per_second) { return format_quantity(bytes_per_second, "B/s"); }
std::string times(double ratio) { return format_number(ratio) + " times"; }

std::string quantity(Evidence& found, const std::string& id) {
  const double value = found.need(id);
  return format_quantity(value, found.sheet.take(id)->unit);
}

const SmLimits* sm_of(const Evidence& found) {
  return find_sm_limits(text_at(found.device.properties, "architecture"));
}

// The findings of this id that have `key` in their `where`, by its value; of several, the greatest.
std::map<double, double> by_key(const Evidence& found, const std::string& id, const char* key) {
  std::map<double, double> values;
  for (const Finding& finding : found.sheet.all()) {
    const auto at = number_at(finding.where, key);
    if (finding.id == id && at && finding.value > 0)
      values[*at] = std::max(values[*at], *finding.value);
  }
  if (values.empty()) throw Unavailable(fmt::format("{} by {}", id, key));
  return values;
}

// The probe varies one resource at a time from its leanest kernel, which holds next to nothing.
bool lean(const BlockShape& block) { return block.shared == 0 && block.registers <= 24; }

Document explain_warps(Evidence& found) {
  const double blocks = found.need("model.occupancy.blocks");
  double threads = 0;
  for (const auto& [size, count] : by_key(found, "model.occupancy.blocks", "block_threads")) {
    threads = std::max(threads, size * count);
  }
  const double units = number_at(found.device.properties, "units").value_or(1);
  return {residency_table(found.sheet, sm_of(found), lean),
          Paragraph{found.say("threads", {{"threads", format_count(threads)},
                                          {"sms", format_count(units)},
                                          {"all", format_count(threads * units)}})},
          Paragraph{found.say("warps", {{"places", format_count(blocks)},
                                        {"share", format_rough_percent(std::min(
                                                      1.0, blocks * kWarpThreads / threads))}})}};
}

Document explain_minimal(Evidence& found) {
  const double seconds = found.need("tune.vecadd.minimal");
  const double large = found.need("tune.vecadd.rate");
  return {Table{{"c = a + b", "Time", "Bytes moved a second"},
                "lrr",
                {{"1,024 elements, one task", format_quantity(seconds, "s"),
                  rate(kMinimalBytes / seconds)},
                 {"Long arrays, the whole device", "", rate(large)}}},
          Paragraph{found.say("task", {{"time", format_quantity(seconds, "s")},
                                       {"least", format_quantity(kMinimalBytes / large, "s")}})},
          Paragraph{seconds > 3 * kMinimalBytes / large
                        ? found.say("idle", {{"elements", format_count(seconds * large /
                                                                       kMinimalBytes * 1024)}})
                        : found.say("cheap")}};
}

Document explain_scratchpad(Evidence& found) {
  const double capacity = found.need("tune.vecadd.capacity");
  Table rules{
      {"Found by trying", ""}, "lr", {{"The most scratchpad for a task", format_size(capacity)}}};
  for (const auto& [label, id] :
       {std::pair("A copy's address is a multiple of", "tune.vecadd.address_alignment"),
        {"A copy's length is a multiple of", "tune.vecadd.length_alignment"},
        {"A load from the scratchpad takes", "memory.shared.latency_time"},
        {"A load from DRAM takes", "memory.dram.latency_time"}}) {
    if (positive(found.sheet, id)) rules.rows.push_back({label, quantity(found, id)});
    if (const Finding* rule = found.sheet.take_reported(id)) {
      rules.rows.push_back({fmt::format("{}, as documented", label), size_cell(rule)});
    }
  }
  const double elements = std::floor(capacity / 2 / sizeof(float));
  return {
      rules,
      Paragraph{found.say("capacity", {{"nearer", times(found.need("memory.dram.latency_time") /
                                                        found.need("memory.shared.latency_time"))},
                                       {"elements", format_count(elements)}})},
      Paragraph{found.say("tails", {{"length", quantity(found, "tune.vecadd.length_alignment")}})}};
}

// Each cell spans the slices, task counts and groups that were tried.
Table tiling_table(const Evidence& found, double winning_depth) {
  std::map<double, std::map<double, std::set<double>>> grid;
  for (const Finding& plan : found.sheet.all()) {
    const auto tile = number_at(plan.where, "tile");
    const auto depth = number_at(plan.where, "depth");
    if (plan.id != "tune.vecadd.rate" || !tile || !depth || !(plan.value > 0)) continue;
    grid[*tile][*depth].insert(*plan.value);
  }
  const std::set<double> depths{1, 2, 3, winning_depth};
  Table table{{"GB/s, by elements in a tile"}, "l"};
  for (const double depth : depths) {
    table.header.push_back(fmt::format("Depth {}", depth));
    table.alignment += 'r';
  }
  for (auto& [tile, by_depth] : grid) {
    Row& row = table.rows.emplace_back(Row{format_count(tile)});
    for (const double depth : depths) {
      const std::set<double>& rates = by_depth[depth];
      row.push_back(rates.size() > 1 ? number_cell(*rates.begin(), 1e9) + " to " : "");
      if (!rates.empty()) row.back() += number_cell(*rates.rbegin(), 1e9);
    }
  }
  return table;
}

Document explain_tiling(Evidence& found) {
  const double best = found.need("tune.vecadd.rate");
  const double plain = found.need("memory.dram.add");
  const double depth = found.need("tune.vecadd.depth");
  return {tiling_table(found, depth),
          Paragraph{found.say("depth", {{"tile", format_count(found.need("tune.vecadd.tile"))},
                                        {"depth", format_count(depth)},
                                        {"tasks", format_count(found.need("tune.vecadd.tasks"))},
                                        {"rate", rate(best)}})},
          Paragraph{found.say(
              "plain", {{"rate", rate(plain)}, {"share", format_rough_percent(best / plain)}})}};
}

Document explain_divergence(Evidence& found) {
  const auto paths = by_key(found, "pipeline.divergence.slowdown", "paths");
  auto lanes = by_key(found, "pipeline.divergence.lane_time", "lanes");
  Table table{{"N", "Time with N paths", "Time with N active lanes"}, "lrr"};
  for (const auto& [count, slowdown] : paths) {
    table.rows.push_back({format_count(count), format_number(slowdown) + "x",
                          lanes.contains(count) ? fmt::format("{:.2f}x", lanes[count]) : ""});
  }
  const double one_lane = found.need("pipeline.divergence.lane_time");
  return {table,
          Paragraph{found.say("paths", {{"paths", format_count(paths.rbegin()->first)},
                                        {"slowdown", times(paths.rbegin()->second)}})},
          Paragraph{found.say("lanes", {{"share", format_rough_percent(one_lane)},
                                        {"saving", one_lane * kSame > 1 ? "nothing" : "little"}})}};
}

Document explain_latency(Evidence& found) {
  const double knee = found.need("model.concurrency.knee");
  const double units = number_at(found.device.properties, "units").value_or(1);
  const auto threads = by_key(found, "model.concurrency.rate", "thread_bytes");
  const auto warps = [&](double each) {
    return format_count(std::ceil(knee / units / each / kWarpThreads));
  };
  Document document = flight_check(found.sheet);
  document.insert(document.end(),
                  {Paragraph{found.say(
                       "wait", {{"latency", quantity(found, "model.concurrency.latency_time")}})},
                   Paragraph{found.say("knee", {{"knee", format_size(knee)},
                                                {"many", warps(threads.begin()->first)},
                                                {"small", format_size(threads.begin()->first)},
                                                {"few", warps(threads.rbegin()->first)},
                                                {"large", format_size(threads.rbegin()->first)}})},
                   residency_table(found.sheet, sm_of(found),
                                   [](const BlockShape& block) { return !lean(block); })});
  return document;
}

Document explain_roofline(Evidence& found) {
  const double swept = found.need("model.roofline.bandwidth");
  const Roofline roofline = roofline_of(found.result, found.device.id);
  const Roof* compute = find_roof(roofline.compute, "fp32");
  const Roof* memory = find_roof(roofline.memory, "dram");
  if (compute == nullptr || memory == nullptr) throw Unavailable("FP32 and DRAM roofs");
  return {sweep_table(roofline),
          Paragraph{found.say("ridge", {{"peak", format_quantity(compute->rate, compute->unit)},
                                        {"bandwidth", rate(memory->rate)},
                                        {"ridge", format_number(ridge(*compute, *memory))},
                                        {"swept", rate(swept)}})},
          Paragraph{found.say(
              "vecadd", {{"share", format_rough_percent(attainable(*compute, *memory, 1.0 / 12) /
                                                        compute->rate)}})}};
}

// Nothing where L2 has one side, or the side makes no difference.
std::string say_of_sides(const Evidence& found) {
  std::map<std::string, std::string> shares;
  std::vector<double> values;
  for (const char* side : {"own", "either", "other"}) {
    const Attributes where = side == std::string("own") ? Attributes() : Attributes{{"side", side}};
    const Finding* share = find_finding(found.sheet.all(), "cache.sides.prefetched_to_warm", where);
    if (share == nullptr || !share->value) return "";
    shares[side] = format_rough_percent(*share->value);
    values.push_back(*share->value);
  }
  return values.front() > kSame * values.back() ? found.say("sides", shares) : "";
}

Document explain_prefetch(Evidence& found) {
  const double cold = found.need("cache.prefetch.none");
  Table table{{"A buffer that fits in L2 is read", "Rate", "Against cold"}, "lrr"};
  for (const auto& [label, id] :
       {std::pair("Cold", "cache.prefetch.none"),
        {"After a prefetch from outside the kernel", "cache.prefetch.host"},
        {"After each block prefetched its part", "cache.prefetch.device"},
        {"Warm", "cache.prefetch.warm"}}) {
    table.rows.push_back({label, rate(found.need(id)), format_number(found.need(id) / cold) + "x"});
  }
  const double gain = found.need("cache.prefetch.overlap_gain");
  return {
      table,
      Paragraph{found.say(
          "warm", {{"gain", times(found.need("cache.prefetch.warm") / cold)},
                   {"share", format_rough_percent(std::max(found.need("cache.prefetch.host"),
                                                           found.need("cache.prefetch.device")) /
                                                  found.need("cache.prefetch.warm"))}})},
      Paragraph{say_of_sides(found)},
      Paragraph{found.say("overlap",
                          {{"gain", times(gain)},
                           {"verdict", gain > kSame ? found.say("gain") : found.say("no gain")}})}};
}

Document explain_transpose(Evidence& found) {
  const double together = found.need("memory.access.width");
  const double apart = found.need("memory.access.stride");
  const double banks = found.need("pipeline.shared.banks");
  const double alone = found.need("pipeline.shared.strided_latency");
  const double queued = alone + (kWarpThreads - 1) * found.need("pipeline.shared.conflict_latency");
  return {Paragraph{found.say("coalescing", {{"together", rate(together)},
                                             {"apart", rate(apart)},
                                             {"slower", times(together / apart)}})},
          Paragraph{found.say("banks", {{"banks", format_count(banks)},
                                        {"alone", format_count(alone)},
                                        {"queued", format_count(queued)}})}};
}

Document explain_matmul(Evidence& found) {
  const double peak = found.need("compute.fp32.peak");
  const double shared = found.need("memory.shared.read");
  // A multiply-add is two operations on two numbers of four bytes.
  const double fed = shared / sizeof(float);
  return {Paragraph{found.say("tiles", {{"peak", quantity(found, "compute.fp32.peak")},
                                        {"shared", rate(shared)},
                                        {"share", format_rough_percent(fed / peak)}})},
          Paragraph{found.say("tensor cores", {{"fp32", quantity(found, "gemm.fp32.burst")},
                                               {"fp16", quantity(found, "gemm.fp16.burst")}})}};
}

std::vector<std::string> one_plan(const std::string& rules) {
  return {"tile=2048", "slice=2048", "depth=1", "group=1", "rules=" + rules};
}

}  // namespace

std::string Evidence::say(const std::string& part,
                          const std::map<std::string, std::string>& figures) const {
  std::string text = prose.text(part);
  for (const auto& [name, figure] : figures) replace_all(text, "{" + name + "}", figure);
  return text;
}

double Evidence::need(const std::string& id) {
  const auto value = positive(sheet, id);
  if (!value) throw Unavailable(id);
  return *value;
}

const std::vector<Lesson>& all_lessons() {
  static const std::vector<Lesson> kAll = {
      {"warps", true, {"model.occupancy"}, {}, explain_warps},
      {"vecadd", false, {"tune.vecadd"}, one_plan("none"), explain_minimal},
      {"scratchpad", true, {"memory.latency", "tune.vecadd"}, one_plan("all"), explain_scratchpad},
      {"tiling",
       false,
       {"memory.bandwidth", "tune.vecadd"},
       {"levels=dram", "ops=add", "teams=device", "rules=none"},
       explain_tiling},
      {"divergence", true, {"pipeline.divergence"}, {}, explain_divergence},
      {"occupancy", true, {"model.concurrency", "model.occupancy"}, {}, explain_latency},
      {"roofline",
       false,
       {"memory.bandwidth", "model.roofline", "compute.peak"},
       {"levels=dram", "teams=device", "dtypes=fp32"},
       explain_roofline},
      {"prefetch", false, {"cache.prefetch", "cache.sides"}, {}, explain_prefetch, "cache.sides"},
      {"transpose",
       true,
       {"memory.access", "pipeline.shared_banks"},
       {"patterns=stride,width"},
       explain_transpose},
      {"matmul",
       true,
       {"memory.bandwidth", "compute.peak", "gemm.burst"},
       {"levels=shared,dram", "ops=read", "teams=device", "dtypes=fp32,fp16"},
       explain_matmul}};
  return kAll;
}

}  // namespace assay
