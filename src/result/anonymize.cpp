#include "result/anonymize.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "result/text.hpp"

namespace assay {
namespace {

constexpr std::string_view kRemoved = "(removed)";

bool in_name(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || byte >= 0x80 || c == '-' || c == '_' || c == '.';
}

// Between devices, a peer is no host.
void rename_peers(Record& record, Aliases& aliases) {
  const auto rename = [&](Attributes& where) {
    if (where.contains("peer") && !where.contains("from"))
      where["peer"] = aliases.host(text_at(where, "peer"));
  };
  for (Series& series : record.series) rename(series.where);
  for (Finding& finding : record.findings) rename(finding.where);
}

void clean_text(Record& record, const Aliases& aliases) {
  aliases.apply(record.reason);
  for (std::string& text : record.notices) aliases.apply(text);
  for (std::string& text : record.warnings) aliases.apply(text);
  for (Finding& finding : record.findings) aliases.apply(finding.reason);
  for (auto& [key, value] : record.params) {
    const bool path = key.ends_with("_file") || key.ends_with("_csv");
    if (path && !text_at(record.params, key).empty()) value = std::string(kRemoved);
  }
}

}  // namespace

Aliases::Aliases(const std::vector<std::string>& hosts) {
  for (const std::string& name : hosts) host(name);
  for (const std::string& name : hosts) listed_.insert(lower_case(name));
}

std::string Aliases::host(const std::string& name) {
  if (name.empty() || name.starts_with("ref:")) return name;
  const std::string whole = lower_case(name);
  const std::string stem = whole.substr(0, whole.find('.'));
  if (!aliases_.contains(whole)) {
    replace(name, listed_.contains(stem) ? aliases_.at(stem) : fmt::format("host-{}", ++hosts_));
  }
  aliases_.try_emplace(stem, aliases_.at(whole));
  return aliases_.at(whole);
}

void Aliases::remove(const std::string& secret) { replace(secret, std::string(kRemoved)); }

void Aliases::replace(const std::string& secret, const std::string& alias) {
  if (secret.empty()) return;
  aliases_[lower_case(secret)] = alias;
  if (!std::ranges::all_of(secret, in_name)) phrases_[secret] = alias;
}

void Aliases::apply(std::string& text) const {
  if (text.empty()) return;
  for (const auto& [secret, alias] : phrases_) {
    for (auto at = text.find(secret); at != text.npos; at = text.find(secret, at + alias.size())) {
      text.replace(at, secret.size(), alias);
    }
  }
  std::string out;
  for (auto at = text.begin(); at != text.end();) {
    auto end = std::find_if_not(at, text.end(), in_name);
    while (end != at && end[-1] == '.') --end;
    if (end == at) ++end;
    const std::string_view word(at, end);
    const auto alias = aliases_.find(lower_case(word));
    out += alias == aliases_.end() ? word : alias->second;
    at = end;
  }
  text = std::move(out);
}

Aliases anonymize(std::span<Result> results, Aliases aliases) {
  for (Result& result : results) {
    // Messages quote this list, which may hold the UUIDs of cards that are in no result.
    if (const std::string seen = text_at(result.host, "visible_devices"); !seen.empty()) {
      aliases.remove("'" + seen + "'");
    }
    Attributes host{{"name", aliases.host(text_at(result.host, "name"))}};
    for (const char* key : {"os", "machine"}) host.insert(result.host.extract(key));
    result.host = std::move(host);
    result.command.clear();  // Its file names often hold the host's; `params` says what was run.
    for (DeviceInfo& device : result.devices) {
      aliases.remove(std::exchange(device.uuid, ""));
      std::erase_if(device.properties, [&](const auto& property) {
        const bool secret = property.first.ends_with("serial") || property.first.ends_with("uuid");
        if (secret) aliases.remove(to_text(property.second));
        return secret;
      });
    }
  }
  for (Result& result : results) {
    for (Record& record : result.records) rename_peers(record, aliases);
  }
  for (Result& result : results) {
    for (Record& record : result.records) clean_text(record, aliases);
  }
  return aliases;
}

}  // namespace assay
