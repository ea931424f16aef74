#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/btree_map.h>

#include "base/id_set.h"
#include "base/interner.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/scoring/free_totals.h"

namespace kerf {

using ClassId = Id<struct ClassTag, std::uint32_t>;

// Groups nodes into equivalence classes, so that each class is scored once. Nodes are in one class
// if their states are equal, apart from the order of neighbouring GPUs of one model. Only the first
// member of a class can win a placement.
//
// A class is "announced" whenever it could have become a better choice: when it forms, and when it
// gains a new first member. Each Ranking follows the announcements instead of visiting every node.
class NodeClasses {
 public:
  // Numbers the announcements from 1. A stamp also tells apart classes that reuse the same id.
  using Stamp = std::uint64_t;

  NodeClasses(const Ledger& ledger, std::span<const NodeId> nodes_in_order);

  // Moves a node to the class of its present state.
  void update(NodeId node, const NodeState& state);

  // Calls visit(id, stamp) for each class whose latest announcement is after `seen`. If
  // `needs_gpu`, classes without any free GPU may be left out.
  template <typename Visit>
  void for_each_since(Stamp seen, bool needs_gpu, Visit visit) const {
    const std::span<const ClassId> ids = needs_gpu ? with_free_gpu() : all();
    if (latest() - seen <= std::min(announced_.size(), ids.size())) {
      for (Stamp stamp = seen + 1; stamp <= latest(); ++stamp) {
        const ClassId id = announced_[stamp - 1 - forgotten_];
        if (is_current(id, stamp)) visit(id, stamp);
      }
    } else {
      for (const ClassId id : ids) {
        if (stamps_[id.index()] > seen) visit(id, stamps_[id.index()]);
      }
    }
  }

  // Both list classes that have members, in no particular order.
  std::span<const ClassId> all() const { return all_.ids(); }
  std::span<const ClassId> with_free_gpu() const { return with_free_gpu_.ids(); }

  Stamp latest() const { return forgotten_ + announced_.size(); }

  // Whether the class announced with `stamp` still exists and has not been announced since.
  bool is_current(ClassId id, Stamp stamp) const { return stamps_[id.index()] == stamp; }

  const NodeState& state(ClassId id) const { return states_[id]; }
  // Equals state(id).largest_free_gpu. It rules out most classes without reading their states.
  MilliGpu largest_free_gpu(ClassId id) const { return largest_free_gpus_[id.index()]; }
  Rank first_member(ClassId id) const { return first_members_[id.index()]; }
  ClassId class_of(NodeId node) const { return memberships_[node.index()].of; }

  // The first member below the rank `end` that is in `among` and satisfies `test`. A null `among`
  // stands for all nodes.
  template <typename Test>
  std::optional<Rank> find_member(ClassId id, const NodeSet* among, Rank end, Test test) const {
    for (const auto& [index, members] : members_[id.index()]) {
      if (index * NodeSet::kWordBits >= end) break;
      for (std::uint64_t bits = among != nullptr ? members & among->word(index) : members;
           bits != 0; bits &= bits - 1) {
        const Rank rank = (index * NodeSet::kWordBits) + static_cast<Rank>(std::countr_zero(bits));
        if (rank < end && test(rank)) return rank;
      }
    }
    return std::nullopt;
  }

  std::size_t size() const { return states_.size(); }

  const FreeTotals& free_totals() const { return free_totals_; }

 private:
  struct Membership {
    Rank rank = 0;
    ClassId of;
  };

  // The words of a NodeSet that are not zero, by their index.
  using Members = absl::btree_map<Rank, std::uint64_t>;

  static Rank first_of(const Members& members);
  ClassId acquire(NodeState state);
  void join(const Membership& member);
  void leave(const Membership& member);
  void announce(ClassId id);

  Interner<NodeState, ClassId> states_;
  FreeTotals free_totals_;
  std::vector<Membership> memberships_;  // Indexed by NodeId.

  // These four are indexed by ClassId. They are separate arrays so that a scan stays in the CPU
  // cache.
  std::vector<Members> members_;
  std::vector<Rank> first_members_;
  std::vector<MilliGpu> largest_free_gpus_;
  std::vector<Stamp> stamps_;  // Zero for an id not in use.

  IdSet<ClassId> all_;
  IdSet<ClassId> with_free_gpu_;
  std::vector<ClassId> announced_;
  Stamp forgotten_ = 0;  // How many announcements were dropped from the front of `announced_`.
};

}  // namespace kerf
