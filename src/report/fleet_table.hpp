// Many devices' headline rates, each beside the median of its model. It gives no verdict.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "result/result.hpp"

namespace assay {

struct FleetRow {
  const Result* result;
  const DeviceInfo* device;
  std::vector<const Record*> records;
  std::size_t model = 0;
  std::vector<std::optional<double>> shares;  // Of the model's median, one for each column.
  double lowest = 1;
};

struct FleetColumn {
  std::string id;
  std::string unit;
};

struct FleetModel {
  std::string name;
  int count = 0;
  std::vector<std::optional<double>> medians;  // One for each column that two devices have.
};

struct FleetTable {
  std::vector<FleetColumn> columns;  // The more devices, the fewer rates; the main ones stay.
  std::vector<FleetModel> models;
  std::vector<FleetRow> rows;  // In the order of the results.
};

FleetTable fleet_table(const std::vector<Result>& results);

// The rows, the furthest below its median first.
std::vector<const FleetRow*> slowest_first(const FleetTable& table);

// All the rows if there are at most `most`. Else a typical one of each model, the slowest few,
// and any with a probe that those lack.
std::vector<const FleetRow*> representatives(const FleetTable& table, std::size_t most);

}  // namespace assay
