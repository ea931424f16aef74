#pragma once

#include <memory>
#include <vector>

#include "k8s/client/kubeconfig.h"
#include "node/kubelet/dra_plugin_api.h"
#include "node/ledger/node_gpu_ledger.h"

namespace kerf {

// Answers the kubelet's DRA calls, which DraServer passes on. To prepare a ResourceClaim, it reads
// the claim's allocation from the API server, books the devices in the NodeGpuLedger, and writes a
// CDI spec that tells the container runtime about them.
//
// prepare() and unprepare() are called from many threads. Both are idempotent, because the kubelet
// retries a call that failed and may repeat one that succeeded.
class DraPlugin {
 public:
  DraPlugin(NodeGpuLedger& ledger, ClusterAccess access)
      : ledger_(&ledger), access_(std::move(access)) {}

  // NodePrepareResources, which the kubelet calls for the first pod on the node that uses the
  // claim.
  Result<std::vector<PreparedDevice>> prepare(const ClaimReference& claim) const;

  // NodeUnprepareResources, which the kubelet calls after the last such pod has ended.
  Result<> unprepare(const ClaimReference& claim) const;

  // Rewrites the CDI specs that are missing or out of date, and releases abandoned claims. The main
  // loop calls this about once a second.
  Result<> sync_claims();

 private:
  Result<AllocatedClaim> fetch(const ClaimReference& claim, const NodeInventory& inventory) const;

  NodeGpuLedger* ledger_;
  ClusterAccess access_;
  std::shared_ptr<const NodeInventory> inventory_at_last_sync_;
};

}  // namespace kerf
