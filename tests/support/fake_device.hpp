#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "device/device.hpp"
#include "result/bytes.hpp"

namespace assay {

// A machine whose answers are known, for the probes to find.
struct Planted {
  struct Cache {
    Bytes size;
    double cycles;
  };

  std::string hierarchy = "levels";
  std::vector<Cache> caches = {{32_KiB, 4}, {1_MiB, 14}, {24_MiB, 50}};
  double memory_cycles = 250;
  double noise = 0;  // Each point is off by up to this share, and each sample by as much again.
  std::uint64_t seed = 1;
  double clock_hz = 1.5e9;
  double dram_rate = 900e9;  // The pins carry 1,000 GB/s.
  Bytes free_memory = 64_GiB;
  double fp32_per_cycle =
      250;                  // For each of 100 units. It says that it is sm_90, whose limit is 256.
  bool skips_work = false;  // Arithmetic takes the same time however much is asked for.
  double stall = 0;     // Seconds that a thread waits for its core, in each sample of arithmetic.
  double slice = 0;     // Arithmetic takes at least so long: two threads take turns on one core.
  double tick = 0;      // The timer of arithmetic reads anything shorter as 0.
  int slow_halves = 0;  // So many runs of arithmetic that follow one twice as long are slowed.
};

DeviceInfo fake_info(const Planted& planted, int index = 0);
std::unique_ptr<Device> fake_device(const Planted& planted);

// "fake:0" and "fake:1".
std::unique_ptr<Backend> fake_backend();

}  // namespace assay
