#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace kerf {

// A node's position in the tie-breaking order. Ranks change with the ledger's layout.
using Rank = std::uint32_t;

// A set of nodes, as one bit for each Rank, so that one operation handles 64 nodes. Sets that are
// combined must have been made for the same number of nodes.
class NodeSet {
 public:
  static constexpr Rank kWordBits = 64;

  NodeSet() = default;
  // An empty set, in a cluster of `node_count` nodes.
  explicit NodeSet(std::size_t node_count) : words_((node_count + kWordBits - 1) / kWordBits) {}

  static std::uint64_t bit_of(Rank rank) { return std::uint64_t{1} << (rank % kWordBits); }

  void insert(Rank rank) { words_[rank / kWordBits] |= bit_of(rank); }
  void erase(Rank rank) { words_[rank / kWordBits] &= ~bit_of(rank); }
  bool contains(Rank rank) const { return (words_[rank / kWordBits] & bit_of(rank)) != 0; }

  // The bits of the ranks from `index` × kWordBits on.
  std::uint64_t word(std::size_t index) const { return words_[index]; }

  bool empty() const;
  std::size_t size() const;
  bool has_at_most(std::size_t count) const;
  // The members in ascending order.
  std::vector<Rank> ranks() const;

  NodeSet& operator&=(const NodeSet& other);
  NodeSet& operator|=(const NodeSet& other);
  NodeSet& operator-=(const NodeSet& other);
  friend NodeSet operator&(NodeSet a, const NodeSet& b) { return std::move(a &= b); }
  friend NodeSet operator-(NodeSet a, const NodeSet& b) { return std::move(a -= b); }

  bool operator==(const NodeSet&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const NodeSet& set) {
    return Hash::combine(std::move(hash), set.words_);
  }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace kerf
