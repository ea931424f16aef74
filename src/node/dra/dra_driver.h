#pragma once

#include <memory>
#include <optional>

#include "node/dra/dra_plugin.h"
#include "node/dra/dra_server.h"
#include "node/dra/slice_publisher.h"

namespace kerf {

// Runs Kerf's DRA driver from the agent's main loop. It starts the DraServer if the cluster and the
// agent's mounts allow that, and publishes the node's ResourceSlices once the kubelet has accepted
// the registration. DraPlugin answers the kubelet's calls.
//
// When DRA is turned off, the driver withdraws the slices, but keeps serving until its last claim
// has been unprepared, because a pod cannot end before that.
class DraDriver {
 public:
  // REQUIRES: the thread that calls maintain() and pump() also polls `api`.
  DraDriver(NodeGpuLedger& ledger, Api& api, ClusterAccess access)
      : ledger_(&ledger), api_(&api), plugin_(ledger, std::move(access)) {}

  // Starts or stops the server, and keeps the prepared claims up to date. Call this about once a
  // second.
  // REQUIRES: the ledger has the kubelet's holdings.
  void maintain();
  // Publishes changes to the slices. Call this more often than maintain(), so that other schedulers
  // soon learn which GPUs the device plugin has given out.
  void pump();

 private:
  void serve(const AgentConfig& config);

  NodeGpuLedger* ledger_;
  Api* api_;
  DraPlugin plugin_;
  std::optional<SlicePublisher> slices_;
  bool is_registered_ = false;
  RecurringProblem folders_problem_;
  RecurringProblem serving_problem_;
  RecurringProblem registration_problem_;
  RecurringProblem sync_problem_;
  std::unique_ptr<DraServer> server_;  // Declared last, because its threads use `plugin_`.
};

}  // namespace kerf
