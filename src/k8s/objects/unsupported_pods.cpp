#include "k8s/objects/unsupported_pods.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

std::optional<Hold> hold_for_unsupported(const Json& pod, const PodRequest& request) {
  std::vector<std::string> found;
  // The kubelet would keep the NVIDIA_VISIBLE_DEVICES of one name, and drop the other's.
  const std::vector<GpuContainer>& containers = request.gpu_containers;
  if (std::ranges::adjacent_find(containers, {}, &GpuContainer::name) != containers.end()) {
    found.emplace_back("GPUs under more than one resource name in one container");
  }
  // This is how Kubernetes 1.35 alone named a pod's gang.
  if (pod["spec"]["workloadRef"].exists()) found.emplace_back("spec.workloadRef");
  for (const ResourceUse& use : request.resources) {
    // No node advertises such a resource. kube-scheduler turns it into a claim.
    if (use.name.starts_with("deviceclass.resource.kubernetes.io/")) {
      found.push_back("the resource " + in_quotes(use.name));
    }
  }
  if (found.empty()) return std::nullopt;
  return Hold{Reason::kUnsupported,
              fmt::format("Kerf cannot judge {}, and will not ignore a constraint. Remove it, or "
                          "use another scheduler for this pod.",
                          fmt::join(found, " and "))};
}

std::optional<Limitation> limitation_for(const Pod& pod, const ClusterFeatures& cluster) {
  if (pod.hold) return Limitation{*pod.hold};
  if (!pod.constraints->resource_claims.empty() &&
      cluster.claim_api != ClusterFeatures::ClaimApi::kServed) {
    const bool is_certain = cluster.claim_api == ClusterFeatures::ClaimApi::kNotServed;
    return Limitation{
        {Reason::kUnsupported,
         fmt::format("Kerf allocates ResourceClaims only through resource.k8s.io/v1, which this "
                     "cluster {} serve. That takes Kubernetes 1.34 or later. Before it, use "
                     "another scheduler for a pod with claims.",
                     is_certain ? "does not" : "is not known to")},
        is_certain};
  }
  for (const auto& [device_class, resource] : cluster.extended_resources) {
    if (std::ranges::count(pod.constraints->resources, resource, &ResourceUse::name) == 0) continue;
    return Limitation{
        {Reason::kUnsupported,
         fmt::format("The DeviceClass {} serves {}, but Kerf can give that resource only on nodes "
                     "where a device plugin advertises it. For the others, use a ResourceClaim.",
                     in_quotes(device_class), in_quotes(resource))},
        false};
  }
  return std::nullopt;
}

}  // namespace kerf
