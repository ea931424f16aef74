#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scheduler/scoring/node_classes.h"
#include "scheduler/scoring/scoring_policy.h"

namespace kerf {

// The node classes ordered by score for one pod shape.
//
// It does no work until it is asked, and then scores only the classes that were announced since the
// last call. An outdated entry can only overrate its class, so it stays in the heap until it
// reaches the top.
class Ranking {
 public:
  struct Best {
    std::optional<Rank> node;
    // Set if no node fits, but some node has the GPUs and lacks only CPU, memory or a pod slot.
    bool gpus_stranded = false;
  };

  explicit Ranking(Shape shape) : shape_(std::move(shape)) {}

  // The best node for the shape. REQUIRES: the same arguments on every call.
  Best best(const NodeClasses& classes, const ScoringPolicy& policy, const Epoch& epoch);

  // The best node in `among` that `passes`. A null `among` stands for all nodes. This and all(),
  // which lists the nodes that fit by rank, REQUIRE: no change since best().
  std::optional<Rank> best_among(const NodeClasses& classes, const NodeSet* among,
                                 absl::FunctionRef<bool(Rank)> passes, WorkCounter& work) const;
  std::vector<Rank> all(const NodeClasses& classes) const;

  const Shape& shape() const { return shape_; }
  std::size_t bytes_used() const { return sizeof(*this) + (heap_.capacity() * sizeof(Entry)); }

 private:
  static constexpr Rank kNoRank = std::numeric_limits<Rank>::max();
  static constexpr std::int64_t kStranded = std::numeric_limits<std::int64_t>::min();

  struct Entry {
    std::int64_t score = 0;
    Rank first_member = 0;
    ClassId id;
    NodeClasses::Stamp stamp = 0;

    bool operator<(const Entry& other) const {
      return score != other.score ? score < other.score : first_member > other.first_member;
    }
  };

  static bool is_fitting(const Entry& entry, const NodeClasses& classes) {
    return entry.score != kStranded && classes.is_current(entry.id, entry.stamp);
  }

  void catch_up(const NodeClasses& classes, const ScoringPolicy& policy, const Epoch& epoch);
  void push(const Entry& entry);

  Shape shape_;
  std::vector<Entry> heap_;
  NodeClasses::Stamp seen_ = 0;
};

}  // namespace kerf
