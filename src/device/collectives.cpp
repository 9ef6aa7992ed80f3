#include "device/collectives.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "result/errors.hpp"

namespace assay {

std::string name_of(Collective collective) {
  return std::string(kCollectiveNames.at(static_cast<std::size_t>(collective)));
}

std::optional<Collective> find_collective(std::string_view name) {
  const auto* found = std::ranges::find(kCollectiveNames, name);
  if (found == kCollectiveNames.end()) return std::nullopt;
  return static_cast<Collective>(found - kCollectiveNames.begin());
}

bool reduces(Collective collective) {
  using enum Collective;
  return collective == kAllReduce || collective == kReduceScatter || collective == kReduce;
}

bool has_root(Collective collective) {
  return collective == Collective::kBroadcast || collective == Collective::kReduce;
}

bool has_blocks(Collective collective) {
  using enum Collective;
  return collective == kAllGather || collective == kReduceScatter || collective == kAllToAll;
}

double bus_factor(Collective collective, double ranks) {
  if (collective == Collective::kAllReduce) return 2 * (ranks - 1) / ranks;
  return has_blocks(collective) ? (ranks - 1) / ranks : 1;
}

const CollectiveType& collective_type(std::string_view name) {
  std::vector<std::string> choices;
  for (const CollectiveType& type : kCollectiveTypes) {
    if (name == type.format.dtype || name == type.alias) return type;
    choices.emplace_back(type.alias);
    if (type.alias != type.format.dtype) choices.back() += fmt::format(" ({})", type.format.dtype);
  }
  throw UsageError(
      fmt::format("there is no type '{}'. The choices are: {}", name, fmt::join(choices, ", ")));
}

std::int64_t CollectiveCall::count(int ranks) const {
  return size / type.format.bytes / (has_blocks(collective) ? ranks : 1);
}

Bytes size_granule(const CollectiveCall& call, int ranks) {
  return has_blocks(call.collective) ? Bytes{16} * ranks : call.type.format.bytes;
}

Bytes fitted_size(const CollectiveCall& call, int ranks, Bytes asked) {
  return asked - asked % size_granule(call, ranks);
}

void Communicator::reserve(Bytes largest) {
  largest_ = largest;
  outputs_ = whole_granules(largest + 4_KiB - 1, 4_KiB);
  allocate(2 * outputs_);
}

Communicator::Placement Communicator::place(const CollectiveCall& call, int rank,
                                            int repeat) const {
  const Bytes shift = call.size == 0 ? 0 : repeat % (largest_ / call.size) * call.size;
  Placement at{call.in_place ? outputs_ + shift : shift, outputs_ + shift};
  if (!call.in_place || !has_blocks(call.collective)) return at;
  const Bytes own_block = call.size / group().ranks * rank;
  if (call.collective == Collective::kAllGather) at.input += own_block;
  if (call.collective == Collective::kReduceScatter && !group().scatters_to_front) {
    at.output += own_block;
  }
  return at;
}

Bytes Communicator::reach(const CollectiveCall& call, int repeats) const {
  return call.size == 0 ? 0 : std::min<Bytes>(repeats, largest_ / call.size) * call.size;
}

std::vector<double> share_numbers(Communicator& processes, const std::vector<double>& own) {
  const std::vector<std::byte> bytes = processes.gather(std::as_bytes(std::span(own)));
  std::vector<double> all(bytes.size() / sizeof(double));
  std::memcpy(all.data(), bytes.data(), bytes.size());
  return all;
}

std::vector<std::string> share_text(Communicator& processes, std::string own) {
  const std::vector<double> sizes = share_numbers(processes, {static_cast<double>(own.size())});
  own.resize(static_cast<std::size_t>(std::ranges::max(sizes)) + 1);
  const std::vector<std::byte> bytes = processes.gather(std::as_bytes(std::span(own)));
  std::vector<std::string> all(sizes.size());
  for (std::size_t process = 0; process < all.size(); ++process) {
    all[process].assign(reinterpret_cast<const char*>(&bytes[process * own.size()]),
                        static_cast<std::size_t>(sizes[process]));
  }
  return all;
}

std::int64_t count_differences(std::span<const std::byte> array, const Pattern& pattern,
                               int element_bytes) {
  if (!first_difference(array, pattern)) return 0;
  std::int64_t wrong = 0;
  for (std::size_t at = 0; at < array.size(); at += element_bytes) {
    if (std::memcmp(&array[at], &pattern[at % pattern.size()], element_bytes) != 0) ++wrong;
  }
  return wrong;
}

}  // namespace assay
