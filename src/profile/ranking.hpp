// What a profile comes to: where the time goes, how much can be won back, and why.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.hpp"

namespace assay::profile {

// Times, operations and bytes are sums over the calls.
struct Ranked {
  std::string name;
  double calls = 0;
  double time = 0;
  std::optional<double> flops, bytes, least_time;
  std::string bound;  // Each text is empty where nothing is known.
  std::string roof;
  std::string cause;
  std::string advice;
  std::string kernel;
  std::optional<double> occupancy, waves;  // Of that kernel, by its launch.
  std::vector<std::size_t> groups;
  bool avoidable = false;  // The advice is to do without it.

  std::optional<double> lost() const {
    return least_time ? std::optional(std::max(time - *least_time, 0.0)) : std::nullopt;
  }
};

std::string name_of(const Group& group);

// It only passes its operands through, so it need not write what the next operator reads.
bool can_be_fused(const Group& group);

// The costliest loss first, and then the rows with no least time, the longest first.
std::vector<Ranked> rank(const Profile& profile);

}  // namespace assay::profile
