#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "k8s/json/json.h"

namespace kerf {

// Functions that work on JSON as text, mainly to find line numbers, which simdjson does not report.

// Returns the line of the key or value that has `count` keys and values before it.
std::size_t line_of_token(std::string_view json, std::size_t count);

// Returns the place and cause of a syntax error or an exceeded limit, if the text has one.
std::optional<SyntaxError> find_syntax_error(std::string_view json);

// Turns several values in a row, as `jq` prints them, into one list. Each stays on its line.
std::string json_stream_as_list(std::string_view json);

// Returns `text` as a JSON string with its quotes. This is for writers that stream large amounts of
// JSON. All others use base/json_output.h.
std::string json_string(std::string_view text);

}  // namespace kerf
