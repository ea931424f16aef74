#include "scheduler/dra/cel/compare.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

namespace kerf::cel {
namespace {

bool is_number(const Value& value) {
  return value.is(Kind::kInt) || value.is(Kind::kUint) || value.is(Kind::kDouble);
}

double rounded(const Value& number) {
  if (number.is(Kind::kInt)) return static_cast<double>(number.as<std::int64_t>());
  if (number.is(Kind::kUint)) return static_cast<double>(number.as<std::uint64_t>());
  return number.as<double>();
}

template <typename T>
int three_way(const T& left, const T& right) {
  if (left < right) return -1;
  return right < left ? 1 : 0;
}

// Returns -1, 0 or 1, or nothing if either number is NaN.
std::optional<int> order_numbers(const Value& left, const Value& right) {
  if (left.is(Kind::kDouble) || right.is(Kind::kDouble)) {
    if (std::isnan(rounded(left)) || std::isnan(rounded(right))) return std::nullopt;
    return three_way(rounded(left), rounded(right));
  }
  const auto ranked = [](const Value& number) {
    if (number.is(Kind::kUint)) return std::pair(true, number.as<std::uint64_t>());
    const std::int64_t value = number.as<std::int64_t>();
    return std::pair(value >= 0, static_cast<std::uint64_t>(value));
  };
  return three_way(ranked(left), ranked(right));
}

Result<bool> equal_numbers(const Value& left, const Value& right) {
  if (order_numbers(left, right) != 0) return false;
  // Kubernetes rounds the integer for `==`, but not always for `in`.
  if (left.is(Kind::kDouble) != right.is(Kind::kDouble) && std::abs(rounded(left)) >= 0x1p53) {
    return unsupported("equating so large an integer with a double");
  }
  return true;
}

Failure incomparable(const Value& left, const Value& right) {
  return bad_input("{} cannot be compared with {}", name_of(left.kind()), name_of(right.kind()));
}

class Equality {
 public:
  explicit Equality(Budget& budget) : budget_(budget) {}

  Result<bool> of(const Value& left, const Value& right) {
    KERF_TRY(budget_.spend(1 + std::min(left.weight(), right.weight())));
    if (is_number(left) && is_number(right)) return equal_numbers(left, right);
    if (left.kind() == right.kind()) return of_same_kind(left, right);
    const bool is_strict = left.is(Kind::kQuantity) || left.is(Kind::kVersion);
    if (is_strict && !right.is(Kind::kNull)) return incomparable(left, right);
    return false;
  }

 private:
  Result<bool> of_same_kind(const Value& left, const Value& right) {
    switch (left.kind()) {
      case Kind::kNull:
        return true;
      case Kind::kType:
        return left.as<Kind>() == right.as<Kind>();
      case Kind::kList:
        return of_lists(left.list(), right.list());
      case Kind::kMap:
        return of_maps(left.map(), right.map());
      case Kind::kOptional:
        return of_optionals(left.as<Optional>(), right.as<Optional>());
      case Kind::kVersion:
        return left.as<Version>().compare(right.as<Version>()) == 0;
      case Kind::kQuantity:
        // Kubernetes 1.34 does not treat a sum on the right of == as a quantity. That looks like an
        // oversight, so later versions may differ.
        if (right.as<Quantity>().is_sum()) {
          return unsupported("the result of add() or sub() on the right of ==; use compareTo()");
        }
        return left.as<Quantity>().compare(right.as<Quantity>()) == 0;
      default:
        return KERF_TRY(order(left, right)) == 0;
    }
  }

  Result<bool> of_elements(const Value& left, const Value& right) {
    if (depth_ == kMaxDepth) return unsupported("values nested more than {} deep", kMaxDepth);
    ++depth_;
    Result<bool> same = of(left, right);
    --depth_;
    if (same || is_fatal(same.error())) return same;
    return unsupported("comparing elements of {} and {}", name_of(left.kind()),
                       name_of(right.kind()));
  }

  Result<bool> of_lists(const List& left, const List& right) {
    if (left.size() != right.size()) return false;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (!KERF_TRY(of_elements(left[i], right[i]))) return false;
    }
    return true;
  }

  Result<bool> of_maps(const Map& left, const Map& right) {
    if (left.entries.size() != right.entries.size()) return false;
    if (right.of_domains) return unsupported("comparing with all of a device's domains");
    for (const auto& [key, value] : left.entries) {
      const Value* other = KERF_TRY(find_entry(right, key, budget_));
      if (other == nullptr || !KERF_TRY(of_elements(value, *other))) return false;
    }
    return true;
  }

  Result<bool> of_optionals(const Optional& left, const Optional& right) {
    if (!left.value || !right.value) return left.value == right.value;
    return of_elements(*left.value, *right.value);
  }

  Budget& budget_;
  std::size_t depth_ = 0;
};

}  // namespace

Result<bool> equal(const Value& left, const Value& right, Budget& budget) {
  return Equality(budget).of(left, right);
}

Result<bool> known_equal(const Value& left, const Value& right, Budget& budget) {
  Result<bool> same = equal(left, right, budget);
  if (!same && !is_fatal(same.error())) return false;
  return same;
}

Result<int> order(const Value& left, const Value& right) {
  if (is_number(left) && is_number(right)) {
    if (const auto result = order_numbers(left, right)) return *result;
    return bad_input("NaN has no order");
  }
  if (left.kind() == right.kind()) {
    if (left.is(Kind::kString)) return three_way(left.text(), right.text());
    if (left.is(Kind::kBool)) return three_way(left.as<bool>(), right.as<bool>());
  }
  return incomparable(left, right);
}

Result<bool> list_contains(const List& list, const Value& wanted, Budget& budget) {
  for (const Value& element : list) {
    // Kubernetes gives an error if such a list is constant, and false if it is not.
    if (wanted.is(Kind::kVersion) && !element.is(Kind::kVersion)) {
      return unsupported("looking for a semver in a list of {}", name_of(element.kind()));
    }
    if (KERF_TRY(known_equal(wanted, element, budget))) return true;
  }
  return false;
}

Result<> check_key(const Value& key) {
  if (key.is(Kind::kString) || key.is(Kind::kInt) || key.is(Kind::kUint) || key.is(Kind::kBool)) {
    return {};
  }
  return unsupported("{} as a key or an index", name_of(key.kind()));
}

Result<const Value*> find_entry(const Map& map, const Value& key, Budget& budget) {
  KERF_TRY(check_key(key));
  for (const auto& [candidate, value] : map.entries) {
    if (KERF_TRY(equal(key, candidate, budget))) return &value;
  }
  return nullptr;
}

}  // namespace kerf::cel
