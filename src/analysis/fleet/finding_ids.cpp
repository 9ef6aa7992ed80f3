#include "analysis/fleet/finding_ids.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <vector>

#include "analysis/fleet/rules.hpp"
#include "result/embedded.hpp"
#include "result/json_tree.hpp"

namespace assay {
namespace {

constexpr std::string_view kAnyWord = "+([a-z0-9_])";

// In a shape, {name:a|b} is one of those words and {name} is any, which stays a glob.
void spell_out(const std::string& shape, std::vector<std::string>& ids) {
  const auto open = shape.find('{');
  if (open == shape.npos) return ids.push_back(shape);
  const auto close = shape.find('}', open);
  const auto with = [&](std::string_view word) {
    spell_out(fmt::format("{}{}{}", shape.substr(0, open), word, shape.substr(close + 1)), ids);
  };
  auto mark = shape.find(':', open);
  if (mark > close) return with(kAnyWord);
  while (mark < close) {
    const auto next = shape.find_first_of("|}", mark + 1);
    with(shape.substr(mark + 1, next - mark - 1));
    mark = next;
  }
}

const std::vector<std::string>& all_ids() {
  static const std::vector<std::string> kIds = [] {
    const Json definitions = parse_json(embedded("data/definitions.json"));
    std::vector<std::string> ids;
    for (const Json& entry : definitions.at("findings")) {
      spell_out(entry.at("id").get<std::string>(), ids);
    }
    return ids;
  }();
  return kIds;
}

// What follows the longest start of `wrong` that any of `ids` has too.
std::string choices_for(const std::string& wrong, const std::vector<std::string>& ids) {
  for (std::string start = wrong + ".";;) {
    std::set<std::string> words;
    for (const std::string& id : ids) {
      if (!id.starts_with(start)) continue;
      const std::string word = id.substr(start.size(), id.find('.', start.size()) - start.size());
      words.insert(word == kAnyWord ? "NAME" : word);
    }
    if (start.empty()) return fmt::format("They start with: {}", fmt::join(words, ", "));
    if (!words.empty()) return fmt::format("After '{}' come: {}", start, fmt::join(words, ", "));
    start.pop_back();
    start.resize(start.rfind('.') + 1);
  }
}

}  // namespace

std::optional<std::string> why_no_finding(const std::string& id) {
  const auto gives_it = [&](const std::string& glob) { return id_matches(glob, id); };
  if (std::ranges::any_of(all_ids(), gives_it)) return std::nullopt;
  return fmt::format("'{}' is no finding's id. {}", id, choices_for(id, all_ids()));
}

std::optional<std::string> why_no_rate(const std::string& glob) {
  std::vector<std::string> rates = all_ids();
  std::erase_if(rates, [](const std::string& id) { return rate_rule(id) == nullptr; });
  const auto is_meant = [&](const std::string& id) { return id_matches(glob, id); };
  if (std::ranges::any_of(rates, is_meant)) return std::nullopt;
  return fmt::format("'{}' matches none of the rates that have a tolerance. {}", glob,
                     choices_for(glob, rates));
}

}  // namespace assay
