#pragma once

#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/value.h"

namespace kerf::cel {

// CEL's `==`. Values of different kinds differ, but for numbers; and a quantity or a version on
// the left of another kind is an error.
Result<bool> equal(const Value& left, const Value& right, Budget& budget);

// As equal(), but that error means "no". This is what `!=`, `in` and indexOf() ask.
Result<bool> known_equal(const Value& left, const Value& right, Budget& budget);

// -1, 0 or 1, for two numbers, strings or bools.
Result<int> order(const Value& left, const Value& right);

Result<bool> list_contains(const List& list, const Value& wanted, Budget& budget);

// Fails for a value that Kerf does not take for the key of a map.
Result<> check_key(const Value& key);

// The value of the entry with that key, or null.
Result<const Value*> find_entry(const Map& map, const Value& key, Budget& budget);

}  // namespace kerf::cel
