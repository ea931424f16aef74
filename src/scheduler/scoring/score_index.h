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

// Tells apart nodes that are in the same state, for one pod.
struct Filter {
  // Absent for a node that the pod may not use. Among equal scores, the highest wins.
  std::function<std::optional<std::int64_t>(NodeId)> preference;
  std::int64_t highest_preference = 0;
};

// Finds the placement that rating every node would find, at a cost that follows the variety of
// nodes and pods instead of their number. It keeps a Ranking of the NodeClasses for each request.
//
// It follows the ledger by itself, through open and undone transactions too. Within an epoch it
// holds only a cache: what it forgets changes its speed, never its answers.
class ScoreIndex {
 public:
  // Past this, the rankings that were used least recently are forgotten.
  static constexpr std::size_t kDefaultCacheBytes = std::size_t{256} << 20;

  struct Found {
    Placement placement;
    const Shape* shape = nullptr;  // Good until the next call.
  };

  ScoreIndex(Ledger& ledger, std::unique_ptr<ScoringPolicy> policy,
             std::size_t cache_bytes = kDefaultCacheBytes);
  ScoreIndex(const ScoreIndex&) = delete;
  ScoreIndex& operator=(const ScoreIndex&) = delete;
  ~ScoreIndex();

  // The workload that the policy should expect from now on.
  void set_mix(WorkloadMix mix);
  // Ends the epoch too.
  void set_turnover(double turnover);
  const ScoringPolicy& policy() const { return *policy_; }

  // Books nothing. It sees only the first part of the request's GPUs.
  tl::expected<Found, Reason> find(const Request& request, const Filter* filter = nullptr);

  // Unlike find(), it leaves a policy's dice alone.
  bool fits_anywhere(const Request& request);

  // Good until the next call.
  const Shape& shape_of(const Request& request);

  // REQUIRES: `shape` is from the last call, and fits.
  NodeScore score(NodeId node, const Shape& shape) const;

  // In tie-breaking order. Good until the ledger's layout changes.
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
