#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// The kubelet counts each resource name apart, and fails a pod for good if a count has no room for
// it. A GPU that is held under one name is left out of the others' counts, and returns to them some
// seconds after its pod has gone. So a GPU can be free in the ledger before it may be bound.
struct KubeletShortfall {
  std::string resource;
  std::int64_t allocatable = 0;
  std::int64_t needed = 0;  // By the node's pods and the newcomers together.
};

// Absent if a kubelet that advertises `counts` would admit newcomers that ask for `wanted` beside
// the pods that are booked on the node. A resource may be in `wanted` several times.
std::optional<KubeletShortfall> kubelet_shortfall(const Ledger& ledger, NodeId node,
                                                  const GpuResources& counts,
                                                  std::span<const ResourceUse> wanted);

// A sentence for the owner of a pod.
std::string describe(const KubeletShortfall& shortfall, const std::string& node);

}  // namespace kerf
