#pragma once

#include <cstdint>
#include <memory>

#include "device/capability.hpp"
#include "device/word_pattern.hpp"
#include "result/attributes.hpp"
#include "result/bytes.hpp"

namespace assay {

struct Mismatches {
  std::int64_t words = 0;  // Of 8 bytes.
  Bytes first = 0;         // Where the first of them is.
  std::uint64_t bits = 0;  // Those that were wrong in any.
};

// Device memory under test. It must not outlive its Health.
class TestedMemory {
 public:
  virtual ~TestedMemory() = default;

  virtual void fill(const WordPattern& pattern) = 0;

  // Reads every word. It counts what differs, and throws no WrongAnswer.
  virtual Mismatches compare(const WordPattern& pattern) = 0;
};

class Health : public Capability {
 public:
  // What the system has counted, by the ids of docs/probes/health.md without "health.", and
  // "nvlink.links" for the number that the card has. What it does not count is left out. Throws
  // Unavailable if it cannot be asked.
  virtual Attributes counters() const = 0;

  // The most that `take` can give.
  virtual Bytes free_memory() const = 0;

  // What is tested unless the user says otherwise.
  virtual Bytes usual_test() const { return free_memory(); }

  // `size` is a multiple of 1 MiB.
  virtual std::unique_ptr<TestedMemory> take(Bytes size) = 0;
};

}  // namespace assay
