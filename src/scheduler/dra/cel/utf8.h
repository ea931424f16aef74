#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// CEL indexes strings by code point. These functions find the code points in valid UTF-8.

namespace kerf::cel {

inline bool starts_code_point(char byte) { return (static_cast<unsigned char>(byte) >> 6) != 2; }

inline bool is_scalar_value(std::uint32_t code) {
  return code < 0xD800 || (code > 0xDFFF && code <= 0x10FFFF);
}

std::int64_t count_code_points(std::string_view text);

// Returns the offset of the code point after the one at `offset`. REQUIRES: offset < text.size().
std::size_t next_code_point(std::string_view text, std::size_t offset);

// Returns the offset of code point `index`, or nothing if it is out of range. The end of the text
// is a valid position.
std::optional<std::size_t> offset_of_code_point(std::string_view text, std::int64_t index);

// Returns a code point as UTF-8. REQUIRES: is_scalar_value(code).
std::string encode_code_point(std::uint32_t code);

}  // namespace kerf::cel
