#include "sim/trace/cell_number.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

namespace kerf {
namespace {

// Removes the thousands separators from `whole`. Returns nothing if one is misplaced.
std::optional<std::string> ungrouped(const std::string& whole, char decimal_mark) {
  const char separator = decimal_mark == '.' ? ',' : '.';
  const std::vector<std::string> groups = absl::StrSplit(whole, separator);
  if (groups.size() == 1) return whole;
  std::string_view first = groups.front();
  if (first.starts_with('-') || first.starts_with('+')) first.remove_prefix(1);
  if (first.empty() || first.size() > 3 || first.starts_with('0') || groups.back().size() != 3) {
    return std::nullopt;
  }
  std::string digits = groups.front();
  for (std::size_t i = 1; i < groups.size(); ++i) {
    // India groups by two above the thousands.
    if (groups[i].size() != 2 && groups[i].size() != 3) return std::nullopt;
    digits += groups[i];
  }
  return digits;
}

}  // namespace

std::optional<Decimal> parse_cell_number(std::string_view cell, char decimal_mark) {
  if (std::ranges::all_of(cell, absl::ascii_isdigit)) return Decimal::from_parts({.whole = cell});
  // Spaces and apostrophes can only group digits, so they are treated as thousands separators.
  const char* group = decimal_mark == '.' ? "," : ".";
  const std::string text = absl::StrReplaceAll(
      std::string(cell),
      {{" ", group}, {"\u00a0", group}, {"\u202f", group}, {"'", group}, {"\u2019", group}});
  const std::size_t mark = std::min(text.find(decimal_mark), text.size());
  auto number = ungrouped(text.substr(0, mark), decimal_mark);
  if (!number) return std::nullopt;
  if (mark < text.size()) number->append(".").append(text, mark + 1);
  return Decimal::parse(*number);
}

std::optional<char> decimal_mark_shown_by(std::string_view cell) {
  if (cell.find_first_of(".,") == std::string_view::npos) return std::nullopt;
  const bool with_point = parse_cell_number(cell, '.').has_value();
  const bool with_comma = parse_cell_number(cell, ',').has_value();
  if (with_point == with_comma) return std::nullopt;
  return with_point ? '.' : ',';
}

bool depends_on_decimal_mark(std::string_view cell) {
  return cell.find_first_of(".,") != std::string_view::npos && parse_cell_number(cell, '.') &&
         parse_cell_number(cell, ',');
}

}  // namespace kerf
