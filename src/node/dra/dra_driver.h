#pragma once

#include <memory>
#include <optional>

#include "node/dra/dra_plugin.h"
#include "node/dra/dra_server.h"
#include "node/dra/slice_publisher.h"

namespace kerf {

// The DRA driver. It registers with the kubelet where the cluster and the agent's mounts allow, and
// publishes the GPUs once the kubelet has taken it on. Turned off, it withdraws them, but stays
// until its last claim has been unprepared, since a pod cannot end before that.
class DraDriver {
 public:
  // `api` is polled by the thread that calls maintain() and pump().
  DraDriver(NodeGpuLedger& ledger, Api& api, ClusterAccess access)
      : ledger_(&ledger), api_(&api), plugin_(ledger, std::move(access)) {}

  // To be called about once a second. REQUIRES: the desk has been told of the kubelet's books.
  void maintain();
  // To be called more often, so that other schedulers soon hear what the device plugin has given.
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
  std::unique_ptr<DraServer> server_;  // Last, as its threads use the rest.
};

}  // namespace kerf
