#pragma once

#include "scheduler/dra/cel/functions.h"

namespace kerf::cel {

// Adds the comparison methods that quantities and versions have in common. `kind` is T's Kind.
template <typename T>
void add_ordered_methods(Overloads& all, Kind kind) {
  static constexpr auto kCompare = [](const Call& call) -> std::int64_t {
    return call[0].as<T>().compare(call[1].as<T>());
  };
  const auto add = [&](std::string_view name, Result<Value> (*run)(const Call&)) {
    all.push_back({name, Style::kMethod, {kind, kind}, run});
  };
  add("compareTo", [](const Call& call) -> Result<Value> { return kCompare(call); });
  add("isLessThan", [](const Call& call) -> Result<Value> { return kCompare(call) < 0; });
  add("isGreaterThan", [](const Call& call) -> Result<Value> { return kCompare(call) > 0; });
}

}  // namespace kerf::cel
