#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/id.h"
#include "base/units.h"
#include "model/pod_constraints.h"
#include "model/reason.h"
#include "model/request.h"

namespace kerf {

// The driver assigns ids and never reuses one: a pod that is recreated under its name gets a new
// id.
using PodId = Id<struct PodTag, std::uint64_t>;

// A reason why a pod cannot be scheduled, however much room there is, such as an invalid request.
struct Hold {
  Reason reason = Reason::kUnsupported;
  std::string message;

  bool operator==(const Hold&) const = default;
};

// A pod that waits to be scheduled.
struct Pod {
  std::string name;
  Request request;
  std::int32_t priority = 0;
  Millis created;
  std::optional<Hold> hold;
  Shared<PodConstraints> constraints;
  std::string nominated_node;  // The pod's status.nominatedNodeName. That node is tried first.

  bool operator==(const Pod&) const = default;
};

// A pod that is bound to a node, by any scheduler.
struct BoundPod {
  std::string node;
  Request request;
  // In the order of the request's GPU parts. Empty if nobody recorded which GPUs the pod has.
  std::vector<std::string> gpu_uuids;
  Shared<PodConstraints> constraints;
  // The pod has no `gpu_uuids`, and the kubelet may be allocating its GPUs just now.
  bool starting = false;
  std::int32_t priority = 0;
  Millis since;  // When the pod was bound.
  Shared<BindingRecord> binding_record;
  std::string name;
  bool pending = false;  // The pod's phase is still Pending, so no disruption budget protects it.

  bool operator==(const BoundPod&) const = default;
};

}  // namespace kerf
