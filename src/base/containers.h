#pragma once

#include <algorithm>
#include <functional>

// Small operations on containers that C++20 does not have.

namespace kerf {

// Whether some element of `range`, after `projection`, equals `value`. This is a linear search.
template <typename Range, typename Value, typename Projection = std::identity>
bool contains(const Range& range, const Value& value, Projection projection = {}) {
  return std::ranges::find(range, value, projection) != range.end();
}

// Copies the elements of `more` to the end of `list`.
void append(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

// Returns a pointer to the value that `map` has for `key`, or null if it has none.
auto* find_or_null(auto& map, const auto& key) {
  const auto entry = map.find(key);
  return entry != map.end() ? &entry->second : nullptr;
}

// Erases `member` from the set that `groups` has for `key`, if there is one, and erases that set
// too once it is empty.
void erase_from_group(auto& groups, const auto& key, const auto& member) {
  const auto group = groups.find(key);
  if (group == groups.end()) return;
  group->second.erase(member);
  if (group->second.empty()) groups.erase(group);
}

}  // namespace kerf
