#include "result/quantities.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "result/text.hpp"
#include "result/units.hpp"

namespace assay {
namespace {

// Within these, no product or ratio of a few quantities overflows.
constexpr double kLeast = 1e-15;
constexpr double kMost = 1e30;

struct Kind {
  std::string_view name;
  std::string_view examples;
};

constexpr auto kKinds = std::to_array<Kind>({{"a count of operations", "2e9 or 2GFLOP"},
                                             {"a count of bytes", "4096, 64KiB or 1.5GB"},
                                             {"a time", "89ns, 250us or 1.5ms"},
                                             {"a bandwidth", "131GB/s or 3.2TB/s"},
                                             {"a rate of operations", "66.9TFLOP/s"}});

bool replace_end(std::string& text, std::string_view end, std::string_view with = {}) {
  if (!text.ends_with(end)) return false;
  text.replace(text.size() - end.size(), end.size(), with);
  return true;
}

std::optional<double> operations_in(std::string unit) {
  for (const char* word : {"flops", "flop", "ops", "op"}) {
    if (replace_end(unit, word)) break;
  }
  if (unit.empty()) return 1;
  const std::size_t power = std::string_view("kmgtp").find(unit);
  if (unit.size() != 1 || power == std::string_view::npos) return std::nullopt;
  return std::pow(1000, power + 1);
}

// The units of sizes and times are those that the rest of assay takes.
std::optional<double> size_or_time_in(Quantity quantity, std::string unit) {
  replace_end(unit, "bytes", "b") || replace_end(unit, "byte", "b");
  for (const char* word : {"seconds", "second", "secs", "sec"}) replace_end(unit, word, "s");
  for (const char* micro : {"\u00b5s", "\u03bcs", "micros"}) replace_end(unit, micro, "us");
  replace_end(unit, "millis", "ms") || replace_end(unit, "nanos", "ns");
  if (!split_amount(unit).number.empty() || unit.starts_with('e')) return std::nullopt;
  try {
    return quantity == Quantity::kTime ? parse_seconds("1" + unit)
                                       : static_cast<double>(parse_size("1" + unit));
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

std::optional<double> unit_size(Quantity quantity, std::string_view unit) {
  std::string name = lower_case(unit);
  if (name.empty()) return 1;
  const bool per_second =
      replace_end(name, "/s") || replace_end(name, "/sec") || replace_end(name, "/second");
  if (quantity == Quantity::kOperationRate) return operations_in(name);
  if (per_second != (quantity == Quantity::kBandwidth)) return std::nullopt;
  // "Gb/s" is how bits are written.
  if (per_second && unit.find_first_of("KMGT") == 0 && unit.substr(1) == "b/s") return std::nullopt;
  return quantity == Quantity::kOperations ? operations_in(name) : size_or_time_in(quantity, name);
}

double parse_quantity(Quantity quantity, std::string_view text, const NumberStyle& style,
                      std::string_view column_unit) {
  const Kind& kind = kKinds.at(static_cast<std::size_t>(quantity));
  const auto [number, own_unit] = split_amount(text);
  const std::string_view unit = own_unit.empty() ? column_unit : own_unit;
  const auto size = unit_size(quantity, unit);
  if (number.empty() || !size) {
    throw UsageError(fmt::format("'{}{}' is not {}: write it like {}", text,
                                 own_unit.empty() && !size ? unit : "", kind.name, kind.examples));
  }
  const double value = style.parse(number) * *size;
  const bool count = quantity == Quantity::kOperations || quantity == Quantity::kBytes;
  if (value == 0 && count) return 0;
  if (value <= 0) {
    throw UsageError(fmt::format("{} must be {}, not '{}'", kind.name,
                                 count ? "0 or more" : "more than 0", text));
  }
  if (value < kLeast || value > kMost) {
    throw UsageError(fmt::format("{} must lie between {} and {} of its base unit, not '{}'",
                                 kind.name, kLeast, kMost, text));
  }
  return value;
}

}  // namespace assay
