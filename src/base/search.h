#pragma once

#include <cstddef>
#include <span>

namespace kerf {

// Returns how many of the ascending `values` are at most `limit`. This is std::upper_bound()
// without a branch to mispredict.
template <typename T>
std::size_t count_up_to(std::span<const T> values, T limit) {
  if (values.empty()) return 0;
  std::size_t first = 0;
  for (std::size_t size = values.size(); size > 1; size -= size / 2) {
    first += static_cast<std::size_t>(values[first + (size / 2) - 1] <= limit) * (size / 2);
  }
  return first + static_cast<std::size_t>(values[first] <= limit);
}

}  // namespace kerf
