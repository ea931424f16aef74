#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared.h"
#include "model/request.h"
#include "model/resource_slice.h"

namespace kerf {

// The consumer's side of Dynamic Resource Allocation (DRA): what pods claim, and what they are
// allocated. resource_slice.h has what drivers publish.

// Kubernetes' own limits.
inline constexpr std::size_t kMaxDevicesPerClaim = 32;
inline constexpr std::size_t kMaxRequestsPerClaim = 32;
inline constexpr std::size_t kMaxAlternatives = 8;
inline constexpr std::size_t kMaxClaimUsers = 256;

// One request of a ResourceClaim, or one alternative of a firstAvailable request.
struct DeviceRequest {
  std::string name;  // "REQUEST", or "REQUEST/ALTERNATIVE".
  std::string device_class;
  std::vector<std::string> selectors;
  std::size_t count = 1;
  bool all = false;    // Requests every matching device of the node, and at least one.
  bool admin = false;  // Admin access: gets devices even if they are in use, and consumes nothing.
  std::vector<Toleration> tolerations;
  DeviceAmounts capacity;

  // Whether `names` lists this alternative or its request. An empty list names all requests.
  bool is_named_in(const std::vector<std::string>& names) const;

  bool operator==(const DeviceRequest&) const = default;
};

// Requires the devices of some requests to have an attribute, all with the same value, or if
// `distinct`, each with a different one.
struct DeviceConstraint {
  std::vector<std::string> requests;
  std::string attribute;  // Qualified with its domain.
  bool distinct = false;

  bool operator==(const DeviceConstraint&) const = default;
};

struct ResourceClaimSpec {
  // Each request is a list of alternatives, the preferred one first.
  std::vector<std::vector<DeviceRequest>> requests;
  std::vector<DeviceConstraint> rules;

  bool operator==(const ResourceClaimSpec&) const = default;
};

struct AllocatedDevice {
  std::string request;  // The name of the DeviceRequest that the device serves.
  std::string driver;
  std::string pool;
  std::string device;
  bool admin = false;
  // The consumed capacity. Absent if the claim has the device to itself.
  std::optional<DeviceAmounts> share;
  // If the device is one of the node's GPUs: its UUID, and the part of it that the claim takes.
  std::string gpu;
  GpuDemand part;

  bool operator==(const AllocatedDevice&) const = default;
};

// An id for a device that is unique in the cluster.
std::string device_id(const std::string& driver, const std::string& pool,
                      const std::string& device);

// The devices that are allocated to one ResourceClaim.
struct DeviceAllocation {
  std::vector<AllocatedDevice> devices;
  DeviceNodeSelector available_on;
  // Whether some device can be used from other nodes. The engine sets this.
  bool has_remote_devices = false;

  // Whether both have the same devices, comparing only the fields that the API server stores.
  bool has_the_devices_of(const DeviceAllocation& other) const;

  bool operator==(const DeviceAllocation&) const = default;
};

using MaybeAllocation = std::optional<Shared<DeviceAllocation>>;

struct ResourceClaim {
  std::string name;
  Shared<ResourceClaimSpec> spec;
  MaybeAllocation allocation;
  std::vector<std::string> users;  // The UIDs of the pods that the claim is reserved for.
  bool has_other_users = false;    // The claim is also reserved for something that is not a pod.
  std::string owner_uid;
  bool terminating = false;
  // A sentence for the user, if the claim cannot be allocated as it is written.
  std::string problem;

  bool operator==(const ResourceClaim&) const = default;
};

struct ResourceClaimTemplate {
  std::string name;
  Shared<ResourceClaimSpec> spec;

  bool operator==(const ResourceClaimTemplate&) const = default;
};

// One entry of a pod's resourceClaims.
struct ResourceClaimUse {
  std::string claim;  // "namespace/name". Empty until the claim has been made from its template.
  std::string template_name;  // The template's "namespace/name", or empty.
  // In a simulation no controller creates claims. A synthetic claim belongs to this pod alone and
  // exists only in the ledger. Its spec is that of the template, or else that of `claim`.
  bool synthetic = false;
  // The engine fills in `spec` and `allocation`; see claim_resolution.h.
  Shared<ResourceClaimSpec> spec;
  MaybeAllocation allocation;

  // Whether the claim exists as an object, so that other pods may use it too.
  bool is_real() const { return !synthetic && !claim.empty(); }

  bool operator==(const ResourceClaimUse&) const = default;
};

// The DeviceClass of the IMEX channel by which the pods of one of NVIDIA's ComputeDomains share GPU
// memory between nodes.
inline constexpr std::string_view kComputeDomainClass = "compute-domain-default-channel.nvidia.com";

// A name that all pods of one ComputeDomain have in common, from a pod's claims. It is empty if the
// pod is in none.
std::string_view compute_domain_of(const std::vector<ResourceClaimUse>& claims);

}  // namespace kerf
