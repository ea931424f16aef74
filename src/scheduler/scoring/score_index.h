#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include <tl/expected.hpp>

#include "model/reason.h"
#include "model/workload_mix.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/scoring/ranking.h"

namespace kerf {

// The part of filtering that depends on a pod's constraints, and so tells apart nodes in the same
// state.
struct Filter {
  // Returns nothing for a node that the pod may not use. Among equal scores, the highest value
  // wins.
  std::function<std::optional<std::int64_t>(NodeId)> preference;
  std::int64_t highest_preference = 0;
};

// Finds the same placement as scoring every node would, at a cost that depends on the variety of
// nodes and pods instead of their number. It keeps a Ranking of the NodeClasses for each request.
//
// It follows the ledger by itself, through open and undone transactions too. Within an Epoch it is
// only a cache: what it forgets changes its speed, never its answers.
class ScoreIndex {
 public:
  // Beyond this size, the least recently used rankings are dropped.
  static constexpr std::size_t kDefaultCacheBytes = std::size_t{256} << 20;

  struct Found {
    Placement placement;
    const Shape* shape = nullptr;  // Valid until the next call of the index.
  };

  ScoreIndex(Ledger& ledger, std::unique_ptr<ScoringPolicy> policy,
             std::size_t cache_bytes = kDefaultCacheBytes);
  ScoreIndex(const ScoreIndex&) = delete;
  ScoreIndex& operator=(const ScoreIndex&) = delete;
  ~ScoreIndex();

  // Sets the workload that the policy should expect, and starts a new epoch.
  void set_mix(WorkloadMix mix);
  // Sets Epoch::turnover, and starts a new epoch.
  void set_turnover(double turnover);
  const ScoringPolicy& policy() const { return *policy_; }

  // Finds the best node and GPUs, and books nothing. Only the request's first GPU part is
  // considered.
  tl::expected<Found, Reason> find(const Request& request, const Filter* filter = nullptr);

  // Whether any node has room. Unlike find(), this draws no random number from the policy.
  bool fits_anywhere(const Request& request);

  // The result is valid until the next call of the index.
  const Shape& shape_of(const Request& request);

  // REQUIRES: `shape` was returned by the last call of the index, and fits the node.
  NodeScore score(NodeId node, const Shape& shape) const;

  // All nodes in tie-breaking order. The result is valid until the ledger's layout changes.
  std::span<const NodeId> nodes();

 private:
  struct LayoutCache;
  struct EpochCache;

  void follow_ledger();
  std::optional<Rank> best_that_passes(const Ranking& ranking, const Filter& filter) const;
  Placement decide(NodeId best, const Ranking& ranking, const Filter* filter);

  Ledger* ledger_;
  std::unique_ptr<ScoringPolicy> policy_;
  std::size_t cache_bytes_;
  WorkloadMix mix_;
  double turnover_ = 0;
  std::unique_ptr<LayoutCache> layout_;
  std::unique_ptr<EpochCache> cache_;
  std::vector<NodeId> changed_nodes_;
};

}  // namespace kerf
