#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "k8s/json/json.h"

namespace kerf {

// Some devices must be prepared, for example attached to the node, between their allocation and the
// pod's binding. Their driver reports its progress in conditions in the ResourceClaim's status.

struct BindingConditions {
  std::vector<std::string> required;  // The pod may be bound once all of these are true.
  std::vector<std::string> failing;   // The allocation has failed if one of these is true.
};

// The conditions of devices, keyed by device_id(). Devices without conditions are left out.
using ConditionsByDevice = std::map<std::string, BindingConditions>;

ConditionsByDevice decode_binding_conditions(const Json& resource_slice);

// The progress of preparing the devices that are allocated to a claim.
struct DevicePreparation {
  std::string awaited;  // If not empty, names a condition that is not yet true and its device.
  std::string failure;  // If not empty, names a failure condition that is true and its message.
  std::optional<Millis> allocated_at;

  bool is_done() const { return awaited.empty() && failure.empty(); }
};

DevicePreparation decode_device_preparation(const Json& resource_claim);

}  // namespace kerf
