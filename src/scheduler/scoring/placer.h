#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <span>

#include "model/refusal.h"
#include "scheduler/scoring/decision.h"
#include "scheduler/scoring/failure_scope.h"
#include "scheduler/scoring/rejection_cache.h"
#include "scheduler/scoring/score_index.h"
#include "scheduler/store/object_store.h"

namespace kerf {

class NodeSearch;
class PodFit;

// Chooses one pod's node, GPUs, devices and volumes. It does the work of kube-scheduler's Filter
// and Score phases; see NodeSearch for which node is best. It books nothing.
class Placer {
 public:
  // Changes how the placer decides, for as long as the object exists.
  class Mode {
   public:
    explicit Mode(bool& is_on) : is_on_(&is_on) { is_on = true; }
    Mode(const Mode&) = delete;
    Mode& operator=(const Mode&) = delete;
    ~Mode() { *is_on_ = false; }

   private:
    bool* is_on_;
  };

  // If `count_nodes` is set, a refusal visits every node to count how many fail each filter.
  Placer(const Ledger& ledger, const ObjectStore& object_store,
         std::unique_ptr<ScoringPolicy> policy, bool count_nodes)
      : ledger_(&ledger),
        cluster_(ledger, object_store),
        index_(ledger, std::move(policy)),
        count_nodes_(count_nodes) {}

  ScoreIndex& index() { return index_; }
  ClusterIndex& cluster() { return cluster_; }

  // In this mode the placer also rules out each node whose kubelet would not admit the pod yet.
  // Otherwise it goes by the ledger alone.
  [[nodiscard]] Mode ready_kubelets_only() { return Mode(needs_ready_kubelets_); }
  // In this mode the scoring policy alone chooses among the nodes that pass the filters.
  [[nodiscard]] Mode without_preferences() { return Mode(ignores_preferences_); }

  // Starts a scheduling attempt. During a quick one the placer counts no nodes, and gives up once
  // it has spent a little work on nodes that turned out not to suit.
  void begin_attempt(bool is_quick);
  bool is_quick() const { return is_quick_; }

  // The scope of all failures since begin_attempt(). Callers add the obstacles that they find
  // themselves.
  FailureScope failure_scope() const { return failure_scope_; }
  void narrow_failure_scope(FailureScope scope) {
    failure_scope_ = std::max(failure_scope_, scope);
  }

  // place() chooses among all nodes, and place_among() among `nodes`.
  tl::expected<Decision, Refusal> place(const Pod& pod);
  std::optional<Decision> place_among(const Pod& pod, const NodeSet& nodes);

  // Places the pod on this node if it can go there, using `preferred_gpus` as far as possible.
  std::optional<Decision> place_on(const Pod& pod, NodeId node, GpuSet preferred_gpus = {});
  // Every filter that each node fails, in tie-breaking order of the nodes. Empty if one of the
  // pod's PersistentVolumeClaims cannot be used on any node.
  std::vector<std::pair<NodeId, std::vector<FilterFailure>>> filter_failures_for(const Pod& pod);

 private:
  NodeSearch search_for(const PodFit& pod_fit, const NodeSet* among);
  // Call this when the pod's constraints have ruled out every node with room.
  void note_constrained(const PodFit& pod_fit, bool by_other_filters);

  const Ledger* ledger_;
  ClusterIndex cluster_;
  ScoreIndex index_;
  RejectionCache rejections_{cluster_};
  bool count_nodes_;
  bool needs_ready_kubelets_ = false;
  bool ignores_preferences_ = false;
  bool is_quick_ = false;
  std::int64_t patience_ = std::numeric_limits<std::int64_t>::max();  // See NodeSearch.
  FailureScope failure_scope_ = FailureScope::kSameResources;
};

}  // namespace kerf
