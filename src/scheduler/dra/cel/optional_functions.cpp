#include "scheduler/dra/cel/functions.h"

namespace kerf::cel {
namespace {

Result<Value> some_value(const Call& call) { return optional_of(call[0]); }
Result<Value> no_value(const Call& /*call*/) { return Optional{}; }
Result<Value> holds_value(const Call& call) { return call[0].as<Optional>().value != nullptr; }

Result<Value> held_value(const Call& call) {
  if (const auto& value = call[0].as<Optional>().value) return *value;
  return bad_input("an optional has no value");
}

template <bool Last>
Result<Value> end_of_list(const Call& call) {
  const List& list = call[0].list();
  if (list.empty()) return Optional{};
  return optional_of(Last ? list.back() : list.front());
}

}  // namespace

// The evaluator implements or() and orValue() itself, because they evaluate their argument lazily.
Overloads optional_functions() {
  using enum Kind;
  using enum Style;
  return {
      {"optional.of", kFunction, {kAny}, some_value},
      {"optional.none", kFunction, {}, no_value},
      {"hasValue", kMethod, {kOptional}, holds_value},
      {"value", kMethod, {kOptional}, held_value},
      {"first", kMethod, {kList}, end_of_list<false>},
      {"last", kMethod, {kList}, end_of_list<true>},
  };
}

}  // namespace kerf::cel
