#include "node/ledger/node_watch.h"

#include <tuple>

#include "k8s/client/api_client.h"
#include "k8s/client/reflector.h"
#include "k8s/fields/quantity.h"
#include "k8s/objects/inventory_codec.h"
#include "node/config/gpu_operator.h"

namespace kerf {
namespace {

void watch_node(const std::stop_token& stop, ApiClient& api, const std::string& node_name,
                bool meter_all_pods, const std::function<void(const NodePods&)>& on_update) {
  NodePods node_pods;
  bool changed = false;
  const auto put_pod = [&](const Json& object) {
    const auto pod = decode_local_pod(object, meter_all_pods);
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
  const auto has_tried_listing = [](const Reflector& one) {
    return one.is_current() || one.has_failed();
  };
  while (!stop.stop_requested()) {
    pods.pump();
    node.pump();
    api.poll(Millis(250));
    changed |= std::exchange(node_pods.is_current, pods.is_current()) != pods.is_current();
    if (!node_pods.has_tried_listing && has_tried_listing(pods) && has_tried_listing(node)) {
      node_pods.has_tried_listing = true;
      changed = true;
    }
    node_pods.was_ever_current |= node_pods.is_current;
    if (std::exchange(changed, false)) on_update(node_pods);
  }
}

}  // namespace

NodeWatch::NodeWatch(ClusterAccess access, std::string node_name, bool meter_all_pods,
                     std::function<void(const NodePods&)> on_update)
    : thread_([api = std::make_unique<ApiClient>(std::move(access)), name = std::move(node_name),
               meter_all_pods, on_update = std::move(on_update)](const std::stop_token& stop) {
        watch_node(stop, *api, name, meter_all_pods, on_update);
      }) {}

}  // namespace kerf
