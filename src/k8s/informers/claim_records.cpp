#include "k8s/informers/claim_records.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/text.h"
#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

std::string list_as_text(const Json& list) { return list.is_list() ? list.dump() : ""; }

ClaimRecords::Record record_of(ResourceClaim stored, const Json& object) {
  const Json metadata = object["metadata"];
  const Json devices = object["spec"]["devices"];
  const bool tolerates = std::ranges::any_of(stored.spec->requests, [](const auto& alternatives) {
    return std::ranges::any_of(
        alternatives, [](const DeviceRequest& request) { return !request.tolerations.empty(); });
  });
  return {std::move(stored),
          metadata["uid"].text(),
          parse_unsigned(metadata["resourceVersion"].text()).value_or(0),
          std::ranges::count(metadata["finalizers"].texts(), kClaimFinalizer) > 0,
          list_as_text(devices["config"]),
          tolerates ? list_as_text(devices["requests"]) : "",
          decode_device_preparation(object)};
}

}  // namespace

ResourceClaim ClaimRecords::Record::for_the_engine() const {
  ResourceClaim claim = stored;
  if (!claim.allocation) claim.allocation = being_written;
  return claim;
}

const ClaimRecords::Record* ClaimRecords::put_watched(ResourceClaim stored, const Json& object) {
  Record& known = records_[stored.name];
  Record fresh = record_of(std::move(stored), object);
  if (known.uid == fresh.uid) {
    if (known.is_ahead_of_watch && fresh.version < known.version) return nullptr;
    fresh.being_written = known.being_written;
  }
  return &(known = std::move(fresh));
}

const ClaimRecords::Record* ClaimRecords::put_written(ResourceClaim stored, const Json& object) {
  const auto known = records_.find(stored.name);
  Record fresh = record_of(std::move(stored), object);
  if (known == records_.end() || known->second.uid != fresh.uid ||
      known->second.version >= fresh.version) {
    return nullptr;
  }
  fresh.is_ahead_of_watch = true;
  fresh.being_written = known->second.being_written;
  return &(known->second = std::move(fresh));
}

const ClaimRecords::Record* ClaimRecords::set_being_written(const std::string& name,
                                                            const MaybeAllocation& allocation) {
  const auto known = records_.find(name);
  if (known == records_.end()) return nullptr;
  Record& record = known->second;
  const bool has_changed = std::exchange(record.being_written, allocation) != allocation;
  return has_changed && !record.stored.allocation ? &record : nullptr;
}

const ClaimRecords::Record* ClaimRecords::find(const std::string& name) const {
  const auto known = records_.find(name);
  return known != records_.end() ? &known->second : nullptr;
}

void ClaimRecords::put_class(const Json& object) {
  class_configs_[name_of(object)] = list_as_text(object["spec"]["config"]);
}

std::string ClaimRecords::config_of_class(const std::string& name) const {
  const auto known = class_configs_.find(name);
  return known != class_configs_.end() ? known->second : "";
}

void ClaimRecords::put_slice(const Json& object) {
  const std::string name = name_of(object);
  ConditionsByDevice devices = decode_binding_conditions(object);
  if (devices.empty()) {
    erase_slice(name);
    return;
  }
  slices_[name] = {
      object["spec"]["pool"]["generation"].integer(0, std::numeric_limits<std::int64_t>::max()),
      std::move(devices)};
}

ConditionsByDevice ClaimRecords::binding_conditions_of(const DeviceAllocation& allocation) const {
  ConditionsByDevice found;
  for (const AllocatedDevice& device : allocation.devices) {
    const std::string id = device_id(device.driver, device.pool, device.device);
    std::int64_t newest = -1;
    for (const auto& [name, slice] : slices_) {
      if (slice.generation <= newest || !slice.devices.contains(id)) continue;
      newest = slice.generation;
      found[id] = slice.devices.at(id);
    }
  }
  return found;
}

}  // namespace kerf
