#include "node/ledger/kubelet_admission.h"

#include <algorithm>

#include "base/text.h"

namespace kerf {
namespace {

bool is_listed(const PodListing& listing, const LocalPod& pod, const GpuContainer& container) {
  return std::ranges::any_of(listing.holdings, [&](const Holding& holding) {
    return holding.container == container.name && holding.resource == container.request.resource &&
           namespaced_name(holding.name_space, holding.pod) == pod.name;
  });
}

// Returns the pod's next container that needs `resource`, or null unless it requests `count`.
const GpuContainer* next_container(const AdmissionEvidence& evidence, const LocalPod& pod,
                                   const std::string& resource, std::size_t count) {
  std::vector<const GpuContainer*> pending;
  for (const GpuContainer& container : pod.containers) {
    if (container.request.resource != resource || !container.request.dialect.empty()) continue;
    if (is_listed(*evidence.listing, pod, container)) {
      pending.clear();
    } else {
      pending.push_back(&container);
    }
  }
  // The kubelet lists no init containers other than sidecars, so only the agent's own record shows
  // that they have their devices.
  const auto next = std::ranges::find_if(pending, [&](const GpuContainer* container) {
    return container->role != ContainerRole::kInit ||
           !evidence.allocations->has_served(pod, *container);
  });
  if (next == pending.end()) return nullptr;
  const auto requests_count = [count](const GpuContainer* container) {
    return std::cmp_equal(container->request.units(), count);
  };
  if (requests_count(*next)) return *next;
  // A kubelet that has lost its checkpoint starts again from the pod's first container.
  const auto again = std::find_if(pending.begin(), next, requests_count);
  return again != next ? *again : nullptr;
}

}  // namespace

const std::vector<GpuGrant>* KubeletAdmission::chosen() const {
  if (!pod) return nullptr;
  const auto grants = pod->chosen.find(container->name);
  if (grants == pod->chosen.end()) return nullptr;
  std::set<std::string> uuids;
  for (const GpuGrant& grant : grants->second) {
    if (grant.milli != container->request.demand.each || !uuids.insert(grant.uuid).second) {
      return nullptr;
    }
  }
  return std::ssize(uuids) == container->request.demand.count ? &grants->second : nullptr;
}

bool KubeletAdmission::has_placement() const {
  const std::vector<GpuGrant>* grants = chosen();
  return grants != nullptr && std::ranges::any_of(*grants, is_placement_id, &GpuGrant::uuid);
}

PluginDevices KubeletAdmission::chosen_among(const std::vector<PluginDevice>& offered) const {
  const std::vector<GpuGrant>* grants = chosen();
  if (grants == nullptr) return {};
  PluginDevices devices;
  for (const GpuGrant& grant : *grants) {
    const auto device = std::ranges::find(offered, grant.uuid, &PluginDevice::id);
    if (device == offered.end()) return {};
    devices.push_back(&*device);
  }
  return devices;
}

KubeletAdmission identify_admission(const AdmissionEvidence& evidence, const std::string& resource,
                                    std::size_t count) {
  std::vector<KubeletAdmission> fresh;
  // Pods that have started or been served and yet lack devices. Such a pod is being admitted again,
  // never got its devices, or has been replaced by a new pod of the same name.
  std::vector<KubeletAdmission> seen_before;
  bool knows_all = evidence.node_pods->is_current;
  for (const std::string& name : evidence.listing->pods) {
    const auto known = evidence.node_pods->pods.find(name);
    knows_all &= known != evidence.node_pods->pods.end();
    if (known == evidence.node_pods->pods.end()) continue;
    const LocalPod& pod = *known->second;
    if (pod.finished || evidence.refused_uids->contains(pod.uid)) continue;
    const GpuContainer* container = next_container(evidence, pod, resource, count);
    if (container == nullptr) continue;
    const bool is_fresh = !pod.started && !evidence.allocations->has_served(pod, *container);
    (is_fresh ? fresh : seen_before).push_back({known->second, container});
  }
  if (fresh.size() == 1) {
    return {fresh.front().pod, fresh.front().container, evidence.node_pods->is_current};
  }
  if (fresh.empty() && seen_before.size() == 1 && knows_all) return seen_before.front();
  return {.is_certain = knows_all && fresh.empty() && seen_before.empty()};
}

}  // namespace kerf
