#include "base/text.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace kerf {
namespace {

constexpr std::array<std::string_view, 5> kInvisible = {"\u00a0", "\u200b", "\u202f", "\u3000",
                                                        "\ufeff"};

bool is_ascii(char c) { return absl::ascii_isascii(static_cast<unsigned char>(c)); }
bool is_space(char c) { return absl::ascii_isspace(static_cast<unsigned char>(c)); }
bool continues_character(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  for (;;) {
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    if (text.empty() || (is_ascii(text.front()) && is_ascii(text.back()))) return text;
    const std::size_t size_before = text.size();
    for (const std::string_view invisible : kInvisible) {
      if (text.starts_with(invisible)) text.remove_prefix(invisible.size());
      if (text.ends_with(invisible)) text.remove_suffix(invisible.size());
    }
    if (text.size() == size_before) return text;
  }
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (const auto part = trimmed(text.substr(0, end)); !part.empty()) parts.emplace_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::optional<std::uint64_t> parse_unsigned(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : '\0');
    if (absl::ascii_iscntrl(byte)) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // The C1 controls.
      result += fmt::format("\\x{:02x}", next);
      ++i;
    } else {
      result += text[i];
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) {
  std::size_t shown = 80;
  if (text.size() <= shown) return '"' + printable(text) + '"';
  while (shown > 0 && continues_character(text[shown])) --shown;
  return '"' + printable(text.substr(0, shown)) + "...\"";
}

std::string csv_text(std::string_view text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" : "";
  if (text.find_first_of(",;\"\t\r\n") == std::string_view::npos) return cell.append(text);
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return '"' + cell + '"';
}

std::string namespaced_name(std::string_view name_space, std::string_view name) {
  return std::string(name_space).append("/").append(name);
}

std::pair<std::string, std::string> split_namespaced_name(const std::string& key) {
  const std::size_t slash = key.find('/');
  return {key.substr(0, slash), key.substr(slash + 1)};
}

std::string with_commas(std::int64_t number) {
  // group_digits() in fmt 9 mishandles negative numbers.
  const auto bits = static_cast<std::uint64_t>(number);
  return fmt::format("{}{}", number < 0 ? "-" : "",
                     fmt::group_digits(number < 0 ? 0 - bits : bits));
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(static_cast<std::int64_t>(count)), noun,
                     count == 1 ? "" : "s");
}

std::string rough_duration(Millis time) {
  const double seconds = static_cast<double>(time.count()) / 1000;
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  if (seconds < 5400) return fmt::format("{:.0f} min", seconds / 60);
  if (seconds < 172'800) return fmt::format("{:.2g} h", seconds / 3600);
  const double days = seconds / 86'400;
  return days < 10 ? fmt::format("{:.2g} d", days) : fmt::format("{:.0f} d", days);
}

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, offset), '\n'));
}

}  // namespace kerf
