// What the system knows of a device and of the machine around it. Asking loads nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/capability.hpp"

namespace assay {

// An Xid of a GPU, or an SXid of an NVSwitch.
struct LogEvent {
  bool of_switch = false;
  int code = 0;
  std::string slot;    // "0000:9b:00". Empty for the open device's own.
  bool fatal = false;  // Its line says so.

  auto operator<=>(const LogEvent&) const = default;
};

class KernelLog : public Capability {
 public:
  // Those of the open device, of the switches, and of GPUs that the driver no longer lists. It
  // reads `file`, or if that is empty the kernel's own log. Throws Unavailable if it cannot.
  virtual std::vector<LogEvent> events(const std::string& file) const = 0;
};

// Of an InfiniBand or RoCE adapter.
struct NetworkPort {
  std::string name;  // "mlx5_0:1"
  std::string kind;  // What ports that should be alike share: the link layer and the board.
  double state = 0;  // InfiniBand's number for it.
  std::optional<double> rate, flaps, errors, received;
};

enum class Distance { kOneSwitch, kOneSocket, kAcrossSockets };

struct GpuPath {
  std::string pci;
  std::string adapter;  // The nearest that has an active port.
  Distance distance;
};

// What lies between the GPUs and the adapters.
struct DirectPaths {
  std::vector<GpuPath> gpus;  // Empty unless the machine has both.
  bool peer_memory = false;
  bool guest = false;                 // Its PCI tree is made up, and the rest is its host's affair.
  double translated = 0;              // Devices behind an IOMMU that translates.
  std::optional<double> redirecting;  // Switch ports with ACS on. Only root can tell.
};

// `root` precedes "/sys" and "/proc".
class Network : public Capability {
 public:
  virtual std::vector<NetworkPort> ports(const std::string& root) const = 0;
  virtual DirectPaths paths(const std::string& root) const = 0;
};

}  // namespace assay
