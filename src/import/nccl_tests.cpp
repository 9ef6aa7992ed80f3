// The times of nccl-tests become the samples of assay's own probe, which concludes the rest. Its
// rates have only two decimals, but their ratio tells what an old log leaves unsaid.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "device/collectives.hpp"
#include "import/log.hpp"
#include "import/nccl_log.hpp"
#include "probes/probe.hpp"
#include "result/text.hpp"

namespace assay::importing {
namespace {

// Beyond so many, one rank more changes no printed digit.
constexpr int kMostInferredRanks = 1024;

struct Test {
  Collective collective;
  int ranks;
};

bool fits(const NcclRow& fastest, Test test) {
  const NcclRun& run = *fastest.runs[0];
  const double factor = bus_factor(test.collective, test.ranks);
  // sendrecv prints a reduction that it does not use.
  const bool columns_fit = has_root(test.collective) == (fastest.root >= 0) &&
                           (reduces(test.collective) == !fastest.reduction.empty() ||
                            test.collective == Collective::kSendRecv);
  return columns_fit && std::abs(run.algbw * factor - run.busbw) <= 0.0051 * (1 + factor);
}

Test identify(const NcclTable& table, const ImportHints& hints) {
  const std::string name = hints.operation.empty() ? table.operation : lower_case(hints.operation);
  const auto named = find_collective(name);
  if (!name.empty() && !named) {
    throw UsageError(fmt::format("assay has no operation '{}'. The choices are: {}", name,
                                 fmt::join(kCollectiveNames, ", ")));
  }
  const int ranks = hints.ranks != 0 ? hints.ranks : table.ranks;
  const NcclRow& fastest = *std::ranges::max_element(
      table.rows, {}, [](const NcclRow& row) { return row.runs[0]->algbw; });
  std::vector<Test> possible;
  std::vector<std::string> operations;
  for (const std::string_view each : kCollectiveNames) {
    const Collective collective = find_collective(each).value();
    if (named && named != collective) continue;
    const std::size_t before = possible.size();
    for (int n = ranks != 0 ? ranks : 1; n <= (ranks != 0 ? ranks : kMostInferredRanks); ++n) {
      if (fits(fastest, {collective, n})) possible.push_back({collective, n});
    }
    if (possible.size() > before) operations.emplace_back(each);
  }
  if (possible.size() == 1) return possible[0];
  if (operations.size() > 1) {
    throw UsageError(fmt::format("it does not name its operation, which may be {}: give --op",
                                 fmt::join(operations, " or ")));
  }
  if (!possible.empty()) throw UsageError("it does not list its ranks: give --ranks");
  throw UsageError(fmt::format(
      "its columns and its busbw do not fit {}{}: give the right --op and --ranks",
      named ? name : "any operation", ranks != 0 ? fmt::format(" on {} ranks", ranks) : ""));
}

// By series, and then by size. A size that was run again has several samples.
using Times = std::map<std::pair<std::string, Attributes>, std::map<double, std::vector<double>>>;

void add_table(const NcclTable& table, Test test, Times& times, Record& record) {
  bool wrong = table.failed;
  for (const NcclRow& row : table.rows) {
    const std::string type = row.type == "int" ? "int32" : row.type == "char" ? "int8" : row.type;
    Attributes where{{"ranks", std::int64_t{test.ranks}},
                     {"dtype", std::string(collective_type(type).format.dtype)}};
    if (reduces(test.collective) && row.reduction != "sum") where["reduction"] = row.reduction;
    if (row.root > 0) where["root"] = std::int64_t{row.root};
    for (const bool in_place : {false, true}) {
      const auto& run = row.runs[in_place ? 1 : 0];
      if (!run || row.bytes < 1) continue;
      where["in_place"] = in_place;
      wrong |= run->wrong;
      if (!run->wrong) times[{name_of(test.collective), where}][row.bytes].push_back(run->seconds);
    }
  }
  if (wrong) {
    record.status = Status::kFailed;
    record.wrong_answer = true;
    record.reason = fmt::format("nccl-tests found wrong elements in {}", name_of(test.collective));
  } else if (!table.finished && !record.wrong_answer) {
    record.status = Status::kInterrupted;
    record.reason =
        fmt::format("the log of {} is cut short before its summary", name_of(test.collective));
  }
}

}  // namespace

Result nccl_tests(std::string_view text, const ImportHints& hints) {
  constexpr std::size_t kMostTables = 1000;
  const NcclLog log = read_nccl_log(text);
  if (log.tables.size() > kMostTables)
    throw UsageError(fmt::format("it has over {} tables", kMostTables));
  const DeviceInfo device{"cuda:0", log.device.empty() ? kUnnamed : log.device};
  Record record{.probe = "import.nccl_tests", .device = device.id};
  Times times;
  for (const NcclTable& table : log.tables) add_table(table, identify(table, hints), times, record);
  // As in a run of assay's own, the headlines come from the first series: FP32 sums, if it has
  // them.
  for (auto& [key, by_size] : times) {
    Series series{key.first, key.second, "B", "s"};
    for (auto& [bytes, seconds] : by_size) series.points.push_back({bytes, std::move(seconds)});
    record.series.push_back(std::move(series));
  }
  std::stable_partition(record.series.begin(), record.series.end(), [](const Series& series) {
    return text_at(series.where, "dtype") == "fp32" && !series.where.contains("reduction") &&
           !series.where.contains("root");
  });
  const Catalog catalog = all_probes();
  record.findings = std::ranges::find(catalog, "collective.bandwidth", &Probe::id)
                        ->analyse(record, device)
                        .findings;
  for (Finding& finding : record.findings) finding.source = Source::kImported;
  if (const auto& lines = log.damaged_lines; !lines.empty()) {
    record.warnings.push_back(
        fmt::format("Damaged rows of the log were left out: {}, the first on line {}.",
                    lines.size(), lines[0]));
  }
  return {.host = {{"name", log.host}}, .devices = {device}, .records = {record}};
}

}  // namespace assay::importing
