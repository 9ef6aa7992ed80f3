#include "runner/sharing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "probes/memory/dram_footprint.hpp"
#include "result/units.hpp"
#include "runner/interrupt.hpp"
#include "runner/run.hpp"
#include "runner/worker.hpp"
#include "system/nvml/card.hpp"

namespace assay {
namespace {

// A process that has just ended stays in the driver's list for a moment.
constexpr int kLooks = 5;
constexpr double kSecondsBetweenLooks = 0.2;

// More than an idle driver holds, and less than a job does.
constexpr Bytes kLeastHiddenJob = 384_MiB;

// A context and the vendor's libraries, on an H100.
constexpr Bytes kContextBytes = 768_MiB;

// A job's use of memory comes and goes, so this share of the device's stays free for it.
constexpr double kReserve = 1.0 / 16;

// The most that a probe needs at once, of arrays that no cache can hold.
constexpr Bytes kMostArrays = 3;

std::string process_field(std::int64_t process, const std::string& name) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(name + ":\t")) return line.substr(name.size() + 2);
  }
  return "";
}

// This worker, those beside it, and their children.
bool is_ours(const Tenant& tenant) {
  for (std::string process = std::to_string(tenant.process); !process.empty();) {
    process = process_field(std::stoll(process), "PPid");
    if (process == std::to_string(getppid())) return true;
  }
  return false;
}

std::string name_of(const Tenant& tenant) {
  const std::string name = process_field(tenant.process, "Name");
  return fmt::format("{}{}{}", name.empty() ? "" : name + ", ",
                     tenant.process > 0 ? fmt::format("process {}", tenant.process) : "a process",
                     tenant.memory > 0 ? ", with " + format_size(tenant.memory) : "");
}

std::vector<std::string> strangers(Tenancy tenancy, bool opened) {
  std::vector<Tenant>& tenants = tenancy.tenants;
  // In a container the driver gives the host's process ids, among which ours cannot be told.
  if (std::erase_if(tenants, is_ours) == 0 && opened && !tenants.empty()) {
    tenants.erase(std::ranges::min_element(tenants, {}, &Tenant::memory));
  }
  std::vector<std::string> names(tenants.size());
  std::ranges::transform(tenants, names.begin(), [](const Tenant& one) { return name_of(one); });
  if (!opened && tenancy.unexplained > kLeastHiddenJob) {
    names.push_back("a process that is hidden from here, with " + format_size(tenancy.unexplained));
  }
  return names;
}

template <class Look>
std::vector<std::string> who_stay(Look look) {
  for (int looks = 1;; ++looks) {
    std::vector<std::string> names = look();
    if (names.empty() || looks == kLooks) return names;
    pause_for(kSecondsBetweenLooks);
  }
}

}  // namespace

void Neighbours::look(bool opened) {
  for (const Found& device : devices_) {
    const bool own = &device == &devices_.front();
    const auto others = [&] {
      const Tenancy tenancy = device.backend->tenancy(device.info);
      if (own) free_ = tenancy.free;
      return strangers(tenancy, own && opened);
    };
    if (names_.empty()) {
      names_ = who_stay(others);
    } else {
      others();
    }
  }
}

bool Neighbours::are_there(bool opened) {
  if (if_busy_ != IfBusy::kShare) look(opened);
  return !names_.empty();
}

void Neighbours::give_way(const Task& task, bool opened, Record& record) {
  if (!are_there(opened)) return;
  const DeviceInfo& device = devices_.front().info;
  const std::string busy =
      fmt::format("{} is in use by {}", devices_.size() > 1 ? "one of the devices" : "the device",
                  text_at(conditions(), "other_programs"));
  if (if_busy_ == IfBusy::kAvoid || task.probe->exclusive) {
    throw Unavailable(busy + "; stop that, or give --share to load it all the same");
  }
  const Bytes least = kMostArrays * (least_dram_array(device) + 1_MiB);
  const auto reserve =
      static_cast<Bytes>(kReserve * number_at(device.properties, "memory").value_or(0));
  if (free_ && *free_ < reserve + least + (opened ? 0 : kContextBytes)) {
    throw Unavailable(busy +
                      ", and too little memory is free to measure beside it safely; stop "
                      "that, or give --share");
  }
  limit_free_memory(least);
  record.notices.push_back(fmt::format(
      "The probes took as little memory as they could, because {}. --share lifts that.", busy));
}

Attributes Neighbours::conditions() const {
  if (names_.empty()) return {};
  return {{"other_processes", std::ssize(names_)},
          {"other_programs", fmt::format("{}", fmt::join(names_, "; "))}};
}

std::string other_programs_on(const std::set<std::string>& uuids) {
  const auto ask = [&] {
    std::set<std::string> names;
    for (const std::string& uuid : uuids) {
      const nvml::Card card(uuid);
      for (const std::string& name : who_stay([&] { return strangers(card.tenancy(), false); }))
        names.insert(name);
    }
    return fmt::format("{}", fmt::join(names, "; "));
  };
  try {
    return uuids.empty() ? "" : ask_worker(ask, kDefaultTimeoutSeconds, "NVML does not answer");
  } catch (const std::runtime_error&) {
    return "";
  }
}

}  // namespace assay
