// A node's InfiniBand and RoCE ports, as a record of health.network has them.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "result/port_states.hpp"
#include "result/result.hpp"

namespace assay {

struct Port {
  std::string kind;
  std::map<std::string, double, std::less<>> figures;  // By the last word of the id.

  double operator[](std::string_view name) const {
    const auto found = figures.find(name);
    return found == figures.end() ? 0 : found->second;
  }

  bool active() const { return (*this)["state"] == kPortActive; }
};

using Ports = std::map<std::string, Port>;

inline Ports ports_in(const Record& record) {
  Ports ports;
  for (const Finding& one : record.findings) {
    if (!one.where.contains("port") || !one.value) continue;
    Port& port = ports[text_at(one.where, "port")];
    port.kind = text_at(one.where, "kind");
    port.figures[one.id.substr(one.id.rfind('.') + 1)] = *one.value;
  }
  return ports;
}

}  // namespace assay
