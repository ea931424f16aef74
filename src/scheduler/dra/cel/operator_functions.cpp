#include <functional>
#include <limits>
#include <string>
#include <type_traits>

#include "base/containers.h"
#include "scheduler/dra/cel/compare.h"
#include "scheduler/dra/cel/functions.h"

namespace kerf::cel {
namespace {

Failure overflow() { return bad_input("an integer overflows"); }

template <typename Integer>
Result<Value> divide_integers(char symbol, Integer left, Integer right) {
  if (right == 0) return bad_input("an integer is divided by zero");
  if constexpr (std::is_signed_v<Integer>) {
    if (left == std::numeric_limits<Integer>::min() && right == -1) return overflow();
  }
  return symbol == '/' ? left / right : left % right;
}

template <typename Integer>
Result<Value> integer_arithmetic(char symbol, Integer left, Integer right) {
  if (symbol == '/' || symbol == '%') return divide_integers(symbol, left, right);
  Integer result = 0;
  const bool overflows = symbol == '+'   ? __builtin_add_overflow(left, right, &result)
                         : symbol == '-' ? __builtin_sub_overflow(left, right, &result)
                                         : __builtin_mul_overflow(left, right, &result);
  if (overflows) return overflow();
  return result;
}

double double_arithmetic(char symbol, double left, double right) {
  if (symbol == '+') return left + right;
  if (symbol == '-') return left - right;
  return symbol == '*' ? left * right : left / right;
}

Result<Value> arithmetic(char symbol, const Value& left, const Value& right) {
  if (left.is(Kind::kInt)) {
    return integer_arithmetic(symbol, left.as<std::int64_t>(), right.as<std::int64_t>());
  }
  if (left.is(Kind::kUint)) {
    return integer_arithmetic(symbol, left.as<std::uint64_t>(), right.as<std::uint64_t>());
  }
  return double_arithmetic(symbol, left.as<double>(), right.as<double>());
}

template <char Symbol>
Result<Value> calculate(const Call& call) {
  return arithmetic(Symbol, call[0], call[1]);
}

template <typename Relation>
Result<Value> relate(const Call& call) {
  return Relation()(KERF_TRY(order(call[0], call[1])), 0);
}

Result<Value> are_equal(const Call& call) { return KERF_TRY(equal(call[0], call[1], call.budget)); }

Result<Value> are_unequal(const Call& call) {
  return !KERF_TRY(known_equal(call[0], call[1], call.budget));
}

Result<Value> is_in_list(const Call& call) {
  return KERF_TRY(list_contains(call[1].list(), call[0], call.budget));
}

Result<Value> is_in_map(const Call& call) {
  return KERF_TRY(find_entry(call[1].map(), call[0], call.budget)) != nullptr;
}

Result<Value> concatenate_strings(const Call& call) {
  return std::string(call[0].text()).append(call[1].text());
}

Result<Value> concatenate_lists(const Call& call) {
  List both = call[0].list();
  append(both, call[1].list());
  return both;
}

Result<Value> negate_bool(const Call& call) { return !call[0].as<bool>(); }
Result<Value> negate_int(const Call& call) { return arithmetic('-', std::int64_t{0}, call[0]); }
Result<Value> negate_double(const Call& call) { return -call[0].as<double>(); }

}  // namespace

Result<Value> add_numbers(const Value& left, const Value& right) {
  return arithmetic('+', left, right);
}

Overloads operator_functions() {
  using enum Kind;
  using enum Style;
  Overloads all{
      {"==", kFunction, {kAny, kAny}, are_equal},
      {"!=", kFunction, {kAny, kAny}, are_unequal},
      {"<", kFunction, {kAny, kAny}, relate<std::less<>>},
      {"<=", kFunction, {kAny, kAny}, relate<std::less_equal<>>},
      {">", kFunction, {kAny, kAny}, relate<std::greater<>>},
      {">=", kFunction, {kAny, kAny}, relate<std::greater_equal<>>},
      {"in", kFunction, {kAny, kList}, is_in_list},
      {"in", kFunction, {kAny, kMap}, is_in_map},
      {"+", kFunction, {kString, kString}, concatenate_strings},
      {"+", kFunction, {kList, kList}, concatenate_lists},
      {"!", kFunction, {kBool}, negate_bool},
      {"-", kFunction, {kInt}, negate_int},
      {"-", kFunction, {kDouble}, negate_double},
  };
  for (const Kind kind : {kInt, kUint, kDouble}) {
    all.push_back({"+", kFunction, {kind, kind}, calculate<'+'>});
    all.push_back({"-", kFunction, {kind, kind}, calculate<'-'>});
    all.push_back({"*", kFunction, {kind, kind}, calculate<'*'>});
    all.push_back({"/", kFunction, {kind, kind}, calculate<'/'>});
    if (kind != kDouble) all.push_back({"%", kFunction, {kind, kind}, calculate<'%'>});
  }
  return all;
}

}  // namespace kerf::cel
