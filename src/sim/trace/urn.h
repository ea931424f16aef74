#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "base/random.h"
#include "base/search.h"

namespace kerf {

// Draws items in proportion to their weights.
template <typename T>
class Urn {
 public:
  void add(T item, std::size_t weight) {
    items_.push_back(std::move(item));
    running_totals_.push_back(total_ += weight);
  }

  bool empty() const { return items_.empty(); }

  const T& draw(Random& random) const {
    return items_[count_up_to<std::size_t>(running_totals_, random.below(total_))];
  }

 private:
  std::vector<T> items_;
  std::vector<std::size_t> running_totals_;
  std::size_t total_ = 0;
};

}  // namespace kerf
