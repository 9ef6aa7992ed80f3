#include "runner/provenance.hpp"

#include <sys/utsname.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace assay {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

// A drain list needs Slurm's name for the node. mpirun may pass on that of the first node.
std::string host_name() {
  const char* name = std::getenv("ASSAY_NODE");
  if (name == nullptr && std::getenv("SLURM_STEP_NUM_TASKS") != nullptr) {
    name = std::getenv("SLURMD_NODENAME");
  }
  return name != nullptr && *name != '\0' ? name : system_names().nodename;
}

std::string utc_time(const char* format) {
  const std::time_t seconds = std::time(nullptr);
  std::tm parts{};
  std::array<char, 64> text{};
  std::strftime(text.data(), text.size(), format, gmtime_r(&seconds, &parts));
  return text.data();
}

Result new_result(const std::vector<std::string>& command) {
  const utsname names = system_names();
  return {.tool = tool_identity(),
          .host = {{"name", host_name()},
                   {"os", std::string(names.sysname) + " " + names.release},
                   {"machine", std::string(names.machine)}},
          .command = command,
          .started = utc_time("%Y-%m-%dT%H:%M:%SZ")};
}

}  // namespace assay
