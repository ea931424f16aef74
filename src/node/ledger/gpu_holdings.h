#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "node/kubelet/pod_resources.h"
#include "node/ledger/allocation_store.h"

namespace kerf {

// Tracks under which of the device plugin's resource names each GPU is in use, or is about to be.
// ResourceClaims are tracked by PreparedClaimStore instead.
//
// A GPU is "promised" to a pod from the time that Kerf's scheduler chooses it until the kubelet
// allocates it to the pod's container.
class GpuHoldings {
 public:
  // How long a new allocation counts as held although the kubelet's records do not show it.
  static constexpr Millis kTimeToReachKubelet{3000};

  // Replaces the copy of the kubelet's records, and returns whether the held devices have changed.
  // `asked_at` is a time just before the records were read, or absent if they may be out of date.
  bool set_kubelet_holdings(const std::vector<Holding>& holdings, std::optional<Millis> asked_at);
  // Counts a device as held from the moment of its allocation, before the kubelet has recorded it.
  void add_recent(const std::string& uuid, const std::string& resource, Millis now);
  // Recomputes which GPUs have shares on them, and which are promised whole.
  void set_pods(const NodePods& node_pods, const AllocationStore& allocations);

  bool is_held_as(const std::string& uuid, const std::string& resource) const {
    return whole_.contains({uuid, resource});
  }
  // Returns a resource name other than `resource` under which the device is in use.
  std::optional<std::string> other_resource_holding(const std::string& uuid,
                                                    const std::string& resource) const;

  // Whether the whole GPU is promised to a pod other than `except`.
  bool is_promised(const std::string& uuid, const LocalPod* except = nullptr) const;

  // The UUIDs of all devices that are held or promised, whole or in part.
  std::set<std::string> held_or_promised() const;

 private:
  using UuidAndResource = std::pair<std::string, std::string>;

  std::set<UuidAndResource> whole_;  // The kubelet's records, together with `recent_`.
  // When each recent allocation was made.
  std::map<UuidAndResource, Millis> recent_;
  // The GPUs on which a share is held or promised.
  std::set<std::string> shared_;
  // For each GPU that is promised whole, the UID of the pod.
  std::map<std::string, std::string> promised_to_uid_;
};

}  // namespace kerf
