#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/command.hpp"
#include "support/fake_device.hpp"
#include "support/fake_node.hpp"

namespace {

using namespace assay;

class CrashingBackend final : public Backend {
 public:
  std::string name() const override { return "broken"; }
  Discovery discover() const override { std::abort(); }
  Attributes status(const DeviceInfo& /*device*/) const override { return {}; }
  std::unique_ptr<Device> open(const DeviceInfo& /*device*/) const override { return nullptr; }
};

// It runs only when named, and reaches the step "in trouble" before it misbehaves.
Probe fault(const std::string& name, void (*misbehave)(const Recorder&)) {
  return {.id = "fault." + name,
          .from = Profile::kFull,
          .measure =
              [=](Device& /*device*/, Recorder& out) {
                out.step("in trouble", 0.5);
                misbehave(out);
              },
          .analyse = [](const Record&, const DeviceInfo&) { return Analysis(); }};
}

void dawdle(const Recorder& out) {
  for (int step = 0; step < 100; ++step) {
    out.step("dawdling", step / 100.0);
    usleep(10000);
  }
}

void hang(const Recorder& /*out*/) {
  while (true) pause();
}

}  // namespace

int main(int argc, char** argv) {
  Toolbox toolbox;
  if (auto node = fake_node()) toolbox.backends.push_back(std::move(node));
  toolbox.backends.push_back(std::make_unique<CrashingBackend>());
  toolbox.backends.push_back(fake_backend());
  toolbox.catalog = all_probes();
  for (Probe& probe : toolbox.catalog) probe.hot = false;  // A planted device needs no rest.
  toolbox.catalog.insert(
      toolbox.catalog.begin() + 1,
      {fault("crash", [](const Recorder&) { std::abort(); }), fault("hang", hang),
       fault("slow", dawdle),
       fault("chatter",
             [](const Recorder&) { std::puts("chatter"), std::fflush(stdout), usleep(300'000); }),
       fault("error", [](const Recorder&) { throw std::runtime_error("a call failed"); }),
       fault("wrong", [](const Recorder&) { throw WrongAnswer("element 7 is wrong"); }),
       fault("skip", [](const Recorder&) { throw Unavailable("there is no such unit"); })});
  return run_program(argc, argv, toolbox);
}
