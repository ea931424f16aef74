#pragma once

#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/resource_slice.h"

namespace kerf {

// Decoders for the ResourceSlices and DeviceClasses of resource.k8s.io/v1. The caller must check
// take_problem().

ResourceSlice decode_resource_slice(const Json& object);
DeviceClass decode_device_class(const Json& object);

// Decodes a DeviceTaintRule of any API version. The result has the object's own name.
DeviceTaintRule decode_device_taint_rule(const Json& object);
// Returns a sentence that says which parts of a DeviceTaintRule Kerf ignores, or "".
std::string device_taint_rule_warning(const Json& object);

// Reads a map of quantities, in thousandths.
DeviceAmounts decode_device_amounts(const Json& map);
// Returns the CEL expressions in a list of device selectors.
std::vector<std::string> decode_device_selectors(const Json& list);

}  // namespace kerf
