#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "node/kubelet/pod_resources.h"
#include "node/ledger/allocation_store.h"

namespace kerf {

// Under which of the device plugin's resource names each GPU is in use, or is about to be.
// ResourceClaims are in the PreparedClaimStore.
class GpuHoldings {
 public:
  // How long an allocation counts even though the kubelet's books do not show it.
  static constexpr Millis kTimeToReachKubelet{3000};

  // `asked_at` is from before the books were read, and absent if they may be out of date. Returns
  // whether anything has changed.
  bool set_kubelet_holdings(const std::vector<Holding>& holdings, std::optional<Millis> asked_at);
  void add_recent(const std::string& uuid, const std::string& resource, Millis now);
  void set_pods(const NodePods& node_pods, const AllocationStore& allocations);

  bool is_held_as(const std::string& uuid, const std::string& resource) const {
    return whole_.contains({uuid, resource});
  }
  // Another name under which it is in use.
  std::optional<std::string> other_resource_holding(const std::string& uuid,
                                                    const std::string& resource) const;

  // Whether Kerf has chosen it whole for a container that has yet to get it, of another pod.
  bool is_promised(const std::string& uuid, const LocalPod* except = nullptr) const;

  // The UUIDs of all that are held or promised, whole or in part.
  std::set<std::string> held_or_promised() const;

 private:
  using UuidAndResource =
      std::pair<std::string, std::string>;  // A UUID, and the resource it is held as.

  std::set<UuidAndResource> whole_;  // Those in the kubelet's books, and the recent ones.
  std::map<UuidAndResource, Millis> recent_;
  std::set<std::string> shared_;
  std::map<std::string, std::string> promised_to_uid_;
};

}  // namespace kerf
