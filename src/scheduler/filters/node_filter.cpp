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

template <typename OnFailure>
void NodeFilter::run_filters(NodeId id, OnFailure stops_at) const {
  const PodConstraints& constraints = *pod_->constraints;
  const Node& node = ledger_->node(id);
  const Rank rank = ledger_->nodes().rank_of(id);
  if (!selects_node(*constraints.affinity, node) && stops_at(FilterFailure::kNodeAffinity)) return;
  if (is_in_maintenance(rank) && stops_at(FilterFailure::kMaintenance)) return;
  if (is_held(rank) && stops_at(FilterFailure::kHeld)) return;
  if (!has_node_features(node, constraints) && stops_at(FilterFailure::kNodeFeature)) return;
  if (const auto one = conflict_on_node(*ledger_, id, constraints); one && stops_at(*one)) return;
  if (const auto one = volume_failure(id); one && stops_at(*one)) return;
  if (!attach_limits_.fit(id) && stops_at(FilterFailure::kAttachLimit)) return;
  if (!spread_.allows(rank) && stops_at(FilterFailure::kSpread)) return;
  if (is_overloaded(id) && stops_at(FilterFailure::kHighLoad)) return;
  if (!placeholders_allow(rank) && stops_at(FilterFailure::kNominatedPod)) return;
  if (const auto one = affinity_.filter_failure(rank)) stops_at(*one);
}

std::optional<FilterFailure> NodeFilter::volume_failure(NodeId id) const {
  if (const auto plan = volumes_.plan(id); !plan) return plan.error();
  if (!attach_limits_.have_drivers_on(ledger_->node(id))) return FilterFailure::kVolumeElsewhere;
  return std::nullopt;
}

bool NodeFilter::is_overloaded(NodeId id) const {
  return exceeds_load_limits(*ledger_, *object_store_, id, *pod_);
}

std::optional<FilterFailure> NodeFilter::filter_failure(NodeId id) const {
  std::optional<FilterFailure> first;
  run_filters(id, [&first](FilterFailure failure) {
    first = failure;
    return true;
  });
  return first;
}

std::vector<FilterFailure> NodeFilter::filter_failures(NodeId id) const {
  std::vector<FilterFailure> all;
  run_filters(id, [&all](FilterFailure failure) {
    all.push_back(failure);
    return false;
  });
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
