#include "system/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "result/port_states.hpp"
#include "system/sensors.hpp"
#include "system/system_files.hpp"

namespace assay {
namespace {

namespace fs = std::filesystem;
using cpu::list_folder;
using cpu::read_integer;
using cpu::read_word;

// Of the wire, and not of a program or of congestion.
constexpr std::array kErrorCounters = {"counters/symbol_error",
                                       "counters/port_rcv_errors",
                                       "counters/link_error_recovery",
                                       "counters/local_link_integrity_errors",
                                       "counters/excessive_buffer_overrun_errors",
                                       "hw_counters/rx_icrc_encapsulated"};

// As in "4: ACTIVE" or "400 Gb/sec (4X NDR)".
std::optional<double> leading_number(const fs::path& file) {
  double number = 0;
  return std::ifstream(file) >> number ? std::optional(number) : std::nullopt;
}

NetworkPort port_at(const fs::path& adapter, const fs::path& folder) {
  NetworkPort port{
      .name = fmt::format("{}:{}", adapter.filename().string(), folder.filename().string()),
      .kind = read_word(folder / "link_layer") + " " + read_word(adapter / "board_id"),
      .state = leading_number(folder / "state").value_or(0),
      .flaps = leading_number(folder / "counters/link_downed")};
  if (const auto gigabits = leading_number(folder / "rate")) port.rate = *gigabits * 1e9 / 8;
  if (const auto words = leading_number(folder / "counters/port_rcv_data"))
    port.received = *words * 4;
  for (const char* name : kErrorCounters) {
    if (const auto count = leading_number(folder / name))
      port.errors = port.errors.value_or(0) + *count;
  }
  return port;
}

// Its folder lies within those of the bridges that lead to it.
fs::path place_of(const fs::path& device) {
  std::error_code absent;
  return fs::canonical(device, absent);
}

bool is_pci(const fs::path& folder) { return !read_word(folder / "vendor").empty(); }

Distance between(const fs::path& gpu, const fs::path& adapter) {
  fs::path common;
  for (auto a = gpu.begin(), b = adapter.begin(); a != gpu.end() && b != adapter.end() && *a == *b;
       ++a, ++b)
    common /= *a;
  if (is_pci(common)) return Distance::kOneSwitch;
  const auto own = read_integer(gpu / "numa_node");
  const auto other = read_integer(adapter / "numa_node");
  return own >= 0 && other >= 0 && own != other ? Distance::kAcrossSockets : Distance::kOneSocket;
}

// Whether ACS sends its peers' traffic up to the CPU. Empty if its registers cannot be read.
std::optional<bool> redirects(const fs::path& bridge) {
  constexpr std::size_t kFirstExtended = 0x100;
  constexpr std::uint32_t kAcs = 0xd;
  constexpr std::uint32_t kRedirect = 0xc
                                      << 16;  // Of requests or completions, in its control word.
  std::array<std::uint32_t, 1024> words{};
  std::ifstream file(bridge / "config");
  file.read(reinterpret_cast<char*>(words.data()), sizeof words);
  if (file.gcount() < static_cast<std::streamsize>(kFirstExtended)) return std::nullopt;
  std::size_t at = kFirstExtended / 4;
  for (std::size_t hops = 0; at > 0 && at + 1 < words.size() && hops < words.size(); ++hops) {
    if ((words[at] & 0xffff) == kAcs) return (words[at + 1] & kRedirect) != 0;
    at = (words[at] >> 20) / 4;
  }
  return false;
}

// A root port's traffic goes to the CPU in any case.
std::optional<double> count_redirecting(const std::vector<fs::path>& devices) {
  std::set<fs::path> ports;
  for (const fs::path& device : devices) {
    for (fs::path up = device.parent_path(); is_pci(up.parent_path()); up = up.parent_path())
      ports.insert(up);
  }
  double count = 0;
  for (const fs::path& port : ports) {
    const auto on = redirects(port);
    if (!on) return std::nullopt;
    count += *on ? 1 : 0;
  }
  return count;
}

// NVIDIA's open driver needs no module for it, as it has DMA-BUF.
bool has_peer_memory(const std::string& root) {
  const auto version = cpu::read_table(root + "/proc/driver/nvidia/version");
  std::error_code absent;
  return fs::exists(root + "/sys/module/nvidia_peermem", absent) ||
         fs::exists(root + "/sys/module/nv_peer_mem", absent) ||
         (!version.empty() && std::ranges::count(version[0], "Open") > 0);
}

}  // namespace

std::vector<NetworkPort> network_ports(const std::string& root) {
  std::vector<NetworkPort> ports;
  for (const std::string& adapter : list_folder(root + "/sys/class/infiniband")) {
    for (const std::string& folder : list_folder(adapter + "/ports"))
      ports.push_back(port_at(adapter, folder));
  }
  return ports;
}

DirectPaths direct_paths(const std::string& root) {
  std::map<std::string, fs::path> adapters;
  for (const NetworkPort& port : network_ports(root)) {
    const std::string name = port.name.substr(0, port.name.rfind(':'));
    const fs::path place = place_of(fmt::format("{}/sys/class/infiniband/{}/device", root, name));
    if (port.state == kPortActive && !place.empty()) adapters[name] = place;
  }
  DirectPaths paths{.peer_memory = has_peer_memory(root),
                    .guest = cpu::Sensors(root, {}).in_virtual_machine().value_or(false)};
  if (adapters.empty()) return paths;
  std::vector<fs::path> devices;
  for (const std::string& device : list_folder(root + "/sys/bus/pci/devices")) {
    if (read_word(device + "/vendor") != "0x10de" ||
        !read_word(device + "/class").starts_with("0x03"))
      continue;
    const fs::path& gpu = devices.emplace_back(place_of(device));
    const auto nearest = std::ranges::min_element(
        adapters, {}, [&](const auto& adapter) { return between(gpu, adapter.second); });
    paths.gpus.push_back({gpu.filename(), nearest->first, between(gpu, nearest->second)});
  }
  for (const auto& [name, place] : adapters) devices.push_back(place);
  paths.redirecting = count_redirecting(devices);
  // Arm's SMMU is meant to stay on.
  paths.translated = static_cast<double>(std::ranges::count_if(devices, [](const fs::path& device) {
    return read_word(device / "iommu_group/type").starts_with("DMA") &&
           !place_of(device / "iommu").filename().string().starts_with("smmu");
  }));
  return paths;
}

}  // namespace assay
