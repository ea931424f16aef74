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
// state. An empty filter allows every node.
struct Filter {
  // If set, only these nodes may be used. Ruling nodes out this way costs almost nothing.
  const NodeSet* nodes = nullptr;
  // If set, it is asked about the remaining nodes that have room, the best one first.
  std::function<bool(NodeId)> passes;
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

  ScoreIndex(const Ledger& ledger, std::unique_ptr<ScoringPolicy> policy,
             std::size_t cache_bytes = kDefaultCacheBytes);
  ScoreIndex(const ScoreIndex&) = delete;
  ScoreIndex& operator=(const ScoreIndex&) = delete;
  ~ScoreIndex();

  // Sets the workload that the policy should expect, and starts a new epoch.
  void set_mix(WorkloadMix mix);
  // Sets Epoch::turnover, and starts a new epoch.
  void set_turnover(double turnover);
  const ScoringPolicy& policy() const { return *policy_; }

  // These three find the best node and GPUs for the request's first GPU part, and book nothing.
  // best() returns the node with the highest score, and decide() lets the policy make the final
  // choice, for which it may draw a random number. If best() finds no node, why_refused() gives the
  // reason.
  std::optional<NodeId> best(const Request& request, const Filter& filter);
  Found decide(NodeId best, const Request& request, const Filter& filter);
  Reason why_refused(const Request& request);

  // Whether any node has room. This scores no node.
  bool fits_anywhere(const Request& request);

  // The result is valid until the next call of the index.
  const Shape& shape_of(const Request& request);

  // REQUIRES: `shape` fits the node.
  NodeScore score(NodeId node, const Shape& shape);

  // Starts the epoch now, if one is due. A policy may read the ledger at that moment, so call this
  // before trying out bookings.
  void follow_ledger();

 private:
  struct LayoutCache;
  struct EpochCache;

  std::optional<NodeId> best_of_few(const Request& request, const Filter& filter);

  const Ledger* ledger_;
  std::unique_ptr<ScoringPolicy> policy_;
  std::size_t cache_bytes_;
  WorkloadMix mix_;
  double turnover_ = 0;
  std::unique_ptr<LayoutCache> layout_;
  std::unique_ptr<EpochCache> cache_;
  // The request that shape_of() was last called for, and the result. It also serves for requests
  // that differ only in CPU and memory.
  std::optional<Request> shaped_request_;
  Shape shape_;
  std::uint64_t shaped_layout_ = 0;
};

}  // namespace kerf
