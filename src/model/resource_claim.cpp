#include "model/resource_claim.h"

#include <algorithm>
#include <string_view>
#include <tuple>

namespace kerf {

bool DeviceRequest::is_named_in(const std::vector<std::string>& names) const {
  const std::string_view request = std::string_view(name).substr(0, name.find('/'));
  return names.empty() || std::ranges::any_of(names, [&](const std::string& one) {
           return one == name || one == request;
         });
}

std::string device_id(const std::string& driver, const std::string& pool,
                      const std::string& device) {
  return driver + '/' + pool + '/' + device;
}

bool DeviceAllocation::has_the_devices_of(const DeviceAllocation& other) const {
  const auto stored = [](const AllocatedDevice& one) {
    return std::tie(one.request, one.driver, one.pool, one.device, one.admin, one.share);
  };
  return std::ranges::equal(devices, other.devices, {}, stored, stored);
}

std::string_view compute_domain_of(const std::vector<ResourceClaimUse>& claims) {
  const auto is_for_a_channel = [](const std::vector<DeviceRequest>& alternatives) {
    return !alternatives.empty() && alternatives.front().device_class == kComputeDomainClass;
  };
  for (const ResourceClaimUse& use : claims) {
    if (std::ranges::any_of(use.spec->requests, is_for_a_channel)) return use.template_name;
  }
  return {};
}

}  // namespace kerf
