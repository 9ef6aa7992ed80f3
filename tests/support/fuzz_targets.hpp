// What must hold for any input to the cubin, listing, log, table and trace readers. libFuzzer
// (scripts/fuzz) and the seeded tests share these. Each gives whether the input was accepted, and
// throws std::logic_error if a promise was broken.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <stdexcept>

#include "import/import.hpp"
#include "import/tables/kernel_table.hpp"
#include "profile/saved.hpp"
#include "profile/showing.hpp"
#include "result/errors.hpp"
#include "result/json.hpp"
#include "sass/flow.hpp"
#include "sass/listing.hpp"

namespace assay {

inline bool try_import(std::string_view log) {
  // hccl_test's table is read to its end only with these.
  const ImportHints hints = log.size() % 4 == 0 ? ImportHints{"all_reduce", 8} : ImportHints{};
  Result result;
  try {
    result = import_log(log, hints);
  } catch (const UsageError&) {
    return false;
  }
  for (const Record& record : result.records) {
    std::set<std::pair<std::string, Attributes>> keys;
    for (const Finding& finding : record.findings) {
      if (!keys.emplace(finding.id, finding.where).second) {
        throw std::logic_error("an imported result has two findings of one key");
      }
    }
  }
  const std::string saved = to_json(result);
  if (to_json(result_from_json(saved)) != saved) {
    throw std::logic_error("an imported result does not open as it was saved");
  }
  return true;
}

inline bool try_table(std::string_view text) {
  KernelTable table;
  try {
    table = parse_kernel_table(text, {});
  } catch (const UsageError&) {
    return false;
  }
  const auto sound = [](const std::map<std::string, double>& amounts) {
    return !amounts.empty() && std::ranges::all_of(amounts, [](const auto& amount) {
      return amount.second >= 0 && std::isfinite(amount.second);
    });
  };
  if (table.kernels.empty()) throw std::logic_error("a table with no kernel was accepted");
  for (const KernelWork& kernel : table.kernels) {
    const double seconds = kernel.seconds.value_or(1);
    if (!sound(kernel.operations) || !sound(kernel.bytes) || !(seconds > 0) ||
        !std::isfinite(seconds)) {
      throw std::logic_error("a kernel's work or time is impossible");
    }
  }
  return true;
}

inline bool try_trace(std::string_view text) {
  profile::Profile seen;
  try {
    if (profile::is_saved_profile(text)) {
      seen = profile::profile_from_json(text);
    } else {
      const Trace trace = parse_trace([rest = text](char* block, std::size_t size) mutable {
        size = rest.copy(block, size);
        rest.remove_prefix(size);
        return size;
      });
      seen = profile::profile_of({&trace, 1}, static_cast<profile::Extent>(text.size() % 4));
      seen.roofs.figures = {{"memory.dram.read", 3e12}, {"compute.tensor.bf16.peak", 9e14}};
    }
  } catch (const UsageError&) {
    return false;
  }
  for (const profile::Ranked& row : profile::rank(seen)) {
    if (!std::isfinite(row.time) || row.least_time > row.time || row.least_time.value_or(0) < 0) {
      throw std::logic_error("a row's times are impossible");
    }
  }
  profile::render(seen, Format::kText, true);
  profile::profile_from_json(profile::to_json(seen));
  return true;
}

}  // namespace assay

namespace assay::sass {

inline bool try_cubin(const std::string& bytes) {
  std::optional<Cubin> cubin;
  try {
    cubin.emplace(bytes);
  } catch (const UsageError&) {
    return false;
  }
  if (cubin->kernels().empty()) return false;
  for (const Kernel& kernel : cubin->kernels()) loops_in(flow_of(*cubin, kernel));
  const Patch same = apply_listing(*cubin, write_listing(*cubin, cubin->kernels()));
  if (!same.errors.empty() || same.cubin.bytes() != bytes) {
    throw std::logic_error("an unedited listing did not give the cubin back");
  }
  return true;
}

inline bool try_listing(const Cubin& cubin, std::string_view listing) {
  const Patch patch = apply_listing(cubin, listing);
  if (!patch.errors.empty()) return false;
  const Cubin patched(patch.cubin.bytes());
  // A move gives the kernel another fingerprint.
  for (const auto& [name, origins] : patch.origins) {
    if (!std::ranges::is_sorted(origins)) return true;
  }
  const Patch again = apply_listing(cubin, write_listing(patched, patched.kernels()));
  if (!again.errors.empty() || again.cubin.bytes() != patched.bytes()) {
    throw std::logic_error("the listing of a patched cubin does not make that cubin");
  }
  return true;
}

}  // namespace assay::sass
