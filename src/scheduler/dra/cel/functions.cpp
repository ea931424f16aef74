#include "scheduler/dra/cel/functions.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "base/text.h"

namespace kerf::cel {
namespace {

bool fits(const Overload& overload, std::span<const Value> arguments) {
  return std::equal(
      arguments.begin(), arguments.end(), overload.parameters.begin(),
      [](const Value& value, Kind kind) { return kind == Kind::kAny || value.is(kind); });
}

Failure no_overload(std::string_view name, std::span<const Value> arguments) {
  std::string kinds;
  for (const Value& argument : arguments) {
    kinds.append(kinds.empty() ? "" : " and ").append(name_of(argument.kind()));
  }
  return bad_input("{} does not apply to {}", in_quotes(name), kinds);
}

}  // namespace

Overloads all_functions() {
  Overloads all;
  for (const auto group :
       {operator_functions, conversion_functions, string_functions, regex_functions, list_functions,
        optional_functions, quantity_functions, version_functions}) {
    std::ranges::move(group(), std::back_inserter(all));
  }
  return all;
}

Result<Value> dispatch(const Overloads& overloads, const Call& call) {
  for (const Value& argument : call.arguments) KERF_TRY(call.budget.spend(argument.weight()));
  for (const Overload& overload : overloads) {
    if (!fits(overload, call.arguments)) continue;
    Value result = KERF_TRY(overload.run(call));
    KERF_TRY(call.budget.spend(result.weight()));
    return result;
  }
  return no_overload(overloads.front().name, call.arguments);
}

}  // namespace kerf::cel
