#include "scheduler/dra/cel/version.h"

#include <algorithm>
#include <optional>

#include "base/text.h"
#include "scheduler/dra/cel/numbers.h"

namespace kerf::cel {
namespace {

// Removes and returns the text before the next `separator`. After the last part, `rest` is nullopt.
std::string_view take_part(std::optional<std::string_view>& rest, char separator) {
  const std::string_view text = *rest;
  const std::size_t end = text.find(separator);
  rest = end == std::string_view::npos ? std::nullopt : std::optional(text.substr(end + 1));
  return text.substr(0, end);
}

std::optional<std::uint64_t> version_number(std::string_view text) {
  if (text.size() > 1 && text.front() == '0') return std::nullopt;
  return parse_number<std::uint64_t>(text);
}

bool is_build_identifier(std::string_view text) {
  const auto allowed = [](char c) { return is_digit(c) || is_letter(c) || c == '-'; };
  return !text.empty() && std::ranges::all_of(text, allowed);
}

bool is_pre_release_identifier(std::string_view text) {
  return is_all_digits(text) ? version_number(text).has_value() : is_build_identifier(text);
}

bool all_parts(std::optional<std::string_view> rest, bool (*is_valid)(std::string_view)) {
  while (rest) {
    if (!is_valid(take_part(rest, '.'))) return false;
  }
  return true;
}

// Numbers come before words, and the shorter of two numbers is the smaller.
bool identifier_precedes(std::string_view left, std::string_view right) {
  if (is_all_digits(left) != is_all_digits(right)) return is_all_digits(left);
  if (is_all_digits(left) && left.size() != right.size()) return left.size() < right.size();
  return left < right;
}

int compare_pre_releases(std::optional<std::string_view> left,
                         std::optional<std::string_view> right) {
  while (left && right) {
    const std::string_view ours = take_part(left, '.');
    const std::string_view theirs = take_part(right, '.');
    if (ours != theirs) return identifier_precedes(ours, theirs) ? -1 : 1;
  }
  if (left) return 1;
  return right ? -1 : 0;
}

Failure not_a_version(std::string_view text) {
  return bad_input("{} is not a semantic version", in_quotes(text));
}

}  // namespace

Result<Version> Version::parse(std::string_view text) {
  std::optional<std::string_view> build = text;
  std::optional<std::string_view> pre_release = take_part(build, '+');
  std::optional<std::string_view> core = take_part(pre_release, '-');

  Version version;
  for (std::uint64_t& number : version.numbers_) {
    const auto parsed = core ? version_number(take_part(core, '.')) : std::nullopt;
    if (!parsed) return not_a_version(text);
    number = *parsed;
  }
  if (core || !all_parts(pre_release, is_pre_release_identifier) ||
      !all_parts(build, is_build_identifier)) {
    return not_a_version(text);
  }
  if (pre_release) version.pre_release_ = std::make_shared<const std::string>(*pre_release);
  return version;
}

Result<Version> Version::parse_loosely(std::string_view text) {
  std::optional<std::string_view> rest = text.substr(text.starts_with('v') ? 1 : 0);
  std::string strict;
  for (int index = 0; index < 3; ++index) {
    std::string_view part = "0";
    if (rest) part = index < 2 ? take_part(rest, '.') : *rest;
    if (index > 0) strict += '.';
    if (part.size() > 1) {
      part = without_leading_zeros(part);
      if (leading_digits(part).empty()) strict += '0';
    }
    strict += part;
  }
  auto version = parse(strict);
  if (!version) return not_a_version(text);
  return version;
}

int Version::compare(const Version& other) const {
  if (numbers_ != other.numbers_) return numbers_ < other.numbers_ ? -1 : 1;
  if (!pre_release_) return other.pre_release_ ? 1 : 0;
  if (!other.pre_release_) return -1;
  return compare_pre_releases(*pre_release_, *other.pre_release_);
}

}  // namespace kerf::cel
