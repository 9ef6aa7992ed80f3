#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/device.hpp"

namespace assay {

struct Found {
  const Backend* backend;
  DeviceInfo info;
};

struct Inventory {
  std::vector<Found> devices;
  std::vector<Absence> absent;
};

// Each back end is asked in a worker of its own, so a broken driver is only an absence.
Inventory take_inventory(const Backends& backends, double timeout_seconds);

// `Backend::status`, from a worker too. If that fails, "no_status" says why.
Attributes read_status(const Found& device, double timeout_seconds);

// The accelerators of the first back end that has any, or else the last one's CPU; and why those
// before it have none.
Inventory default_devices(const Backends& backends, double timeout_seconds);

// The devices that "cuda:0", "cuda:all", "cuda:0,cpu" or, by default, "" names. It asks only the
// back ends that it needs. Throws UsageError with the valid choices.
Inventory choose_devices(const Backends& backends, std::string_view names, double timeout_seconds);

}  // namespace assay
