#include "node/kubelet/pod_resources.h"

#include <pod_resources.grpc.pb.h>

#include "base/file.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/json/json.h"
#include "node/kubelet/channel.h"

namespace kerf {

Result<PodListing> list_pod_resources(const std::string& socket) {
  if (!path_exists(socket)) return failed("{} is not there", socket);
  grpc::ClientContext call;
  limit_time(call, 5);
  v1::PodList list;
  const grpc::Status status =
      v1::PodResourcesLister::NewStub(channel_to(socket))->List(&call, {}, &list);
  if (!status.ok()) return failed("{}: {}", socket, status.error_message());
  PodListing listing;
  for (const auto& pod : list.pods()) {
    listing.pods.push_back(namespaced_name(pod.name_space(), pod.name()));
    for (const auto& container : pod.containers()) {
      const auto add = [&](const std::string& resource, const std::string& id) {
        listing.holdings.push_back({resource, id, pod.name_space(), pod.name(), container.name()});
      };
      bool has_share = false;
      for (const auto& devices : container.devices()) {
        if (devices.resource() == names::kShareResource) {
          if (!std::exchange(has_share, true)) add(devices.resource(), "");
          continue;
        }
        for (const std::string& id : devices.ids()) add(devices.resource(), id);
      }
    }
  }
  return listing;
}

Result<std::vector<Holding>> read_kubelet_checkpoint(const std::string& path) {
  std::vector<Holding> holdings;
  if (!path_exists(path)) return holdings;
  JsonDocument document;
  const auto root = document.parse(KERF_TRY(read_file(path)));
  if (!root) return failed("{}: {}", path, root.error().cause);
  for (const Json& entry : (*root)["Data"]["PodDeviceEntries"].items()) {
    const std::string resource = entry["ResourceName"].text();
    if (!resource.starts_with("nvidia.com/") && !resource.starts_with("amd.com/")) continue;
    for (const auto& [numa_node, ids] : entry["DeviceIDs"].fields()) {
      for (const Json& id : ids.items()) {
        holdings.push_back(
            {.resource = resource, .device_id = id.text(), .pod_uid = entry["PodUID"].text()});
      }
    }
  }
  if (const auto problem = root->take_problem()) return failed("{}: {}", path, problem->message);
  return holdings;
}

}  // namespace kerf
