#include "scheduler/ledger/node_set.h"

#include <algorithm>
#include <bit>

namespace kerf {

bool NodeSet::empty() const {
  return std::ranges::all_of(words_, [](std::uint64_t word) { return word == 0; });
}

std::size_t NodeSet::size() const {
  std::size_t count = 0;
  for (const std::uint64_t word : words_) {
    if (word != 0) count += static_cast<std::size_t>(std::popcount(word));
  }
  return count;
}

bool NodeSet::has_at_most(std::size_t count) const {
  std::size_t seen = 0;
  for (const std::uint64_t word : words_) {
    if (word != 0) seen += static_cast<std::size_t>(std::popcount(word));
    if (seen > count) return false;
  }
  return true;
}

std::vector<Rank> NodeSet::ranks() const {
  std::vector<Rank> all;
  for (Rank index = 0; index < words_.size(); ++index) {
    for (std::uint64_t bits = words_[index]; bits != 0; bits &= bits - 1) {
      all.push_back((index * kWordBits) + static_cast<Rank>(std::countr_zero(bits)));
    }
  }
  return all;
}

NodeSet& NodeSet::operator&=(const NodeSet& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
  return *this;
}

NodeSet& NodeSet::operator|=(const NodeSet& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  return *this;
}

NodeSet& NodeSet::operator-=(const NodeSet& other) {
  for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= ~other.words_[i];
  return *this;
}

}  // namespace kerf
