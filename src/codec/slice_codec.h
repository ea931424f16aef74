#pragma once

#include <string>
#include <vector>

#include "codec/json.h"
#include "model/device_slice.h"

namespace kerf {

// ResourceSlices and DeviceClasses of resource.k8s.io/v1. The caller must check take_problem().

DeviceSlice decode_device_slice(const Json& object);
DeviceClass decode_device_class(const Json& object);

// Of a map of quantities.
DeviceAmounts decode_device_amounts(const Json& map);
std::vector<std::string> decode_device_selectors(const Json& list);

}  // namespace kerf
