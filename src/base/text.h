#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.h"

// Helpers for parsing text, and for putting text and numbers into messages.

namespace kerf {

// Removes white space, no-break spaces and zero-width characters from both ends.
std::string_view trimmed(std::string_view text);

// Splits `text` at each separator, trims the parts, and drops the empty ones.
std::vector<std::string> split_list(std::string_view text, char separator);

// Returns nothing unless `text` consists of decimal digits and the number fits.
std::optional<std::uint64_t> parse_unsigned(std::string_view text);

// Escapes control characters, so that the result is safe to write to a terminal or a log.
std::string printable(std::string_view text);

// Quotes a user's text for a message. The result is printable, and is cut short after 80 bytes.
std::string in_quotes(std::string_view text);

// Formats a user's text as one CSV cell. A spreadsheet would run a cell that starts with = + - or @
// as a formula, so such a cell gets an apostrophe in front.
std::string csv_text(std::string_view text);

// Returns "namespace/name", the key by which Kerf identifies a namespaced Kubernetes object.
std::string namespaced_name(std::string_view name_space, std::string_view name);
// Reverses namespaced_name().
std::pair<std::string, std::string> split_namespaced_name(const std::string& key);

// Formats 1234567 as "1,234,567".
std::string with_commas(std::int64_t number);

// Formats a count with its noun, as in "1 pod" or "1,200 pods".
std::string count_of(std::size_t count, std::string_view noun);

// Formats a time with about two digits, as in "45 s", "12 min", "3.5 h" or "4 d".
std::string rough_duration(Millis time);

// Returns the number of the line that contains byte `offset`. The first line is 1.
std::size_t line_at(std::string_view text, std::size_t offset);

}  // namespace kerf
