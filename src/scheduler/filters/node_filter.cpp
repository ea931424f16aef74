#include "scheduler/filters/node_filter.h"

#include <algorithm>
#include <limits>

#include "scheduler/filters/node_load.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

// These weights are on the scale of the weights of affinity terms, which run from 1 to 100.
constexpr std::int64_t kWeightOfASoftTaint = 100;
constexpr std::int64_t kWeightOfSkew = 10;

}  // namespace

NodeFilter::NodeFilter(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod)
    : ledger_(&ledger),
      object_store_(&object_store),
      pod_(&pod),
      volumes_(ledger, object_store, *pod.constraints),
      attach_limits_(ledger, object_store, *pod.constraints),
      spread_(ledger, object_store, pod),
      affinity_(ledger, object_store, pod),
      placeholders_(ledger, object_store, pod) {}

std::optional<FilterFailure> NodeFilter::filter_failure(NodeId id) const {
  const Node& node = ledger_->node(id);
  if (!selects_node(*pod_->constraints->affinity, node)) return FilterFailure::kNodeAffinity;
  if (!has_node_features(node, *pod_->constraints)) return FilterFailure::kNodeFeature;
  if (const auto conflict = conflict_on_node(*ledger_, id, *pod_->constraints)) return conflict;
  if (const auto plan = volumes_.plan(node); !plan) return plan.error();
  if (!attach_limits_.have_drivers_on(node)) return FilterFailure::kVolumeElsewhere;
  if (!attach_limits_.fit(id)) return FilterFailure::kAttachLimit;
  if (!spread_.allows(node)) return FilterFailure::kSpread;
  if (exceeds_load_limits(*ledger_, *object_store_, id, *pod_)) return FilterFailure::kHighLoad;
  if (!placeholders_.allow(node)) return FilterFailure::kNominatedPod;
  return affinity_.filter_failure(node);
}

std::vector<FilterFailure> NodeFilter::filter_failures(NodeId id) const {
  const Node& node = ledger_->node(id);
  std::vector<FilterFailure> all;
  if (!selects_node(*pod_->constraints->affinity, node)) {
    all.push_back(FilterFailure::kNodeAffinity);
  }
  if (!has_node_features(node, *pod_->constraints)) all.push_back(FilterFailure::kNodeFeature);
  if (const auto conflict = conflict_on_node(*ledger_, id, *pod_->constraints)) {
    all.push_back(*conflict);
  }
  if (const auto plan = volumes_.plan(node); !plan) {
    all.push_back(plan.error());
  } else if (!attach_limits_.have_drivers_on(node)) {
    all.push_back(FilterFailure::kVolumeElsewhere);
  }
  if (!attach_limits_.fit(id)) all.push_back(FilterFailure::kAttachLimit);
  if (!spread_.allows(node)) all.push_back(FilterFailure::kSpread);
  if (exceeds_load_limits(*ledger_, *object_store_, id, *pod_)) {
    all.push_back(FilterFailure::kHighLoad);
  }
  if (!placeholders_.allow(node)) all.push_back(FilterFailure::kNominatedPod);
  if (const auto failure = affinity_.filter_failure(node)) all.push_back(*failure);
  return all;
}

std::int64_t NodeFilter::preference(NodeId id) const {
  const Node& node = ledger_->node(id);
  std::int64_t sum = affinity_.preference(node) - (kWeightOfSkew * spread_.preferred_skew(node));
  for (const auto& [term, weight] : pod_->constraints->affinity->preferred_nodes) {
    if (term.matches(node.name, node.labels)) sum += weight;
  }
  for (const Taint& taint : node.soft_taints) {
    if (!tolerates_all(pod_->request.tolerations, {&taint, 1})) sum -= kWeightOfASoftTaint;
  }
  return sum;
}

std::int64_t NodeFilter::highest_preference() const {
  const Affinity& affinity = *pod_->constraints->affinity;
  if (std::ranges::any_of(affinity.preferred_pods,
                          [](const auto& one) { return one.weight > 0; })) {
    return std::numeric_limits<std::int64_t>::max();
  }
  std::int64_t sum = 0;
  for (const auto& [term, weight] : affinity.preferred_nodes) sum += weight;
  return sum;
}

}  // namespace kerf
