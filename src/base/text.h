#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kerf {

// Without white space, no-break spaces and zero-width characters at either end.
std::string_view trimmed(std::string_view text);

// The trimmed parts between separators, leaving out empty ones.
std::vector<std::string> split_list(std::string_view text, char separator);

// Nothing unless `text` is all decimal digits and fits.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

// Safe to write to a terminal or a log: control characters are shown as escapes.
std::string printable(std::string_view text);

// A user's text as a message quotes it: printable, in quotes, and cut short if long.
std::string in_quotes(std::string_view text);

// A user's text as one CSV cell. A spreadsheet would run a cell that starts with = + - or @ as a
// formula, so those get an apostrophe in front.
std::string csv_text(std::string_view text);

// Returns "namespace/name", the key by which Kerf identifies a namespaced Kubernetes object.
std::string namespaced_name(std::string_view name_space, std::string_view name);

// 1234567 as "1,234,567".
std::string with_commas(std::int64_t number);

// "1 pod", "1,200 pods".
std::string count_of(std::size_t count, std::string_view noun);

// The line, from 1, that holds byte `offset`.
std::size_t line_at(std::string_view text, std::size_t offset);

}  // namespace kerf
