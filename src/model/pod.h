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

// Given out by the driver and never used again: a pod recreated under its name gets a new one.
using PodId = Id<struct PodTag, std::uint64_t>;

// Keeps a pod from being placed, however much room there is.
struct Hold {
  Reason reason = Reason::kUnsupported;
  std::string message;

  bool operator==(const Hold&) const = default;
};

// A pod that wants a node.
struct Pod {
  std::string name;
  Request request;
  std::int32_t priority = 0;
  Millis created;
  std::optional<Hold> hold;
  Shared<PodConstraints> constraints;
  std::string nominated_node;  // Is tried first.

  bool operator==(const Pod&) const = default;
};

// A pod that has a node, whoever chose it.
struct BoundPod {
  std::string node;
  Request request;
  std::vector<std::string> gpu_uuids;  // Part by part. Empty if nobody recorded which GPUs it has.
  Shared<PodConstraints> constraints;
  bool starting = false;  // It has no `gpu_uuids`, and may be getting its GPUs just now.
  std::int32_t priority = 0;
  Millis since;  // When it got its node.
  Shared<BindingRecord> binding_record;
  std::string name;
  bool pending = false;  // Its phase is still Pending, so no disruption budget protects it.

  bool operator==(const BoundPod&) const = default;
};

}  // namespace kerf
