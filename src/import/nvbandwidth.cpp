// nvbandwidth counts a copied byte once, also within one device, and gives each direction of a
// two-way transfer in a test of its own.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "import/log.hpp"
#include "result/errors.hpp"
#include "result/json_tree.hpp"
#include "result/text.hpp"

namespace assay::importing {
namespace {

constexpr std::size_t kMostDevices = 128;
constexpr std::size_t kMostTests = 256;

// One row, with a column for each device; or a row for each, with a column for each of its peers.
using Matrix = std::vector<std::vector<std::optional<double>>>;

struct Log {
  std::string host;
  std::string driver;
  std::vector<std::string> devices;  // "NVIDIA H100 80GB HBM3 (00000000:00:06)"
  std::map<std::string, Matrix> tests;
  Status status = Status::kOk;
  std::string reason;
};

struct Meaning {
  std::string id;
  std::string method;
  double factor = 1;
};

const std::map<std::string, Meaning> kMeanings = {
    {"host_to_device_memcpy_ce", {"link.h2d.bandwidth"}},
    {"device_to_host_memcpy_ce", {"link.d2h.bandwidth"}},
    {"host_to_device_memcpy_sm", {"link.h2d.bandwidth", "kernel"}},
    {"device_to_host_memcpy_sm", {"link.d2h.bandwidth", "kernel"}},
    {"both_ce", {"link.both.bandwidth"}},
    {"both_sm", {"link.both.bandwidth", "kernel"}},
    {"device_local_copy", {"memory.dram.copy", "", 2}},
    {"device_to_device_memcpy_write_ce", {"link.peer.bandwidth"}},
    {"device_to_device_latency_sm", {"link.peer.latency"}}};

void add_test(Log& log, const std::string& name, Matrix matrix) {
  const std::size_t columns = matrix.empty() ? 0 : matrix[0].size();
  const bool whole = columns > 0 && (matrix.size() == 1 || matrix.size() % columns == 0) &&
                     std::ranges::all_of(matrix, [&](auto& row) { return row.size() == columns; });
  if (!whole) throw UsageError(fmt::format("the matrix of {} is damaged", name));
  if (name.starts_with("multinode")) throw UsageError("its multinode tests cannot be imported");
  if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos ||
      name.empty()) {
    throw UsageError(fmt::format("'{}' is no test's name", name));
  }
  if (columns > kMostDevices || log.tests.size() == kMostTests) {
    throw UsageError(
        fmt::format("it has more than {} devices or {} tests", kMostDevices, kMostTests));
  }
  // A two-way test between devices gives each direction, and then their sum.
  if (matrix.size() > columns)
    matrix.erase(matrix.begin(), matrix.end() - static_cast<std::ptrdiff_t>(columns));
  log.devices.resize(std::max(log.devices.size(), columns));
  if (!log.tests.try_emplace(name, std::move(matrix)).second) {
    throw UsageError("it holds several runs: import each from a file of its own");
  }
}

void add_device(Log& log, std::string_view numbered) {
  const auto index = number(numbered.substr(0, numbered.find(':')));
  if (!(index >= 0 && index < kMostDevices)) return;
  const auto at = static_cast<std::size_t>(*index);
  log.devices.resize(std::max(log.devices.size(), at + 1));
  log.devices[at] = after(numbered, ":").value_or("");
}

void add_both_ways(Log& log, const std::string& engine) {
  const auto there = log.tests.find("host_to_device_bidirectional_memcpy_" + engine);
  const auto back = log.tests.find("device_to_host_bidirectional_memcpy_" + engine);
  if (there == log.tests.end() || back == log.tests.end()) return;
  auto sums = there->second[0];
  sums.resize(back->second[0].size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    sums[i] = sums[i] && back->second[0][i] ? std::optional(*sums[i] + *back->second[0][i])
                                            : std::nullopt;
  }
  log.tests["both_" + engine] = {sums};
}

// A test between devices also gives a headline: the worst of the peers.
void add_findings(const std::string& test, const Matrix& matrix, std::size_t device,
                  Record& record) {
  const auto known = kMeanings.find(test);
  const Meaning meaning =
      known != kMeanings.end() ? known->second : Meaning{"link.nvbandwidth." + test};
  const bool latency = after(test, "latency").has_value();
  const auto finding = [&](double value, Attributes where) {
    if (!meaning.method.empty()) where["method"] = meaning.method;
    return imported(meaning.id, std::move(where), value * meaning.factor * (latency ? 1e-9 : 1e9),
                    latency ? "s" : "B/s");
  };
  if (device >= matrix[0].size()) return;
  if (matrix.size() == 1) {
    if (matrix[0][device] > 0) record.findings.push_back(finding(*matrix[0][device], {}));
    return;
  }
  std::optional<double> worst;
  for (std::size_t peer = 0; peer < matrix.size(); ++peer) {
    const auto value = matrix[device][peer];
    if (peer == device || !(value > 0)) continue;
    record.findings.push_back(
        finding(*value, {{"from", record.device}, {"peer", fmt::format("cuda:{}", peer)}}));
    if (!worst || (latency ? value > worst : value < worst)) worst = value;
  }
  if (worst) record.findings.push_back(finding(*worst, {}));
}

Result result_of(Log log) {
  for (const char* engine : {"ce", "sm"}) add_both_ways(log, engine);
  Result result{.host = {{"name", log.host}}};
  for (std::size_t i = 0; i < log.devices.size(); ++i) {
    const std::string& text = log.devices[i];
    const std::size_t bracket = text.rfind(" (");
    DeviceInfo device{fmt::format("cuda:{}", i), text.empty() ? kUnnamed : text.substr(0, bracket)};
    if (bracket != std::string::npos)
      device.pci = text.substr(bracket + 2, text.size() - bracket - 3);
    if (!log.driver.empty()) device.properties["driver"] = log.driver;
    Record record{.probe = "import.nvbandwidth",
                  .device = device.id,
                  .status = log.status,
                  .reason = log.reason};
    for (const auto& [test, matrix] : log.tests) add_findings(test, matrix, i, record);
    result.devices.push_back(std::move(device));
    result.records.push_back(std::move(record));
  }
  return result;
}

void read_tests(const Json& tests, Log& log) {
  for (const Json& test : tests) {
    const auto name = test.at("name").get<std::string>();
    if (test.contains("error") || test.value("status", "") == "Error") {
      log.status = Status::kFailed;
      log.reason = fmt::format("nvbandwidth's {} failed", name);
    } else if (test.contains("bandwidth_matrix")) {
      Matrix matrix;
      for (const Json& row : test["bandwidth_matrix"]) {
        matrix.emplace_back();
        for (const Json& cell : row) {
          matrix.back().push_back(number(cell.is_string() ? cell.get<std::string>() : cell.dump()));
        }
      }
      add_test(log, name, std::move(matrix));
    }
  }
}

}  // namespace

