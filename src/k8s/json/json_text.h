#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "k8s/json/json.h"

namespace kerf {

// Work on JSON as text, for what simdjson does not say: where things are.

// The line of the key or value that has `count` keys and values before it.
std::size_t line_of_token(std::string_view json, std::size_t count);

std::optional<SyntaxError> find_syntax_error(std::string_view json);

// Several values in a row, as `jq` prints them, as one list on the same lines.
std::string json_stream_as_list(std::string_view json);

// `text` as a JSON string, with its quotes.
std::string json_string(std::string_view text);

}  // namespace kerf
