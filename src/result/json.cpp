#include "result/json.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "result/errors.hpp"
#include "result/json_tree.hpp"

namespace assay {
namespace {

// Each type lists its fields once, for writing and for reading. Only a required field must be there
// to read; only an optional one is left out when it has its default value.
template <class Visitor>
void fields(Visitor& v, Point* /*tag*/) {
  v.required("x", &Point::x);
  v.required("samples", &Point::samples);
  v.optional("clocks", &Point::clocks);
}

template <class Visitor>
void fields(Visitor& v, Series* /*tag*/) {
  v.required("name", &Series::name);
  v.usual("where", &Series::where);
  v.required("x_unit", &Series::x_unit);
  v.required("y_unit", &Series::y_unit);
  v.required("points", &Series::points);
}

template <class Visitor>
void fields(Visitor& v, Finding* /*tag*/) {
  v.required("id", &Finding::id);
  v.usual("where", &Finding::where);
  v.required("value", &Finding::value);
  v.required("unit", &Finding::unit);
  v.usual("low", &Finding::low);
  v.usual("high", &Finding::high);
  v.usual("limit", &Finding::limit);
  v.required("source", &Finding::source);
  v.optional("rated", &Finding::rated);
  v.optional("clock", &Finding::clock);
  v.optional("per_cycle", &Finding::per_cycle);
  v.optional("reason", &Finding::reason);
  v.optional("instruction", &Finding::instruction);
  v.optional("lower_bound", &Finding::lower_bound);
  v.optional("above_limit", &Finding::above_limit);
}

template <class Visitor>
void fields(Visitor& v, Record* /*tag*/) {
  v.required("probe", &Record::probe);
  v.required("method", &Record::method);
  v.required("device", &Record::device);
  v.usual("params", &Record::params);
  v.required("status", &Record::status);
  v.usual("reason", &Record::reason);
  v.optional("wrong_answer", &Record::wrong_answer);
  v.optional("inapplicable", &Record::inapplicable);
  v.usual("elapsed", &Record::elapsed);
  v.usual("conditions", &Record::conditions);
  v.usual("findings", &Record::findings);
  v.usual("warnings", &Record::warnings);
  v.optional("notices", &Record::notices);
  v.usual("series", &Record::series);
}

template <class Visitor>
void fields(Visitor& v, DeviceInfo* /*tag*/) {
  v.required("id", &DeviceInfo::id);
  v.required("name", &DeviceInfo::name);
  v.usual("uuid", &DeviceInfo::uuid);
  v.usual("pci", &DeviceInfo::pci);
  v.usual("properties", &DeviceInfo::properties);
}

template <class Visitor>
void fields(Visitor& v, Result* /*tag*/) {
  v.usual("tool", &Result::tool);
  v.usual("host", &Result::host);
  v.usual("command", &Result::command);
  v.usual("started", &Result::started);
  v.required("devices", &Result::devices);
  v.required("records", &Result::records);
}

template <class T>
constexpr bool kIsVector = false;
template <class T>
constexpr bool kIsVector<std::vector<T>> = true;

template <class T>
constexpr bool kIsPlain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

template <class T>
Json write(const T& value);

template <class T>
void read(const Json& json, T& value);

template <class Owner>
struct Writer {
  const Owner& owner;
  Json json = Json::object();

  void required(const char* key, auto member) { json[key] = write(owner.*member); }
  void usual(const char* key, auto member) { required(key, member); }
  void optional(const char* key, auto member) {
    static const Owner kDefaults;
    if (owner.*member != kDefaults.*member) required(key, member);
  }
};

template <class Owner>
struct Reader {
  const Json& json;
  Owner& owner;

