#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "k8s/json/json.h"

namespace kerf {

// Some devices must be prepared, for example attached to the node, between their allocation and the
// pod's binding. Their driver reports on that in conditions in the status of the claim.

struct BindingConditions {
  std::vector<std::string> required;  // The pod may be bound once all of these are true.
  std::vector<std::string> failing;   // The allocation has failed if one of these is.
};

// By device_id(). Devices that have none are left out.
using ConditionsByDevice = std::map<std::string, BindingConditions>;

ConditionsByDevice decode_binding_conditions(const Json& resource_slice);

// How far the devices that are allocated to a claim are.
struct DevicePreparation {
  std::string awaited;  // Names a condition that is not yet true, and its device; or is empty.
  std::string failure;  // Names a failure condition that is true, and its message; or is empty.
  std::optional<Millis> allocated_at;

  bool is_done() const { return awaited.empty() && failure.empty(); }
};

DevicePreparation decode_device_preparation(const Json& resource_claim);

}  // namespace kerf
