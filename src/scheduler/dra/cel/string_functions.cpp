#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>

#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/utf8.h"

namespace kerf::cel {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

Failure outside_string(std::int64_t index) {
  return bad_input("index {} is outside the string", index);
}

// Reads argument `index` as a position in code points, and returns its byte offset in the receiver.
Result<std::size_t> offset_argument(const Call& call, std::size_t index) {
  if (const auto offset = offset_of_code_point(call[0].text(), call.integer(index))) return *offset;
  return outside_string(call.integer(index));
}

// At worst, the second argument is compared at every byte of the first.
Result<> pay_for_search(const Call& call) {
  return call.budget.spend(call[0].weight() * call[1].weight());
}

Result<Value> string_size(const Call& call) { return count_code_points(call[0].text()); }
Result<Value> has_prefix(const Call& call) { return call[0].text().starts_with(call[1].text()); }
Result<Value> has_suffix(const Call& call) { return call[0].text().ends_with(call[1].text()); }

Result<Value> has_substring(const Call& call) {
  KERF_TRY(pay_for_search(call));
  return call[0].text().find(call[1].text()) != kNowhere;
}

Result<Value> char_at(const Call& call) {
  const std::size_t offset = KERF_TRY(offset_argument(call, 1));
  if (offset == call[0].text().size()) return borrowed("");
  return slice_of(call[0], offset, next_code_point(call[0].text(), offset) - offset);
}

Result<Value> substring(const Call& call) {
  const std::size_t start = KERF_TRY(offset_argument(call, 1));
  if (call.arguments.size() == 2) return slice_of(call[0], start);
  const std::size_t end = KERF_TRY(offset_argument(call, 2));
  if (end < start) return bad_input("a substring ends before it starts");
  return slice_of(call[0], start, end - start);
}

template <bool Backwards>
Result<Value> index_in_string(const Call& call) {
  KERF_TRY(pay_for_search(call));
  const std::string_view text = call[0].text();
  const std::string_view wanted = call[1].text();
  const std::int64_t from = call.integer_or(2, Backwards ? count_code_points(text) : 0);
  if (wanted.empty()) return from;
  if (from < 0) return outside_string(from);
  const auto offset = offset_of_code_point(text, from);
  if (!offset || (call.arguments.size() == 3 && *offset == text.size())) return std::int64_t{-1};
  const std::size_t found = Backwards ? text.rfind(wanted, *offset) : text.find(wanted, *offset);
  return found == kNowhere ? std::int64_t{-1} : count_code_points(text.substr(0, found));
}

Result<Value> lower_ascii(const Call& call) {
  return absl::AsciiStrToLower(std::string(call[0].text()));
}
Result<Value> upper_ascii(const Call& call) {
  return absl::AsciiStrToUpper(std::string(call[0].text()));
}

// The code points that have Unicode's White_Space property.
constexpr std::string_view kWhiteSpace =
    "\t\n\v\f\r \u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
    "\u200a\u2028\u2029\u202f\u205f\u3000";

Result<Value> trim_string(const Call& call) {
  const std::string_view text = call[0].text();
  std::size_t start = text.size();
  std::size_t end = text.size();
  for (std::size_t offset = 0; offset < text.size();) {
    const std::size_t next = next_code_point(text, offset);
    if (kWhiteSpace.find(text.substr(offset, next - offset)) == kNowhere) {
      start = std::min(start, offset);
      end = next;
    }
    offset = next;
  }
  return slice_of(call[0], start, end - start);
}

// An empty string is found before each code point, and at the end.
Result<Value> replace_in_string(const Call& call) {
  KERF_TRY(pay_for_search(call));
  const std::string_view text = call[0].text();
  const std::string_view old = call[1].text();
  const std::int64_t most = call.integer_or(3, -1);
  std::string result;
  std::size_t copied = 0;
  for (std::int64_t count = 0; count != most; ++count) {
    std::size_t found = text.find(old, copied);
    if (old.empty() && count > 0) {
      found = copied < text.size() ? next_code_point(text, copied) : kNowhere;
    }
    if (found == kNowhere) break;
    KERF_TRY(call.budget.spend(1 + call[2].weight()));
    result.append(text.substr(copied, found - copied)).append(call[2].text());
    copied = found + old.size();
  }
  return result.append(text.substr(copied));
}

// An empty separator gives the code points.
Result<Value> split_string(const Call& call) {
  KERF_TRY(pay_for_search(call));
  const std::string_view text = call[0].text();
  const std::string_view separator = call[1].text();
  const std::int64_t most = call.integer_or(2, -1);
  List parts;
  if (most == 0 || (text.empty() && separator.empty())) return parts;
  std::size_t start = 0;
  while (std::ssize(parts) + 1 != most) {
    const std::size_t end =
        separator.empty() ? next_code_point(text, start) : text.find(separator, start);
    if (end >= text.size()) break;
    KERF_TRY(call.budget.spend(1));
    parts.push_back(slice_of(call[0], start, end - start));
    start = end + separator.size();
  }
  parts.push_back(slice_of(call[0], start));
  return parts;
}

Result<Value> join_strings(const Call& call) {
  const std::string_view separator = call.arguments.size() == 2 ? call[1].text() : "";
  std::string result;
  std::string_view before;
  for (const Value& part : call[0].list()) {
    if (!part.is(Kind::kString)) {
      return bad_input("\"join\" needs strings, not {}", name_of(part.kind()));
    }
    KERF_TRY(call.budget.spend(part.weight() + before.size() / kBytesPerStep));
    result.append(before).append(part.text());
    before = separator;
  }
  return result;
}

}  // namespace

Overloads string_functions() {
  using enum Kind;
  using enum Style;
  return {
      {"size", kFunction, {kString}, string_size},
      {"size", kMethod, {kString}, string_size},
      {"startsWith", kMethod, {kString, kString}, has_prefix},
      {"endsWith", kMethod, {kString, kString}, has_suffix},
      {"contains", kMethod, {kString, kString}, has_substring},
      {"charAt", kMethod, {kString, kInt}, char_at},
      {"substring", kMethod, {kString, kInt}, substring},
      {"substring", kMethod, {kString, kInt, kInt}, substring},
      {"indexOf", kMethod, {kString, kString}, index_in_string<false>},
      {"indexOf", kMethod, {kString, kString, kInt}, index_in_string<false>},
      {"lastIndexOf", kMethod, {kString, kString}, index_in_string<true>},
      {"lastIndexOf", kMethod, {kString, kString, kInt}, index_in_string<true>},
      {"lowerAscii", kMethod, {kString}, lower_ascii},
      {"upperAscii", kMethod, {kString}, upper_ascii},
      {"trim", kMethod, {kString}, trim_string},
      {"replace", kMethod, {kString, kString, kString}, replace_in_string},
      {"replace", kMethod, {kString, kString, kString, kInt}, replace_in_string},
      {"split", kMethod, {kString, kString}, split_string},
      {"split", kMethod, {kString, kString, kInt}, split_string},
      {"join", kMethod, {kList}, join_strings},
      {"join", kMethod, {kList, kString}, join_strings},
  };
}

}  // namespace kerf::cel
