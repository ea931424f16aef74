#include "scheduler/dra/cel/utf8.h"

#include <algorithm>

namespace kerf::cel {

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::string_view bytes = text.substr(0, next_code_point(text, 0));
    const std::uint32_t code = decode_code_point(bytes);
    if (!is_scalar_value(code) || encode_code_point(code) != bytes) return false;
    text.remove_prefix(bytes.size());
  }
  return true;
}

std::int64_t count_code_points(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_code_point);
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

std::uint32_t decode_code_point(std::string_view bytes) {
  std::uint32_t code = static_cast<unsigned char>(bytes.front());
  if (bytes.size() == 1) return code;
  code &= 0x7FU >> std::min<std::size_t>(bytes.size(), 4);
  for (const char byte : bytes.substr(1)) {
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  return code;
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
