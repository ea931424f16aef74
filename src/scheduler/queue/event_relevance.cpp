#include "scheduler/queue/event_relevance.h"

#include <algorithm>

#include "base/containers.h"
#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

bool any_selects(const std::vector<PodAffinityTerm>& terms, const PodConstraints& pod,
                 const ObjectStore& object_store) {
  return std::ranges::any_of(
      terms, [&](const PodAffinityTerm& term) { return selects_pod(term, pod, object_store); });
}

// Whether `other` holds a ResourceClaim that `waiting` also uses or, unless `only_shared`, devices
// that can be used from other nodes.
bool has_devices_that_matter_to(const PodConstraints& waiting, const PodConstraints& other,
                                bool only_shared) {
  if (waiting.resource_claims.empty()) return false;
  return std::ranges::any_of(other.resource_claims, [&](const ResourceClaimUse& use) {
    if (!use.allocation) return false;
    if (use.is_real() && contains(waiting.resource_claims, use.claim, &ResourceClaimUse::claim)) {
      return true;
    }
    return !only_shared && (*use.allocation)->has_remote_devices;
  });
}

}  // namespace

bool depends_on_other_nodes(const PodConstraints& waiting) {
  return depends_on_other_pods(waiting) || !waiting.volume_claims.empty() ||
         !waiting.resource_claims.empty();
}

std::vector<std::string_view> anchor_groups_of(const PodConstraints& pod) {
  std::vector<std::string_view> groups;
  for (const std::string_view name :
       {std::string_view(pod.scheduling->gang), compute_domain_of(pod.resource_claims)}) {
    if (!name.empty()) groups.push_back(name);
  }
  return groups;
}

bool arrival_could_help(const PodConstraints& waiting, const PodConstraints& other,
                        const ObjectStore& object_store) {
  return any_selects(waiting.affinity->pod_affinity, other, object_store) ||
         required_spread_counts(*waiting.affinity, other, object_store) ||
         has_devices_that_matter_to(waiting, other, true);
}

bool departure_could_help(const PodConstraints& waiting, const PodConstraints& other,
                          const ObjectStore& object_store) {
  const auto is_shared = [&other](const VolumeClaimUse& use) {
    return !other.volume_choices.empty() ||
           contains(other.volume_claims, use.claim, &VolumeClaimUse::claim);
  };
  const auto was_in_it = [&other](std::string_view group) {
    return contains(anchor_groups_of(other), group);
  };
  // A departure can help pod affinity too: once the last matching pod has gone, a pod that matches
  // its own terms may go anywhere.
  return arrival_could_help(waiting, other, object_store) ||
         any_selects(waiting.affinity->pod_anti_affinity, other, object_store) ||
         any_selects(other.affinity->pod_anti_affinity, waiting, object_store) ||
         std::ranges::any_of(waiting.volume_claims, is_shared) ||
         has_devices_that_matter_to(waiting, other, false) ||
         std::ranges::any_of(anchor_groups_of(waiting), was_in_it);
}

bool change_could_help(const PodConstraints& waiting, const ClusterObject& object) {
  if (const auto* claim = std::get_if<VolumeClaim>(&object)) {
    return contains(waiting.volume_claims, claim->name, &VolumeClaimUse::claim);
  }
  if (std::holds_alternative<ResourceSlice>(object) ||
      std::holds_alternative<DeviceTaintRule>(object)) {
    return !waiting.resource_claims.empty();
  }
  if (const auto* name_space = std::get_if<Namespace>(&object)) {
    return name_space->name == waiting.name_space || !waiting.affinity->pod_affinity.empty() ||
           !waiting.affinity->pod_anti_affinity.empty();
  }
  const bool is_of_storage = !std::holds_alternative<Queue>(object) &&
                             !std::holds_alternative<PodGroup>(object) &&
                             !std::holds_alternative<DisruptionBudget>(object);
  return is_of_storage && (!waiting.volume_claims.empty() || !waiting.disks.empty());
}

}  // namespace kerf
