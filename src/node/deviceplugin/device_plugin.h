#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "node/kubelet/device_plugin_api.h"
#include "node/ledger/node_gpu_ledger.h"

namespace kerf {

// Answers the kubelet's device plugin calls for all of the node's resources. DevicePluginServer
// passes each gRPC call to a method here, and NodeGpuLedger decides who may have which GPU.
//
// A container gets the GPUs that Kerf's scheduler chose for it, if it chose any. The kubelet's
// calls name no pod, so prefer() and allocate() first work out which container is being admitted.
//
// The plugin has no state of its own, and is called from many threads.
class DevicePlugin {
 public:
  explicit DevicePlugin(NodeGpuLedger& ledger) : ledger_(&ledger) {}

  // ListAndWatch. Waits until the version of the resource's list differs from `seen`, or for
  // `timeout`, and returns the current version, which is never 0.
  std::uint64_t await_change(const std::string& resource, std::uint64_t seen, Millis timeout) const;
  std::vector<ListedDevice> list(const std::string& resource) const;

  // GetDevicePluginOptions. Whether the kubelet should call prefer() for this resource.
  static bool has_preferences(const std::string& resource);

  // GetPreferredAllocation. Returns `required` and enough of `available` to make `size`. If too few
  // are suitable, it returns fewer, and the kubelet picks the rest.
  DeviceIds prefer(const std::string& resource, const DeviceIds& available,
                   const DeviceIds& required, std::size_t size) const;

  // Allocate, for one container. Books the devices, and returns what the container needs in order
  // to use them. An error fails the pod for good.
  Result<ContainerEdits> allocate(const std::string& resource, const DeviceIds& ids) const;

 private:
  NodeGpuLedger* ledger_;
};

}  // namespace kerf
