#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scheduler/dra/cel/place.h"

namespace kerf::cel {

struct Token {
  enum class Type : std::uint8_t { kWord, kSymbol, kInt, kUint, kDouble, kString, kEnd };

  Type type = Type::kEnd;
  std::string_view spelling;  // The token's text in the expression. A number has no sign.
  std::string content;        // The value of a string literal, with its escapes resolved.
  Place place;
};

// Splits an expression into tokens, of which the last is a kEnd. REQUIRES: is_utf8(expression).
Result<std::vector<Token>> tokenize(std::string_view expression);

}  // namespace kerf::cel
