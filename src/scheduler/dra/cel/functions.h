#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/regex.h"
#include "scheduler/dra/cel/value.h"

namespace kerf::cel {

constexpr std::size_t kMaxArguments = 4;

// A method's receiver is its first argument. No argument is a DevicePart.
//
// Reading each argument and writing the result once are paid for. A function that may do more
// spends that before it does it.
struct Call {
  std::span<const Value> arguments;
  Budget& budget;
  const std::optional<Regex>& regex;  // The second argument, if that is a constant pattern.

  const Value& operator[](std::size_t index) const { return arguments[index]; }
  std::int64_t integer(std::size_t index) const { return arguments[index].as<std::int64_t>(); }
  std::int64_t integer_or(std::size_t index, std::int64_t absent) const {
    return index < arguments.size() ? integer(index) : absent;
  }
};

enum class Style : std::uint8_t { kFunction, kMethod };

// An operator is a function whose name is its symbol.
struct Overload {
  std::string_view name;
  Style style = Style::kFunction;
  std::vector<Kind> parameters;
  Result<Value> (*run)(const Call&) = nullptr;
  bool takes_pattern = false;
};

using Overloads = std::vector<Overload>;

// A call that fits no overload is an error that CEL may get past. So if a name is here, with some
// style and number of parameters, then all of Kubernetes' overloads of it must be, as far as Value
// has their kinds.
Overloads all_functions();

// Runs the first of `overloads` that the arguments fit. REQUIRES: they differ only in the kinds of
// their parameters, of which there are as many as arguments.
Result<Value> dispatch(const Overloads& overloads, const Call& call);

// The groups that all_functions() consists of.
Overloads operator_functions();
Overloads conversion_functions();
Overloads string_functions();
Overloads regex_functions();
Overloads list_functions();
Overloads optional_functions();
Overloads quantity_functions();
Overloads version_functions();

// CEL's `+`. REQUIRES: two numbers of one kind.
Result<Value> add_numbers(const Value& left, const Value& right);

}  // namespace kerf::cel
