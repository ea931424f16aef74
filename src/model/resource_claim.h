#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/shared.h"
#include "model/request.h"
#include "model/resource_slice.h"

namespace kerf {

// What pods claim of DRA drivers, and what they are given.

// Kubernetes' own limits.
inline constexpr std::size_t kMaxDevicesPerClaim = 32;
inline constexpr std::size_t kMaxRequestsPerClaim = 32;
inline constexpr std::size_t kMaxAlternatives = 8;
inline constexpr std::size_t kMaxClaimUsers = 256;

struct DeviceRequest {
  std::string name;  // "REQUEST", or "REQUEST/ALTERNATIVE".
  std::string device_class;
  std::vector<std::string> selectors;
  std::size_t count = 1;
  bool all = false;    // Every matching device of the node, and at least one.
  bool admin = false;  // It gets devices whether or not they are in use, and takes nothing.
  std::vector<Toleration> tolerations;
  DeviceAmounts capacity;

  // Whether it is among these requests and alternatives. An empty list names all.
  bool is_named_in(const std::vector<std::string>& names) const;

  bool operator==(const DeviceRequest&) const = default;
};

// The devices of some requests all have an attribute, with the same value or each with its own.
struct DeviceConstraint {
  std::vector<std::string> requests;
  std::string attribute;  // With its domain.
  bool distinct = false;

  bool operator==(const DeviceConstraint&) const = default;
};

struct ResourceClaimSpec {
  std::vector<std::vector<DeviceRequest>> requests;  // Each with its alternatives, the best first.
  std::vector<DeviceConstraint> rules;

  bool operator==(const ResourceClaimSpec&) const = default;
};

struct AllocatedDevice {
  std::string request;  // The name of its DeviceRequest.
  std::string driver;
  std::string pool;
  std::string device;
  bool admin = false;
  std::optional<DeviceAmounts> share;  // Absent if it has the device to itself.
  // The UUID of the node's GPU that it is, if any, and what it takes of that.
  std::string gpu;
  GpuDemand part;

  bool operator==(const AllocatedDevice&) const = default;
};

// Unique in a cluster.
std::string device_id(const std::string& driver, const std::string& pool,
                      const std::string& device);

struct DeviceAllocation {
  std::vector<AllocatedDevice> devices;
  DeviceNodeSelector available_on;
  bool has_remote_devices = false;  // That other nodes could use. The engine sets this.

  // It goes by what the API server stores of each.
  bool has_the_devices_of(const DeviceAllocation& other) const;

  bool operator==(const DeviceAllocation&) const = default;
};

using MaybeAllocation = std::optional<Shared<DeviceAllocation>>;

struct ResourceClaim {
  std::string name;
  Shared<ResourceClaimSpec> spec;
  MaybeAllocation allocation;
  std::vector<std::string> users;  // The UIDs of the pods that it is reserved for.
  bool has_other_users = false;    // That are not pods.
  std::string owner_uid;
  bool terminating = false;
  std::string problem;  // A sentence, if it cannot be allocated as it is written.

  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceClaimTemplate {
  std::string name;
  Shared<ResourceClaimSpec> spec;

  bool operator==(const ResourceClaimTemplate&) const = default;
};

// One of a pod's claims.
struct ResourceClaimUse {
  std::string claim;          // "namespace/name". Empty until it has been made from the template.
  std::string template_name;  // The template's "namespace/name", if it has one.
  // Offline no controller makes claims. The pod then has one of its own that only the ledger knows
  // of, like the template or else like `claim`.
  bool synthetic = false;
  // The engine fills these in.
  Shared<ResourceClaimSpec> spec;
  MaybeAllocation allocation;

  // Whether other pods may use the same claim.
  bool is_real() const { return !synthetic && !claim.empty(); }

  bool operator==(const ResourceClaimUse&) const = default;
};

}  // namespace kerf
