#pragma once

#include <span>
#include <vector>

namespace kerf {

// A set of dense ids, in which inserting and erasing take constant time and listing takes no longer
// than the set is large.
template <typename Id>
class IdSet {
 public:
  // REQUIRES: the id is not in the set.
  void insert(Id id) {
    if (id.index() >= positions_.size()) positions_.resize(id.index() + 1);
    positions_[id.index()] = ids_.size();
    ids_.push_back(id);
  }

  // REQUIRES: the id is in the set.
  void erase(Id id) {
    const std::size_t position = positions_[id.index()];
    ids_[position] = ids_.back();
    positions_[ids_.back().index()] = position;
    ids_.pop_back();
  }

  // In no particular order.
  std::span<const Id> ids() const { return ids_; }

 private:
  std::vector<Id> ids_;
  std::vector<std::size_t> positions_;  // Indexed by id.
};

}  // namespace kerf
