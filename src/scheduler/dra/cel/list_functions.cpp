#include <cmath>

#include "scheduler/dra/cel/compare.h"
#include "scheduler/dra/cel/functions.h"

namespace kerf::cel {
namespace {

Result<Value> list_size(const Call& call) { return std::int64_t{std::ssize(call[0].list())}; }
Result<Value> map_size(const Call& call) { return std::int64_t{std::ssize(call[0].map().entries)}; }

// Refuses a list of mixed types, for which Kubernetes' answer depends on its type inference.
Result<> check_comparable(const List& list, Budget& budget) {
  for (const Value& element : list) {
    KERF_TRY(budget.spend(element.weight()));
    if (element.kind() != list.front().kind() ||
        (element.is(Kind::kDouble) && std::isnan(element.as<double>()))) {
      return unsupported("ordering or adding up a list with NaN, or of mixed types");
    }
  }
  if (!list.empty()) KERF_TRY(order(list.front(), list.front()));
  return {};
}

Result<Value> is_list_sorted(const Call& call) {
  const List& list = call[0].list();
  KERF_TRY(check_comparable(list, call.budget));
  for (std::size_t i = 1; i < list.size(); ++i) {
    if (KERF_TRY(order(list[i - 1], list[i])) > 0) return false;
  }
  return true;
}

template <int Direction>
Result<Value> extreme_of_list(const Call& call) {
  const List& list = call[0].list();
  if (list.empty()) return bad_input("an empty list has no least or greatest element");
  KERF_TRY(check_comparable(list, call.budget));
  const Value* best = &list.front();
  for (const Value& element : list) {
    if (KERF_TRY(order(element, *best)) == Direction) best = &element;
  }
  return *best;
}

Result<Value> sum_of_list(const Call& call) {
  const List& list = call[0].list();
  // Only a type checker can tell whether the sum of an empty list is 0, 0u or 0.0.
  if (list.empty()) return unsupported("the sum of an empty list");
  KERF_TRY(check_comparable(list, call.budget));
  const Kind kind = list.front().kind();
  if (kind == Kind::kString || kind == Kind::kBool) {
    return bad_input("\"sum\" needs numbers, not {}", name_of(kind));
  }
  Value sum = 0.0;
  if (kind == Kind::kInt) sum = std::int64_t{0};
  if (kind == Kind::kUint) sum = std::uint64_t{0};
  for (const Value& element : list) sum = KERF_TRY(add_numbers(sum, element));
  return sum;
}

template <bool Backwards>
Result<Value> index_in_list(const Call& call) {
  const List& list = call[0].list();
  for (std::size_t step = 0; step < list.size(); ++step) {
    const std::size_t index = Backwards ? list.size() - 1 - step : step;
    if (KERF_TRY(known_equal(list[index], call[1], call.budget))) {
      return static_cast<std::int64_t>(index);
    }
  }
  return std::int64_t{-1};
}

// Whether `list` has any of `others` (or lacks any, if `wanted` is false).
Result<bool> any_membership_is(bool wanted, const List& list, const List& others, Budget& budget) {
  for (const Value& other : others) {
    if (KERF_TRY(list_contains(list, other, budget)) == wanted) return true;
  }
  return false;
}

Result<Value> set_contains(const Call& call) {
  return !KERF_TRY(any_membership_is(false, call[0].list(), call[1].list(), call.budget));
}

Result<Value> sets_intersect(const Call& call) {
  return KERF_TRY(any_membership_is(true, call[1].list(), call[0].list(), call.budget));
}

Result<Value> sets_are_equivalent(const Call& call) {
  if (KERF_TRY(any_membership_is(false, call[0].list(), call[1].list(), call.budget))) return false;
  return !KERF_TRY(any_membership_is(false, call[1].list(), call[0].list(), call.budget));
}

}  // namespace

Overloads list_functions() {
  using enum Kind;
  using enum Style;
  return {
      {"size", kFunction, {kList}, list_size},
      {"size", kMethod, {kList}, list_size},
      {"size", kFunction, {kMap}, map_size},
      {"size", kMethod, {kMap}, map_size},
      {"isSorted", kMethod, {kList}, is_list_sorted},
      {"min", kMethod, {kList}, extreme_of_list<-1>},
      {"max", kMethod, {kList}, extreme_of_list<1>},
      {"sum", kMethod, {kList}, sum_of_list},
      {"indexOf", kMethod, {kList, kAny}, index_in_list<false>},
      {"lastIndexOf", kMethod, {kList, kAny}, index_in_list<true>},
      {"sets.contains", kFunction, {kList, kList}, set_contains},
      {"sets.intersects", kFunction, {kList, kList}, sets_intersect},
      {"sets.equivalent", kFunction, {kList, kList}, sets_are_equivalent},
  };
}

}  // namespace kerf::cel
