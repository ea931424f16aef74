#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

// Helpers for reading the numbers in CEL's literals, conversions, quantities and versions.

namespace kerf::cel {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

inline std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of("0123456789"));
}

inline bool is_all_digits(std::string_view text) {
  return !text.empty() && leading_digits(text).size() == text.size();
}

inline std::string_view without_leading_zeros(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of('0'), text.size()));
}

// Removes a leading plus sign, which std::from_chars() does not accept.
inline std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

// Returns nothing unless the whole of `text` is one number that fits the type.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc() || stop != text.end()) return std::nullopt;
  return number;
}

}  // namespace kerf::cel
