#pragma once

#include <memory>
#include <optional>

#include "node/deviceplugin/device_plugin.h"
#include "node/dra/dra_server.h"
#include "node/dra/slice_publisher.h"

namespace kerf {

// The DRA driver. It registers with the kubelet where the cluster and the agent's mounts allow, and
// publishes the GPUs once the kubelet has taken it on. Turned off, it withdraws them, but stays
// until its last claim has been unprepared, since a pod cannot end before that.
class DraDriver final : public DraPluginApi {
 public:
  // `api` is polled by the thread that calls maintain() and pump().
  DraDriver(DeviceDesk& desk, Api& api, ClusterAccess access)
      : desk_(&desk), api_(&api), access_(std::move(access)) {}

  // To be called about once a second. REQUIRES: the desk has been told of the kubelet's books.
  void maintain();
  // To be called more often, so that other schedulers soon hear what the device plugin has given.
  void pump();

  Result<std::vector<PreparedDevice>> prepare(const ClaimReference& claim) override;
  Result<> unprepare(const ClaimReference& claim) override;

 private:
  void serve(const AgentConfig& config);
  Result<AllocatedClaim> fetch(const ClaimReference& claim, const NodeInventory& inventory) const;

  DeviceDesk* desk_;
  Api* api_;
  ClusterAccess access_;
  std::optional<SlicePublisher> slices_;
  bool is_registered_ = false;
  RecurringProblem folders_;
  RecurringProblem serving_;
  RecurringProblem registration_;
  RecurringProblem tending_;
  std::unique_ptr<DraServer> server_;  // Last, as its threads use the rest.
};

}  // namespace kerf
