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

struct DeviceAsk {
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

  bool operator==(const DeviceAsk&) const = default;
};

// The devices of some requests all have an attribute, with the same value or each with its own.
struct DeviceRule {
  std::vector<std::string> requests;
  std::string attribute;  // With its domain.
  bool distinct = false;

  bool operator==(const DeviceRule&) const = default;
};

struct ClaimSpec {
  std::vector<std::vector<DeviceAsk>> requests;  // Each with its alternatives, the best first.
  std::vector<DeviceRule> rules;

  bool operator==(const ClaimSpec&) const = default;
};

struct AllocatedDevice {
  std::string request;  // The name of its DeviceAsk.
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
  Reach reach;
  bool has_remote_devices = false;  // That other nodes could use. The engine sets this.

  // It goes by what the API server stores of each.
  bool has_the_devices_of(const DeviceAllocation& other) const;

  bool operator==(const DeviceAllocation&) const = default;
};

using MaybeAllocation = std::optional<Shared<DeviceAllocation>>;

struct DeviceClaim {
  std::string name;
  Shared<ClaimSpec> spec;
  MaybeAllocation allocation;
  std::vector<std::string> users;  // The UIDs of the pods that it is reserved for.
  bool has_other_users = false;    // That are not pods.
  std::string owner_uid;
  bool terminating = false;
  std::string problem;  // A sentence, if it cannot be allocated as it is written.

  bool operator==(const DeviceClaim&) const = default;
};

struct DeviceClaimTemplate {
  std::string name;
  Shared<ClaimSpec> spec;

  bool operator==(const DeviceClaimTemplate&) const = default;
};

// One of a pod's claims.
struct DeviceClaimUse {
  std::string claim;    // "namespace/name". Empty until it has been made from the template.
  std::string pattern;  // The template's "namespace/name", if it has one.
  // Offline no controller makes claims. The pod then has one of its own that only the ledger knows
  // of, like the template or else like `claim`.
  bool imagined = false;
  // The engine fills these in.
  Shared<ClaimSpec> spec;
  MaybeAllocation allocation;

  // Whether other pods may use the same claim.
  bool is_real() const { return !imagined && !claim.empty(); }

  bool operator==(const DeviceClaimUse&) const = default;
};

}  // namespace kerf
