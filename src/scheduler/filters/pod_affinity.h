#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/refusal.h"
#include "scheduler/index/cluster_index.h"

namespace kerf {

// The filter for one pod's required affinity and anti-affinity to other pods, and for their
// anti-affinity to it, like kube-scheduler's InterPodAffinity. It is valid until the ledger
// changes.
//
// The pod of a placeholder may or may not come, so the terms must hold either way.
class PodAffinity {
 public:
  PodAffinity(ClusterIndex& index, const Pod& pod);

  std::optional<FilterFailure> filter_failure(Rank node) const;

  bool has_terms() const {
    return !affinity_.empty() || !anti_affinity_.empty() || !existing_anti_affinity_.empty();
  }
  // Removes the nodes that fail the filter.
  void narrow(NodeSet& nodes) const;

  // Whether other pods' anti-affinity selects this pod by a label that its own terms do not use.
  bool is_selected_by_other_labels() const { return is_selected_by_other_labels_; }

 private:
  void count_affinity_matches(ClusterIndex& index, const Pod& pod);

  std::vector<PodIndex::Counts> affinity_;
  bool is_first_of_its_group_ = false;
  std::vector<PodIndex::Counts> anti_affinity_;
  std::vector<PodIndex::Counts> existing_anti_affinity_;
  bool is_selected_by_other_labels_ = false;
};

// Removes the nodes that no eviction would open to the pod, because its anti-affinity selects a pod
// there that cannot be a victim. No running pod of `safe_priority` or above can be one.
void remove_closed_by_anti_affinity(ClusterIndex& index, const Pod& pod, std::int64_t safe_priority,
                                    NodeSet& nodes);

}  // namespace kerf
