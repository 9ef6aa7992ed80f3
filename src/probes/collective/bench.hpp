// Timing and checking one collective call, for the probe and for `assay collective` alike.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "device/collectives.hpp"
#include "probes/probe.hpp"

namespace assay {

struct Effort {
  int iterations = 20;  // In each sample.
  int warmup = 1;
  int checks = 1;
  int samples = 1;
};

struct Timing {
  std::vector<double> seconds;  // Of one call, averaged over the iterations and the processes.
  std::optional<double> wrong;  // Elements, in all ranks. Empty if nothing was checked.
  std::string fault;            // If any was: which ranks, in which call.
};

// All processes make the same calls of it, and all get the same answers.
class CollectiveBench {
 public:
  // Called before each wait for other processes, with the seconds that it may well take.
  using OnWait = std::function<void(const std::string& doing, double expected)>;

  // `processes` carries the barriers and the results. It may be `ranks` itself.
  CollectiveBench(Communicator& ranks, Communicator& processes, OnWait on_wait)
      : ranks_(ranks), processes_(processes), on_wait_(std::move(on_wait)) {}

  // Gives `wanted`, or less if some rank lacks the memory.
  Bytes reserve(Bytes wanted);

  Timing measure(const CollectiveCall& call, const Effort& effort);

 private:
  std::vector<double> time_in_all(const CollectiveCall& call, int repeats);
  void wait(const CollectiveCall& call) const;

  Communicator& ranks_;
  Communicator& processes_;
  OnWait on_wait_;
  double expected_ = 0;
  std::uint64_t seed_ = 0;
};

std::string left_out_notice(const std::string& refusal);
std::string shrinking_notice(Bytes wanted, Bytes reserved);

// Leaves out a size of 0, and a call that cannot be verified or was wrong.
void record_timing(Recorder& out, const RankGroup& group, const CollectiveCall& call,
                   const Timing& timing);

// A probe that `assay run` cannot measure here, but `assay collective` can.
class NeedsLauncher : public NotOffered {
 public:
  explicit NeedsLauncher(const char* advice) : advice_(advice) {}
  const char* what() const noexcept override { return advice_; }

 private:
  const char* advice_;
};

Probe collective_bandwidth();

}  // namespace assay
