#include "k8s/objects/metered_pod.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/objects/load_codec.h"

namespace kerf {
namespace {

// Returns the runtime's id of each running container, by the container's name.
std::map<std::string, std::string> running_ids(const Json& statuses) {
  std::map<std::string, std::string> ids;
  for (const Json& status : statuses.items()) {
    if (!status["state"]["running"].exists()) continue;
    const std::string id = status["containerID"].text();
    ids.emplace(status["name"].text(), id.substr(id.rfind('/') + 1));
  }
  return ids;
}

bool restarts_for_cpu(const Json& container) {
  return std::ranges::any_of(container["resizePolicy"].items(), [](const Json& rule) {
    return rule["resourceName"].text() == "cpu" &&
           rule["restartPolicy"].text() == "RestartContainer";
  });
}

}  // namespace

MeteredPod decode_metered_pod(const Json& object, const PodObject& pod) {
  const PodConstraints& constraints = *pod.pod.constraints;
  const Request& request = pod.pod.request;
  const Json spec = object["spec"];
  const Json annotations = object["metadata"]["annotations"];
  MeteredPod metered{pod.name_space(),
                     pod.pod.name,
                     constraints.uid,
                     constraints.scheduling->tier,
                     {request.cpu, request.memory},
                     constraints.scheduling->tier_request,
                     pod.pod.priority,
                     constraints.terminating,
                     object["status"]["qosClass"].text() == "Guaranteed",
                     !request.gpu.is_none() && !request.pool.is_mig_profile() &&
                         std::ranges::none_of(pod.gpu_uuids(), is_placement_id)};
  const bool may_burst = annotations[names::kCpuBurstAnnotation].text() != "false" &&
                         !spec["resources"].exists() &&
                         !annotations["kubernetes.io/config.mirror"].exists();
  for (const auto& [list, statuses] : {std::pair("initContainers", "initContainerStatuses"),
                                       {"containers", "containerStatuses"}}) {
    std::map<std::string, std::string> ids = running_ids(object["status"][statuses]);
    for (const Json& container : spec[list].items()) {
      const Json resources = container["resources"];
      const std::string name = container["name"].text();
      metered.containers.push_back(
          {name, ids[name], read_cpu(resources["limits"]["cpu"]),
           read_memory(resources["limits"]["memory"]),
           read_tier_amounts(resources["limits"]).second,
           may_burst && list == std::string_view("containers") && !restarts_for_cpu(container)});
    }
  }
  return metered;
}

}  // namespace kerf