Result nvbandwidth_text(std::string_view text) {
  Log log;
  std::string running;
  Matrix matrix;
  std::string_view previous;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    const Words words = words_of(line);
    if (words.empty()) continue;
    if (line.starts_with("Driver Version:")) log.driver = words.back();
    if (words[0] == "Device" && words.size() > 2) {
      if (log.devices.empty() && words_of(previous).size() == 1) log.host = previous;
      add_device(log, *after(line, "Device"));
    } else if (words[0] == "Running" && words.size() == 2) {
      running = words[1].substr(0, words[1].find('.'));
    } else if (line.starts_with("Waiv")) {
      running.clear();
    } else if (lower_case(line).starts_with("error") || line.starts_with("ASSERT")) {
      log.status = Status::kFailed;
      log.reason = fmt::format("nvbandwidth said: {}", line);
    } else if (after(line, "(column)")) {
      matrix.clear();
    } else if (words[0] == "SUM" && words.size() > 1) {
      // A two-way test between devices gives NAME_read1, NAME_read2 and NAME_total.
      const std::string name(words[1].substr(0, words[1].rfind("_total")));
      if (!name.ends_with('1') && !name.ends_with('2'))
        add_test(log, name, std::exchange(matrix, {}));
    } else if (words.size() > 1 && number(words[0]) == static_cast<double>(matrix.size()) &&
               !after(previous, "(column)")) {
      matrix.emplace_back(words.size() - 1);
      std::transform(words.begin() + 1, words.end(), matrix.back().begin(), number);
    }
    previous = line;
  }
  if (log.status == Status::kOk && !running.empty() && !log.tests.contains(running)) {
    log.status = Status::kInterrupted;
    log.reason = fmt::format("the log is cut short in {}", running);
  }
  return result_of(std::move(log));
}

Result nvbandwidth_json(std::string_view text) {
  // Notes from nvbandwidth or its launcher may stand around the document.
  const std::size_t start = std::min(text.find('{'), text.size());
  const Json json = parse_json(text.substr(start, text.rfind('}') + 1 - start));
  Log log;
  try {
    const Json& root = json.at("nvbandwidth");
    log.host = root.value("Hostname", "");
    log.driver = root.value("Driver Version", "");
    for (const Json& device : root.value("GPU Device list", Json::array())) {
      const auto line = device.get<std::string>();
      const std::size_t host = line.rfind(": (");
      if (host != std::string::npos) log.host = line.substr(host + 3, line.size() - host - 4);
      add_device(log, line.substr(0, host));
    }
    read_tests(root.value("testcases", Json::array()), log);
    if (root.contains("error")) {
      log.status = Status::kFailed;
      log.reason = "nvbandwidth said: " + root["error"].dump();
    }
  } catch (const Json::exception& error) {
    throw UsageError(
        fmt::format("it is not nvbandwidth's JSON: {}", after(error.what(), " ").value_or("")));
  }
  return result_of(std::move(log));
}

}  // namespace assay::importing
