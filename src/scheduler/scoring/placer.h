#pragma once

#include <memory>
#include <queue>
#include <span>

#include "model/refusal.h"
#include "scheduler/scoring/decision.h"
#include "scheduler/scoring/score_index.h"
#include "scheduler/store/object_store.h"

namespace kerf {

class PodFit;

// Some of the nodes, and how they rate for the request that was last placed among them. It is good
// while the ledger only gains bookings.
class Shortlist {
 public:
  // `nodes` are in tie-breaking order, and must outlive this.
  explicit Shortlist(std::span<const NodeId> nodes) : nodes_(nodes) {}

 private:
  friend class Placer;

  struct Entry {
    std::int64_t score = 0;
    std::int64_t preference = 0;
    std::ptrdiff_t earliness = 0;  // Its position, negated.

    auto operator<=>(const Entry&) const = default;
  };

  std::span<const NodeId> nodes_;
  std::optional<Request> request_;
  std::priority_queue<Entry> best_first_;
};

// Chooses one pod's node, GPUs, devices and volumes: the policy's best among the nodes that have
// the room and that the pod's constraints allow.
class Placer {
 public:
  // While one of these exists, the placer also rules out each node whose kubelet would not admit
  // the pod yet. Otherwise it goes by the ledger alone.
  class ReadyKubeletsOnly {
   public:
    explicit ReadyKubeletsOnly(Placer& placer) : placer_(&placer) {
      placer.needs_ready_kubelets_ = true;
    }
    ReadyKubeletsOnly(const ReadyKubeletsOnly&) = delete;
    ReadyKubeletsOnly& operator=(const ReadyKubeletsOnly&) = delete;
    ~ReadyKubeletsOnly() { placer_->needs_ready_kubelets_ = false; }

   private:
    Placer* placer_;
  };

  // If `count_nodes`, a refusal looks at every node, to say how many have each obstacle.
  Placer(Ledger& ledger, const ObjectStore& object_store, std::unique_ptr<ScoringPolicy> policy,
         bool count_nodes)
      : ledger_(&ledger),
        object_store_(&object_store),
        index_(ledger, std::move(policy)),
        count_nodes_(count_nodes) {}

  ScoreIndex& index() { return index_; }

  // None of these books anything.
  tl::expected<Decision, Refusal> place(const Pod& pod);
  std::optional<Decision> place_among(const Pod& pod, Shortlist& list);
  // It takes `preferred_gpus` as far as it can.
  std::optional<Decision> place_on(const Pod& pod, NodeId node, GpuSet preferred_gpus = {});
  // All that keeps the pod off each node, in tie-breaking order. Empty if a claim is of no use.
  std::vector<std::pair<NodeId, std::vector<FilterFailure>>> filter_failures_for(const Pod& pod);

 private:
  std::optional<Decision> place_by_variants(const PodFit& candidate);

  Ledger* ledger_;
  const ObjectStore* object_store_;
  ScoreIndex index_;
  bool count_nodes_;
  bool needs_ready_kubelets_ = false;
};

}  // namespace kerf
