#include "support/measuring.hpp"

#include <algorithm>
#include <cmath>

#include "backends/backends.hpp"
#include "runner/plan.hpp"

namespace assay {

Record measure(const std::string& probe, Device& device, const DeviceInfo& info,
               const std::vector<std::string>& settings) {
  const Catalog catalog = all_probes();
  const std::vector<Task> tasks = plan_tasks(catalog, {probe}, Profile::kStandard, settings);
  check_tasks(tasks, info);
  const Task& task = tasks.at(0);
  Record record{
      .probe = probe, .method = task.probe->method, .device = info.id, .params = task.params};
  Recorder out(record, info, [](const std::string&, double) {});
  task.probe->measure(device, out);
  conclude(record, info, catalog);
  return record;
}

const Finding& finding_in(const Record& record, const std::string& id, const Attributes& where) {
  const Finding* finding = find_finding(record.findings, id, where);
  if (finding == nullptr) throw std::runtime_error("no finding " + id + " " + to_text(where));
  return *finding;
}

double value_in(const Record& record, const std::string& id, const Attributes& where) {
  return finding_in(record, id, where).value.value_or(std::nan(""));
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

bool warns_of(const Record& record, const std::string& part) {
  return std::ranges::any_of(record.warnings,
                             [&](auto& warning) { return contains(warning, part); });
}

void OnEachBackend::SetUp() {
  backends_ = all_backends();
  const Backend& backend = **std::ranges::find(backends_, GetParam(), &Backend::name);
  try {
    info_ = backend.discover().devices.at(0);
  } catch (const Unavailable& absent) {
    GTEST_SKIP() << absent.what();
  }
  device_ = backend.open(info_);
}

}  // namespace assay
