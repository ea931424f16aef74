#include "scheduler/dra/cel/utf8.h"

#include <algorithm>

namespace kerf::cel {

std::int64_t count_code_points(std::string_view text) {
  return std::ranges::count_if(text, starts_code_point);
}

std::size_t next_code_point(std::string_view text, std::size_t offset) {
  ++offset;
  while (offset < text.size() && !starts_code_point(text[offset])) ++offset;
  return offset;
}

std::optional<std::size_t> offset_of_code_point(std::string_view text, std::int64_t index) {
  std::size_t offset = 0;
  for (; index > 0 && offset < text.size(); --index) offset = next_code_point(text, offset);
  if (index != 0) return std::nullopt;
  return offset;
}

std::string encode_code_point(std::uint32_t code) {
  if (code < 0x80) return {static_cast<char>(code)};
  const std::size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
  std::string bytes(size, '\0');
  for (std::size_t i = size - 1; i > 0; --i, code >>= 6) {
    bytes[i] = static_cast<char>(0x80 | (code & 0x3F));
  }
  bytes[0] = static_cast<char>((0xF00U >> size & 0xFF) | code);
  return bytes;
}

}  // namespace kerf::cel