  void required(const char* key, auto member) {
    if (!json.contains(key)) throw UsageError(fmt::format("\"{}\" is missing", key));
    optional(key, member);
  }
  void usual(const char* key, auto member) { optional(key, member); }
  void optional(const char* key, auto member) {
    try {
      if (json.contains(key)) read(json[key], owner.*member);
    } catch (const std::exception& error) {
      throw UsageError(fmt::format("in \"{}\": {}", key, error.what()));
    }
  }
};

template <class T>
Json write(const T& value) {
  if constexpr (kIsPlain<T>) {
    return value;
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return nullptr;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_same_v<T, std::optional<double>>) {
    return value ? Json(*value) : Json();
  } else if constexpr (std::is_same_v<T, Attributes>) {
    Json json = Json::object();
    for (const auto& [key, scalar] : value) {
      json[key] = std::visit([](const auto& held) { return write(held); }, scalar);
    }
    return json;
  } else if constexpr (kIsVector<T>) {
    Json json = Json::array();
    for (const auto& element : value) json.push_back(write(element));
    return json;
  } else {
    Writer<T> writer{value};
    fields(writer, static_cast<T*>(nullptr));
    return std::move(writer.json);
  }
}

void expect(bool is_so, const Json& json, std::string_view wanted) {
  if (!is_so) throw UsageError(fmt::format("expected {}, found {}", wanted, json.type_name()));
}

Scalar read_scalar(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  expect(json.is_string(), json, "a number, string, boolean or null");
  return json.get<std::string>();
}

template <class Enum>
Enum read_name(const Json& json, Enum last) {
  expect(json.is_string(), json, "a string");
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (name_of(static_cast<Enum>(i)) == json.get<std::string>()) return static_cast<Enum>(i);
  }
  throw UsageError(fmt::format("{} is not one of its values", json.dump()));
}

template <class T>
void read(const Json& json, T& value) {
  if constexpr (std::is_same_v<T, double>) {
    expect(json.is_number() || json.is_null(), json, "a number");
    value = json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
  } else if constexpr (std::is_same_v<T, int>) {
    expect(json.is_number_integer(), json, "a whole number");
    value = json.get<int>();
  } else if constexpr (kIsPlain<T>) {
    expect(json.type() == Json(value).type(), json, Json(value).type_name());
    value = json.get<T>();
  } else if constexpr (std::is_same_v<T, Source>) {
    value = read_name(json, Source::kPublished);
  } else if constexpr (std::is_same_v<T, Status>) {
    value = read_name(json, Status::kInterrupted);
  } else if constexpr (std::is_same_v<T, std::optional<double>>) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (std::is_same_v<T, Attributes>) {
    expect(json.is_object(), json, "an object");
    for (const auto& item : json.items()) value[item.key()] = read_scalar(item.value());
  } else if constexpr (kIsVector<T>) {
    expect(json.is_array(), json, "an array");
    for (const Json& element : json) read(element, value.emplace_back());
  } else {
    expect(json.is_object(), json, "an object");
    Reader<T> reader{json, value};
    fields(reader, static_cast<T*>(nullptr));
  }
}

// Refuses deep nesting before anything is built. Gives the text with nothing in the arrays that
// follow the key `unread`, or "" if there are none.
std::string screen(std::string_view text, std::string_view unread) {
  constexpr int kMaxDepth = 64;
  std::string kept;
  std::string_view key;
  std::size_t copied = 0;
  int depth = 0;
  int unread_depth = -1;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') {
      const std::size_t start = i;
      for (++i; i < text.size() && text[i] != '"'; ++i) i += text[i] == '\\' ? 1 : 0;
      key = text.substr(start, i + 1 - start);
    } else if (text[i] == '[' || text[i] == '{') {
      if (++depth > kMaxDepth) {
        throw UsageError(fmt::format("it nests more than {} levels deep", kMaxDepth));
      }
      if (text[i] == '[' && unread_depth < 0 && !unread.empty() && key == unread) {
        kept += text.substr(copied, i + 1 - copied);
        unread_depth = depth;
      }
    } else if ((text[i] == ']' || text[i] == '}') && depth-- == unread_depth) {
      copied = i;
      unread_depth = -1;
      key = {};
    }
  }
  return kept.empty() || unread_depth >= 0 ? "" : kept.append(text.substr(copied));
}

std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

Json parse_json(std::string_view text, std::string_view unread) {
  const std::string kept = screen(text, unread);
  try {
    return Json::parse(kept.empty() ? text : kept);
  } catch (const Json::exception& error) {
    if (!kept.empty()) return parse_json(text);  // For the true line and column.
    const std::string_view cause = error.what();
    throw UsageError(
        fmt::format("it is not JSON, or is cut short: {}", cause.substr(cause.find(' ') + 1, 200)));
  }
}

std::string to_json(const Result& result) {
  Writer<Result> writer{result, {{"schema", kSchemaVersion}}};
  fields(writer, static_cast<Result*>(nullptr));
  return dump(writer.json);
}

Result result_from_json(std::string_view text, Samples samples) {
  const Json json = parse_json(text, samples == Samples::kLeaveOut ? "\"series\"" : "");
  if (!json.contains("schema") || !json["schema"].is_number_unsigned() || json["schema"] == 0) {
    throw UsageError("it is not an assay result: it has no \"schema\" number");
  }
  if (json["schema"] > kSchemaVersion) {
    throw UsageError(fmt::format("its schema is {}, and this assay reads up to {}: update assay",
                                 json["schema"].dump(), kSchemaVersion));
  }
  Result result;
  read(json, result);
  return result;
}

std::string to_json(const Listing& listing) { return to_json({}, listing); }

std::string to_json(const Attributes& figures, const Listing& listing) {
  Json json = write(figures);
  for (const auto& [name, rows] : listing) json[name] = write(rows);
  return dump(json);
}

}  // namespace assay
