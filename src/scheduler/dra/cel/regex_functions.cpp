#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/utf8.h"

namespace kerf::cel {
namespace {

Result<Regex> pattern_of(const Call& call) {
  if (call.regex) return *call.regex;
  return Regex::compile(call[1].text(), call.budget);
}

Result<Value> matches_pattern(const Call& call) {
  const Regex regex = KERF_TRY(pattern_of(call));
  return KERF_TRY(regex.occurs_in(call[0].text(), call.budget));
}

Result<Value> find_first_match(const Call& call) {
  const Regex regex = KERF_TRY(pattern_of(call));
  const auto match = KERF_TRY(regex.find(call[0].text(), 0, call.budget));
  return match ? slice_of(call[0], match->offset, match->size) : borrowed("");
}

// As in Go, an empty match just after another match does not count.
Result<Value> find_all_matches(const Call& call) {
  const Regex regex = KERF_TRY(pattern_of(call));
  const std::string_view text = call[0].text();
  const std::int64_t most = call.integer_or(2, -1);
  List found;
  std::size_t last_end = std::string_view::npos;
  for (std::size_t from = 0; from <= text.size() && std::ssize(found) != most;) {
    const auto match = KERF_TRY(regex.find(text, from, call.budget));
    if (!match) break;
    const std::size_t end = match->offset + match->size;
    if (end != last_end) found.push_back(slice_of(call[0], match->offset, match->size));
    last_end = end;
    if (end > from) {
      from = end;
    } else {
      from = from < text.size() ? next_code_point(text, from) : from + 1;
    }
  }
  return found;
}

}  // namespace

Overloads regex_functions() {
  using enum Kind;
  using enum Style;
  Overloads all{
      {"matches", kFunction, {kString, kString}, matches_pattern},
      {"matches", kMethod, {kString, kString}, matches_pattern},
      {"find", kMethod, {kString, kString}, find_first_match},
      {"findAll", kMethod, {kString, kString}, find_all_matches},
      {"findAll", kMethod, {kString, kString, kInt}, find_all_matches},
  };
  for (Overload& overload : all) overload.takes_pattern = true;
  return all;
}

}  // namespace kerf::cel
