#pragma once

#include <optional>
#include <string_view>

#include "model/resource_slice.h"
#include "scheduler/dra/cel/budget.h"
#include "scheduler/dra/cel/value.h"

namespace kerf::cel {

bool is_device_field(std::string_view name);

// Presents a published device as CEL's variable `device`, without copying it. The values that it
// returns borrow the device's strings.
class DeviceView {
 public:
  DeviceView(std::string_view driver, const PublishedDevice& device)
      : driver_(driver), device_(device) {}

  // Looks up `key` in `part`. As in Kubernetes, every domain exists, though it may be empty.
  Result<std::optional<Value>> find(const DevicePart& part, const Value& key, Budget& budget) const;

  // Builds the map that `part` stands for.
  Result<Value> build(const DevicePart& part, Budget& budget) const;

 private:
  std::optional<Value> field(std::string_view name) const;

  std::string_view driver_;
  const PublishedDevice& device_;
};

}  // namespace kerf::cel
