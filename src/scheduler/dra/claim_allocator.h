#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <tl/expected.hpp>

#include "model/refusal.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

class DeviceSearch;
struct DeviceCandidates;

// Finds devices on one node for all of a pod's ResourceClaims, like the allocator of
// kube-scheduler's DynamicResources plugin. It is valid until the ledger or the ObjectStore
// changes.
class ClaimAllocator {
 public:
  // The search on one node gives up after kStepsPerNode looks at a device. Once failed searches
  // have used kStepsPerPod in all, further searches get only kFewSteps, so that no claim holds up
  // the scheduler.
  static constexpr std::int64_t kStepsPerNode = 50'000;
  static constexpr std::int64_t kStepsPerPod = 1'000'000;
  static constexpr std::int64_t kFewSteps = 200;
  // Up to this many combinations of alternatives are each tried on all nodes before the next one
  // is.
  static constexpr std::size_t kMostVariants = 16;

  // One choice of alternative for each unallocated request, and the pod's Request that follows from
  // it.
  struct Variant {
    std::vector<std::size_t> alternatives;
    Request request;
  };

  struct Options {
    GpuSet preferred_gpus;
    // If null, the first alternatives that the node can serve are used.
    const Variant* variant = nullptr;
    bool is_idle = false;   // Searches as if no device were held.
    bool is_final = false;  // The search is known to succeed, so it is not cut short.
  };

  struct Plan {
    std::vector<Shared<DeviceAllocation>> allocations;  // One for each of the pod's claims.
    GpuAllocations gpus;  // The claims' GPUs, except those that are booked already.
  };

  // REQUIRES: the pod has been through with_claims_resolved().
  ClaimAllocator(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  // The variants to try, the preferred one first. Empty if they would add nothing to the pod's
  // Request.
  std::vector<Variant> variants() const;

  // Allocates all claims on the node, or says why that fails. `state` is the node's current or
  // empty state, less any GPUs that the pod gets in other ways.
  tl::expected<Plan, FilterFailure> plan(NodeId id, NodeState state, const Options& options) const;

 private:
  struct Alternative {
    std::size_t claim = 0;
    const DeviceRequest* device_request = nullptr;
    std::shared_ptr<const DeviceSelection> selection;
  };

  // A claim that is already allocated.
  struct Allocated {
    Shared<DeviceAllocation> allocation;
    bool is_booked = false;
    bool has_pods = false;
  };

  std::optional<Allocated> allocation_of(const ResourceClaimUse& use) const;
  std::optional<FilterFailure> take_allocated(NodeId id, NodeState& state, Plan& plan) const;
  bool is_contested(NodeId id, const DeviceAllocation& allocation) const;
  bool accepts(const Gpu& gpu) const;
  std::optional<DeviceCandidates> candidates_on(const Node& node, const NodeState& state,
                                                const Alternative& one, const DeviceSearch& search,
                                                GpuSet preferred_gpus) const;
  void record_picks(const Node& node, const DeviceSearch& search, Plan& plan) const;

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  const Pod* pod_;
  Request filters_;  // The pod's requirements on any GPU that it gets.
  std::vector<std::optional<Allocated>> allocated_;  // One for each of the pod's claims.
  std::vector<std::vector<Alternative>> requests_;   // The requests of the unallocated claims.
  mutable std::int64_t steps_wasted_ = 0;
};

}  // namespace kerf
