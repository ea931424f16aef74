#pragma once

#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/value.h"

namespace kerf::cel {

// Implements CEL's `==`. Values of different kinds are unequal, except that numbers of any kind are
// compared by value. Comparing a quantity or a version on the left with another kind is an error.
Result<bool> equal(const Value& left, const Value& right, Budget& budget);

// Works like equal(), but returns false in place of that error. `!=`, `in` and indexOf() use this.
Result<bool> known_equal(const Value& left, const Value& right, Budget& budget);

// Compares two numbers, strings or bools, and returns -1, 0 or 1.
Result<int> order(const Value& left, const Value& right);

Result<bool> list_contains(const List& list, const Value& wanted, Budget& budget);

// Fails unless Kerf supports this kind of value as a map's key.
Result<> check_key(const Value& key);

// Returns the value of the entry with that key, or null.
Result<const Value*> find_entry(const Map& map, const Value& key, Budget& budget);

}  // namespace kerf::cel
