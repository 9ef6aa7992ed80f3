#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "device/capability.hpp"
#include "device/number_format.hpp"
#include "device/pattern.hpp"
#include "result/bytes.hpp"

namespace assay {

enum class Collective {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kBroadcast,
  kReduce,
  kAllToAll,
  kSendRecv,
};

constexpr std::array<std::string_view, 7> kCollectiveNames = {
    "all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall", "sendrecv"};

std::string name_of(Collective collective);
std::optional<Collective> find_collective(std::string_view name);

bool reduces(Collective collective);
bool has_root(Collective collective);

// Its size is cut into one block for each rank.
bool has_blocks(Collective collective);

// busbw over algbw: how often each byte of the size has to cross one rank's link.
double bus_factor(Collective collective, double ranks);

// In `kScaledSum`, each rank's input is first multiplied by `scale_of` the rank.
enum class Reduction { kSum, kProduct, kMax, kMin, kAverage, kScaledSum };

constexpr std::array<std::string_view, 6> kReductionNames = {"sum", "prod", "max",
                                                             "min", "avg",  "mulsum"};

constexpr int scale_of(int rank) { return 1 + rank % 2; }

struct CollectiveType {
  NumberFormat format;
  std::string_view alias;  // As nccl-tests writes it.
};

constexpr auto kCollectiveTypes = std::to_array<CollectiveType>({
    {{"int8", 1, 0, 0}, "int8"},
    {{"uint8", 1, 0, 0}, "uint8"},
    {{"int32", 4, 0, 0}, "int32"},
    {{"uint32", 4, 0, 0}, "uint32"},
    {{"int64", 8, 0, 0}, "int64"},
    {{"uint64", 8, 0, 0}, "uint64"},
    {{"fp16", 2, 5, 10}, "half"},
    {{"fp32", 4, 8, 23}, "float"},
    {{"fp64", 8, 11, 52}, "double"},
    {{"bf16", 2, 8, 7}, "bfloat16"},
    {{"fp8", 1, 4, 3}, "f8e4m3"},
    {{"fp8_e5m2", 1, 5, 2}, "f8e5m2"},
});

// By either of its names. Throws UsageError with the choices.
const CollectiveType& collective_type(std::string_view name);

struct CollectiveCall {
  Collective collective = Collective::kAllReduce;
  CollectiveType type = collective_type("fp32");
  Reduction reduction = Reduction::kSum;
  int root = 0;
  bool in_place = false;
  Bytes size = 0;  // The larger of one rank's input and output, from `fitted_size`.

  // `kSendRecv` passes data round the ring of all ranks, or else swaps it with this one alone.
  std::optional<int> peer;

  // With a peer, and out of place, either half of the swap may be left out.
  bool sends = true;
  bool receives = true;

  // The elements of a block, or of the whole size where there are no blocks.
  std::int64_t count(int ranks) const;

  int source(int rank, int ranks) const { return peer.value_or((rank + ranks - 1) % ranks); }
  int target(int rank, int ranks) const { return peer.value_or((rank + 1) % ranks); }
};

// The unit of a call's size: an element, or 16 bytes for each block.
Bytes size_granule(const CollectiveCall& call, int ranks);

// `asked`, rounded down to that. It can be 0.
Bytes fitted_size(const CollectiveCall& call, int ranks, Bytes asked);

struct RankGroup {
  std::string library;  // With its version.
  int ranks = 1;
  int first = 0;  // This process drives the ranks from this one on,
  int own = 1;    // and so many of them. Every process drives as many.

  // Whether alltoall and sendrecv have a defined result in place.
  bool swaps_in_place = false;

  // Whether reduce_scatter in place leaves its result in the first block, not in the rank's own.
  bool scatters_to_front = false;
};

// Ranks that have met. Each has one stretch of memory, in which everything is an offset. A rank is
// named by its number in the whole group, and must be one that this process drives.
class Communicator {
 public:
  struct Placement {
    Bytes input;
    Bytes output;
  };

  virtual ~Communicator() = default;

  virtual RankGroup group() const = 0;

  // Why the library cannot make this call; empty if it can.
  virtual std::string refusal(const CollectiveCall& call) const = 0;

  // The least that any of this process's ranks may allocate.
  virtual Bytes free_memory() const = 0;

  // Makes room for inputs and outputs of up to `largest` bytes.
  void reserve(Bytes largest);

  // Repeated calls move along the memory, so that no cache holds a small size for them.
  Placement place(const CollectiveCall& call, int rank, int repeat) const;

  // How far `repeats` calls reach from the start of the inputs, and of the outputs.
  Bytes reach(const CollectiveCall& call, int repeats) const;

  // `offset` is a multiple of 16. The pattern has `kPatternBytes`, or at least `size`.
  virtual void fill(int rank, Bytes offset, Bytes size, const Pattern& pattern) = 0;

  // The elements that differ from what `fill` would have written.
  virtual std::int64_t count_wrong(int rank, Bytes offset, Bytes size, const Pattern& pattern,
                                   int element_bytes) = 0;

  // Makes the call `repeats` times back to back, each at its `place`, and gives the seconds from
  // the first start to the last end, on the host's clock.
  virtual double time(const CollectiveCall& call, int repeats) = 0;

  // What each process passed, in their order. All pass as many bytes, and none returns before all
  // have called.
  virtual std::vector<std::byte> gather(std::span<const std::byte> own) = 0;

 private:
  virtual void allocate(Bytes size) = 0;

  Bytes largest_ = 0;
  Bytes outputs_ = 0;
};

// `gather`, for numbers and for text of any length.
std::vector<double> share_numbers(Communicator& processes, const std::vector<double>& own);
std::vector<std::string> share_text(Communicator& processes, std::string own);

// For `count_wrong`, on a copy in the host's memory.
std::int64_t count_differences(std::span<const std::byte> array, const Pattern& pattern,
                               int element_bytes);

struct Membership {
  int devices = 1;  // The open one and those after it, wrapping round.
  int process = 0;
  int processes = 1;

  // Several processes find each other through a communicator that they already have, or else at
  // process 0's "HOST:PORT".
  Communicator* introducer = nullptr;
  std::string address;
};

class Collectives : public Capability {
 public:
  // How many this process can drive.
  virtual int devices() const = 0;

  // Returns when all processes have joined.
  virtual std::unique_ptr<Communicator> join(const Membership& membership) = 0;
};

}  // namespace assay
