#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// The kubelet counts each resource name separately, and fails a pod for good if a count has no room
// for it. A GPU that is held under one name is left out of the other names' counts, and returns to
// them some seconds after its pod has gone. So a GPU can be free in the ledger before a pod may be
// bound to it.
struct KubeletShortfall {
  std::string resource;
  std::int64_t allocatable = 0;
  std::int64_t needed = 0;  // What the node's pods and the new pods request together.
};

// The first resource for which a kubelet that advertises `counts` would refuse new pods that
// request `wanted`, beside the pods booked on the node. Absent if it would admit them. A resource
// may appear in `wanted` several times.
std::optional<KubeletShortfall> kubelet_shortfall(const Ledger& ledger, NodeId node,
                                                  const GpuResources& counts,
                                                  std::span<const ResourceUse> wanted);

// Whether the node's kubelet would refuse a pod that requests `wanted` however long it waited. The
// kubelet charges a share whose GPU has vanished to the GPUs that are left.
bool exceeds_healthy_gpus(const Ledger& ledger, NodeId id, const ResourceUse& wanted);

// A sentence for the owner of a pod.
std::string describe(const KubeletShortfall& shortfall, const std::string& node);

}  // namespace kerf
