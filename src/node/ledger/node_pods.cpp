#include "node/ledger/node_pods.h"

#include <algorithm>

#include "base/text.h"
#include "k8s/objects/pod_codec.h"

namespace kerf {
namespace {

std::vector<std::string> claims_named_by(const Json& pod) {
  std::vector<Json> entries = pod["status"]["resourceClaimStatuses"].items();
  std::ranges::copy(pod["spec"]["resourceClaims"].items(), std::back_inserter(entries));
  entries.push_back(pod["status"]["extendedResourceClaimStatus"]);
  std::vector<std::string> claims;
  for (const Json& entry : entries) {
    const std::string name = entry["resourceClaimName"].text();
    if (!name.empty()) claims.push_back(namespaced_name(pod["metadata"]["namespace"].text(), name));
  }
  return claims;
}

}  // namespace

std::shared_ptr<const LocalPod> decode_local_pod(const Json& object, bool meter_all_pods) {
  PodObject pod = decode_pod(object);
  const GpuExtras& extras = *pod.pod.request.extras;
  // Kerf never binds a pod whose request is invalid, so such a pod's annotation is not Kerf's
  // choice.
  if (object.take_problem()) pod.grants.clear();
  std::vector<std::string> claims = claims_named_by(object);
  auto metered = meter_all_pods || !claims.empty() || !pod.gpu_containers.empty()
                     ? std::make_shared<const MeteredPod>(decode_metered_pod(object, pod))
                     : nullptr;
  object.take_problem();
  return std::make_shared<LocalPod>(
      LocalPod{pod.full_name(), pod.pod.constraints->uid, pod.started, pod.finished,
               !extras.uuids.empty() || !extras.banned_uuids.empty(), std::move(pod.gpu_containers),
               std::move(pod.grants), std::move(claims), std::move(metered)});
}

bool LocalPod::has_chosen(const std::string& gpu) const {
  return std::ranges::any_of(chosen, [&gpu](const auto& container) {
    return std::ranges::count(container.second, gpu, &GpuGrant::uuid) > 0;
  });
}

const LocalPod* NodePods::find_by_uid(const std::string& uid) const {
  const auto pod =
      std::ranges::find_if(pods, [&](const auto& one) { return one.second->uid == uid; });
  return pod != pods.end() ? pod->second.get() : nullptr;
}

}  // namespace kerf
