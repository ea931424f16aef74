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

// The arguments of a call to a built-in function. A method's receiver is its first argument. No
// argument is a DevicePart.
//
// dispatch() charges the budget for reading each argument and writing the result once. A function
// that may do more work must spend for it beforehand.
struct Call {
  std::span<const Value> arguments;
  Budget& budget;
  const std::optional<Regex>& regex;  // The compiled second argument, if it is a constant pattern.

  const Value& operator[](std::size_t index) const { return arguments[index]; }
  std::int64_t integer(std::size_t index) const { return arguments[index].as<std::int64_t>(); }
  std::int64_t integer_or(std::size_t index, std::int64_t absent) const {
    return index < arguments.size() ? integer(index) : absent;
  }
};

enum class Style : std::uint8_t { kFunction, kMethod };

// One signature of a built-in function. An operator is a function whose name is its symbol.
struct Overload {
  std::string_view name;
  Style style = Style::kFunction;
  std::vector<Kind> parameters;
  Result<Value> (*run)(const Call&) = nullptr;
  bool takes_pattern = false;
};

using Overloads = std::vector<Overload>;

// Returns every built-in function.
//
// A call that fits no overload is an error that an expression may absorb. So if a function is
// listed with some style and number of parameters, all of Kubernetes' overloads of that form must
// be listed too, as far as Value has their kinds.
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

// Implements CEL's `+`. REQUIRES: both values are numbers of the same kind.
Result<Value> add_numbers(const Value& left, const Value& right);

}  // namespace kerf::cel
