#include "node/ledger/node_watch.h"

#include <algorithm>

#include "k8s/client/api_client.h"
#include "k8s/client/reflector.h"
#include "k8s/fields/quantity.h"
#include "k8s/objects/inventory_codec.h"
#include "k8s/objects/pod_codec.h"
#include "node/config/gpu_operator.h"

namespace kerf {
namespace {

std::vector<std::string> claims_named_by(const Json& pod) {
  std::vector<Json> entries = pod["status"]["resourceClaimStatuses"].items();
  std::ranges::copy(pod["spec"]["resourceClaims"].items(), std::back_inserter(entries));
  entries.push_back(pod["status"]["extendedResourceClaimStatus"]);
  std::vector<std::string> claims;
  for (const Json& entry : entries) {
    const std::string name = entry["resourceClaimName"].text();
    if (!name.empty()) claims.push_back(pod["metadata"]["namespace"].text() + '/' + name);
  }
  return claims;
}

void watch_node(const std::stop_token& stop, ApiClient& api, const std::string& node_name,
                bool measures, const std::function<void(const NodePods&)>& tell) {
  NodePods node_pods;
  bool changed = false;
  const auto put_pod = [&](const Json& object) {
    const auto pod = decode_local_pod(object, measures);
    node_pods.pods[pod->name] = pod;
    changed = true;
  };
  const auto put_node = [&](const Json& object) {
    const Json amounts = object["status"]["allocatable"];
    const auto now = std::tuple(decode_cordoned_gpus(object), object["metadata"]["uid"].text(),
                                Load{read_cpu(amounts["cpu"]), read_memory(amounts["memory"])},
                                find_operator_pause(object["metadata"]["labels"]));
    auto known = std::tie(node_pods.cordoned, node_pods.node_uid, node_pods.allocatable,
                          node_pods.operator_pause);
    changed |= known != now;
    known = now;
  };
  Reflector pods(api, {.path = "/api/v1/pods",
                       .field_selector = "spec.nodeName=" + node_name,
                       .on_change = put_pod,
                       .on_remove = [&](const std::string& name) {
                         changed |= node_pods.pods.erase(name) > 0;
                       }});
  Reflector node(api, {.path = "/api/v1/nodes",
                       .field_selector = "metadata.name=" + node_name,
                       .on_change = put_node,
                       .on_remove = [](const std::string& /*name*/) {}});
  const auto has_tried = [](const Reflector& one) { return one.is_current() || one.has_failed(); };
  while (!stop.stop_requested()) {
    pods.pump();
    node.pump();
    api.poll(Millis(250));
    changed |= std::exchange(node_pods.is_current, pods.is_current()) != pods.is_current();
    if (!node_pods.has_tried && has_tried(pods) && has_tried(node))
      changed = node_pods.has_tried = true;
    node_pods.was_ever_current |= node_pods.is_current;
    if (std::exchange(changed, false)) tell(node_pods);
  }
}

}  // namespace

std::shared_ptr<const LocalPod> decode_local_pod(const Json& object, bool measures) {
  PodObject pod = decode_pod(object);
  const GpuExtras& extras = *pod.pod.request.extras;
  // Kerf never binds a pod whose request makes no sense, so what it claims is not Kerf's choice.
  if (object.take_problem()) pod.grants.clear();
  std::vector<std::string> claims = claims_named_by(object);
  auto metered = measures || !claims.empty() || !pod.gpu_containers.empty()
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

NodeWatch::NodeWatch(ClusterAccess access, std::string node_name, bool measures,
                     std::function<void(const NodePods&)> tell)
    : thread_([api = std::make_unique<ApiClient>(std::move(access)), name = std::move(node_name),
               measures, tell = std::move(tell)](const std::stop_token& stop) {
        watch_node(stop, *api, name, measures, tell);
      }) {}

}  // namespace kerf
