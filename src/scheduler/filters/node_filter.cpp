#include "scheduler/filters/node_filter.h"

#include <algorithm>
#include <limits>

#include "scheduler/filters/node_load.h"
#include "scheduler/filters/node_rules.h"

namespace kerf {
namespace {

// Beside the weights of affinity terms, which are from 1 to 100.
constexpr std::int64_t kWeightOfASoftTaint = 100;
constexpr std::int64_t kWeightOfAFellow = 10;

}  // namespace

NodeFilter::NodeFilter(const Ledger& ledger, const Catalog& catalog, const Pod& pod)
    : ledger_(&ledger),
      catalog_(&catalog),
      pod_(&pod),
      volumes_(ledger, catalog, *pod.traits),
      attachments_(ledger, catalog, *pod.traits),
      spread_(ledger, catalog, pod),
      affinity_(ledger, catalog, pod),
      stand_ins_(ledger, catalog, pod) {}

std::optional<Obstacle> NodeFilter::obstacle(NodeId id) const {
  const Node& node = ledger_->node(id);
  if (!selects_node(*pod_->traits->affinity, node)) return Obstacle::kNodeAffinity;
  if (!has_node_features(node, *pod_->traits)) return Obstacle::kNodeFeature;
  if (const auto clash = clash_on_node(*ledger_, id, *pod_->traits)) return clash;
  if (const auto plan = volumes_.plan(node); !plan) return plan.error();
  if (!attachments_.have_drivers_on(node)) return Obstacle::kVolumeElsewhere;
  if (!attachments_.fit(id)) return Obstacle::kAttachLimit;
  if (!spread_.allows(node)) return Obstacle::kSpread;
  if (is_too_hot(*ledger_, *catalog_, id, *pod_)) return Obstacle::kHot;
  if (!stand_ins_.allow(node)) return Obstacle::kNominatedPod;
  return affinity_.obstacle(node);
}

std::vector<Obstacle> NodeFilter::obstacles(NodeId id) const {
  const Node& node = ledger_->node(id);
  std::vector<Obstacle> all;
  if (!selects_node(*pod_->traits->affinity, node)) all.push_back(Obstacle::kNodeAffinity);
  if (!has_node_features(node, *pod_->traits)) all.push_back(Obstacle::kNodeFeature);
  if (const auto clash = clash_on_node(*ledger_, id, *pod_->traits)) all.push_back(*clash);
  if (const auto plan = volumes_.plan(node); !plan) {
    all.push_back(plan.error());
  } else if (!attachments_.have_drivers_on(node)) {
    all.push_back(Obstacle::kVolumeElsewhere);
  }
  if (!attachments_.fit(id)) all.push_back(Obstacle::kAttachLimit);
  if (!spread_.allows(node)) all.push_back(Obstacle::kSpread);
  if (is_too_hot(*ledger_, *catalog_, id, *pod_)) all.push_back(Obstacle::kHot);
  if (!stand_ins_.allow(node)) all.push_back(Obstacle::kNominatedPod);
  if (const auto repulsion = affinity_.obstacle(node)) all.push_back(*repulsion);
  return all;
}

std::int64_t NodeFilter::preference(NodeId id) const {
  const Node& node = ledger_->node(id);
  std::int64_t sum = affinity_.preference(node) - (kWeightOfAFellow * spread_.crowding(node));
  for (const auto& [term, weight] : pod_->traits->affinity->liked_nodes) {
    if (term.matches(node.name, node.labels)) sum += weight;
  }
  for (const Taint& taint : node.soft_taints) {
    if (!tolerates_all(pod_->request.tolerations, {&taint, 1})) sum -= kWeightOfASoftTaint;
  }
  return sum;
}

std::int64_t NodeFilter::highest_preference() const {
  const Affinity& affinity = *pod_->traits->affinity;
  if (std::ranges::any_of(affinity.liked_pods, [](const auto& one) { return one.weight > 0; })) {
    return std::numeric_limits<std::int64_t>::max();
  }
  std::int64_t sum = 0;
  for (const auto& [term, weight] : affinity.liked_nodes) sum += weight;
  return sum;
}

}  // namespace kerf
