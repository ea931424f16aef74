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

// A subset of the nodes for Placer::place_among(), with their scores for the request that was last
// placed among them. It is valid while the ledger only gains bookings.
class Shortlist {
 public:
  // `nodes` must be in tie-breaking order, and must outlive this object.
  explicit Shortlist(std::span<const NodeId> nodes) : nodes_(nodes) {}

 private:
  friend class Placer;

  struct Entry {
    std::int64_t score = 0;
    std::int64_t preference = 0;
    std::ptrdiff_t earliness = 0;  // The node's position in `nodes_`, negated.

    auto operator<=>(const Entry&) const = default;
  };

  std::span<const NodeId> nodes_;
  std::optional<Request> request_;
  std::priority_queue<Entry> best_first_;
};

// Chooses one pod's node, GPUs, devices and volumes. It does the work of kube-scheduler's Filter
// and Score phases: the result is the scoring policy's best among the nodes that have the room and
// that the pod's constraints allow. It books nothing.
class Placer {
 public:
  // While an object of this class exists, the placer also rules out each node whose kubelet would
  // not admit the pod yet. Otherwise it goes by the ledger alone.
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

  // If `count_nodes` is set, a refusal visits every node to count how many fail each filter.
  Placer(Ledger& ledger, const ObjectStore& object_store, std::unique_ptr<ScoringPolicy> policy,
         bool count_nodes)
      : ledger_(&ledger),
        object_store_(&object_store),
        index_(ledger, std::move(policy)),
        count_nodes_(count_nodes) {}

  ScoreIndex& index() { return index_; }

  // place() chooses among all nodes, and place_among() among those of `list`.
  tl::expected<Decision, Refusal> place(const Pod& pod);
  std::optional<Decision> place_among(const Pod& pod, Shortlist& list);
  // Places the pod on this node if it can go there, using `preferred_gpus` as far as possible.
  std::optional<Decision> place_on(const Pod& pod, NodeId node, GpuSet preferred_gpus = {});
  // Every filter that each node fails, in tie-breaking order of the nodes. Empty if one of the
  // pod's PersistentVolumeClaims cannot be used on any node.
  std::vector<std::pair<NodeId, std::vector<FilterFailure>>> filter_failures_for(const Pod& pod);

 private:
  std::optional<Decision> place_by_variants(const PodFit& pod_fit);

  Ledger* ledger_;
  const ObjectStore* object_store_;
  ScoreIndex index_;
  bool count_nodes_;
  bool needs_ready_kubelets_ = false;
};

}  // namespace kerf
