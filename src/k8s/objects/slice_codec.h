#pragma once

#include <string>
#include <vector>

#include "k8s/json/json.h"
#include "model/resource_slice.h"

namespace kerf {

// ResourceSlices and DeviceClasses of resource.k8s.io/v1. The caller must check take_problem().

ResourceSlice decode_resource_slice(const Json& object);
DeviceClass decode_device_class(const Json& object);

// Of any API version. The name in the result is the object's own.
DeviceTaintRule decode_device_taint_rule(const Json& object);
// What Kerf ignores of the rule, as a sentence; or empty.
std::string device_taint_rule_warning(const Json& object);

// Of a map of quantities.
DeviceAmounts decode_device_amounts(const Json& map);
std::vector<std::string> decode_device_selectors(const Json& list);

}  // namespace kerf
