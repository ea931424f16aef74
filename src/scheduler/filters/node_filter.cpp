#include "scheduler/filters/node_filter.h"

#include <algorithm>
#include <limits>

#include "scheduler/filters/node_load.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/filters/placeholder_constraints.h"

namespace kerf {

NodeFilter::NodeFilter(ClusterIndex& index, const Pod& pod)
    : ledger_(&index.ledger()),
      object_store_(&index.object_store()),
      pod_(&pod),
      volumes_(index, *pod.constraints),
      attach_limits_(*ledger_, *object_store_, *pod.constraints),
      spread_(index, pod),
      affinity_(index, pod),
      allowed_by_placeholders_(nodes_that_placeholders_allow(index, pod)),
      in_maintenance_(index.closed_for_maintenance(*pod.constraints)),
      held_(index.held_from(*pod.constraints)) {}

std::optional<FilterFailure> NodeFilter::filter_failure(NodeId id) const {
  const Node& node = ledger_->node(id);
  const Rank rank = ledger_->nodes().rank_of(id);
  if (!selects_node(*pod_->constraints->affinity, node)) return FilterFailure::kNodeAffinity;
  if (is_in_maintenance(rank)) return FilterFailure::kMaintenance;
  if (is_held(rank)) return FilterFailure::kHeld;
  if (!has_node_features(node, *pod_->constraints)) return FilterFailure::kNodeFeature;
  if (const auto conflict = conflict_on_node(*ledger_, id, *pod_->constraints)) return conflict;
  if (const auto plan = volumes_.plan(id); !plan) return plan.error();
  if (!attach_limits_.have_drivers_on(node)) return FilterFailure::kVolumeElsewhere;
  if (!attach_limits_.fit(id)) return FilterFailure::kAttachLimit;
  if (!spread_.allows(rank)) return FilterFailure::kSpread;
  if (exceeds_load_limits(*ledger_, *object_store_, id, *pod_)) return FilterFailure::kHighLoad;
  if (!placeholders_allow(rank)) return FilterFailure::kNominatedPod;
  return affinity_.filter_failure(rank);
}

std::vector<FilterFailure> NodeFilter::filter_failures(NodeId id) const {
  const Node& node = ledger_->node(id);
  const Rank rank = ledger_->nodes().rank_of(id);
  std::vector<FilterFailure> all;
  if (!selects_node(*pod_->constraints->affinity, node)) {
    all.push_back(FilterFailure::kNodeAffinity);
  }
  if (is_in_maintenance(rank)) all.push_back(FilterFailure::kMaintenance);
  if (is_held(rank)) all.push_back(FilterFailure::kHeld);
  if (!has_node_features(node, *pod_->constraints)) all.push_back(FilterFailure::kNodeFeature);
  if (const auto conflict = conflict_on_node(*ledger_, id, *pod_->constraints)) {
    all.push_back(*conflict);
  }
  if (const auto plan = volumes_.plan(id); !plan) {
    all.push_back(plan.error());
  } else if (!attach_limits_.have_drivers_on(node)) {
    all.push_back(FilterFailure::kVolumeElsewhere);
  }
  if (!attach_limits_.fit(id)) all.push_back(FilterFailure::kAttachLimit);
  if (!spread_.allows(rank)) all.push_back(FilterFailure::kSpread);
  if (exceeds_load_limits(*ledger_, *object_store_, id, *pod_)) {
    all.push_back(FilterFailure::kHighLoad);
  }
  if (!placeholders_allow(rank)) all.push_back(FilterFailure::kNominatedPod);
  if (const auto failure = affinity_.filter_failure(rank)) all.push_back(*failure);
  return all;
}

std::optional<NodeSet> NodeFilter::candidates() const {
  const Affinity& rules = *pod_->constraints->affinity;
  if (!selects_nodes(rules) && !volumes_.has_claims() && !spread_.has_constraints() &&
      !affinity_.has_terms() && !allowed_by_placeholders_ && in_maintenance_ == nullptr &&
      held_ == nullptr) {
    return std::nullopt;
  }
  NodeSet nodes = ledger_->nodes().selected_by(rules);
  volumes_.narrow(nodes);
  spread_.narrow(nodes);
  affinity_.narrow(nodes);
  if (allowed_by_placeholders_) nodes &= *allowed_by_placeholders_;
  if (in_maintenance_ != nullptr) nodes -= *in_maintenance_;
  if (held_ != nullptr) nodes -= *held_;
  return nodes;
}

}  // namespace kerf
