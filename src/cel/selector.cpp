#include "cel/selector.h"

namespace kerf::cel {

Result<DeviceSelector> DeviceSelector::compile(std::string_view /*expression*/) {
  return DeviceSelector(nullptr);
}

Result<bool> DeviceSelector::matches(std::string_view /*driver*/,
                                     const PublishedDevice& /*device*/) const {
  return bad_input("Kerf does not support this expression");
}

}  // namespace kerf::cel
