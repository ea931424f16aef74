#pragma once

#include <string>

#include <nlohmann/json.hpp>

// The one way in which Kerf writes JSON: build a JsonValue, and pass it to to_json_text(). The
// library's header is slow to compile, so include this file from source files only.

namespace kerf {

// An object keeps its keys in the order in which they were added. Looking one up takes linear time,
// so parsing or building an object takes quadratic time. Where a user chooses the number of keys,
// use nlohmann::json, which sorts them. Converting that to a JsonValue takes linear time.
using JsonValue = nlohmann::ordered_json;

// Returns one line, or with an `indent` of zero or more, one line for each value. Bytes that are
// not UTF-8 become U+FFFD, so no text from a user can make this throw.
inline std::string to_json_text(const JsonValue& value, int indent = -1) {
  return value.dump(indent, ' ', false, JsonValue::error_handler_t::replace);
}

}  // namespace kerf
