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

// Finds devices on one node for all of a pod's claims. It is good until the ledger or the catalog
// changes.
class ClaimAllocator {
 public:
  // A search gives up after this many looks at a device. Once those that failed have used up
  // kStepsPerPod, the pod's further ones get kFewSteps, so that no claim holds up the scheduler.
  static constexpr std::int64_t kStepsPerNode = 50'000;
  static constexpr std::int64_t kStepsPerPod = 1'000'000;
  static constexpr std::int64_t kFewSteps = 200;
  // So many combinations of alternatives are each looked for on all nodes before the next.
  static constexpr std::size_t kMostVariants = 16;

  // An alternative for each request that is yet to be allocated, and the request that follows.
  struct Variant {
    std::vector<std::size_t> alternatives;
    Request request;
  };

  struct Options {
    GpuSet preferred_gpus;
    const Variant* variant =
        nullptr;            // Without one, the first alternatives that the node can serve.
    bool is_idle = false;   // As if nobody held any device.
    bool is_final = false;  // The search is known to succeed, so it is not cut short.
  };

  struct Plan {
    std::vector<Shared<DeviceAllocation>> allocations;  // For each claim.
    GpuAllocations gpus;                                // But those that are booked already.
  };

  // REQUIRES: its claims are resolved.
  ClaimAllocator(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  // The best first. Empty if the pod's own request says as much.
  std::vector<Variant> variants() const;

  // `state` is the node's, or its empty one, less any other GPUs of the pod.
  tl::expected<Plan, FilterFailure> plan(NodeId id, NodeState state, const Options& wishes) const;

 private:
  struct Alternative {
    std::size_t claim = 0;
    const DeviceRequest* ask = nullptr;
    std::shared_ptr<const DeviceSelection> selection;
  };

  // A claim that has its devices.
  struct Given {
    Shared<DeviceAllocation> allocation;
    bool is_booked = false;
    bool has_pods = false;
  };

  std::optional<Given> given_to(const ResourceClaimUse& use) const;
  std::optional<FilterFailure> take_given(NodeId id, NodeState& state, Plan& plan) const;
  bool is_contested(NodeId id, const DeviceAllocation& allocation) const;
  bool accepts(const Gpu& gpu) const;
  std::optional<DeviceCandidates> want_on(const Node& node, const NodeState& state,
                                          const Alternative& one, const DeviceSearch& search,
                                          GpuSet preferred_gpus) const;
  void write_down(const Node& node, const DeviceSearch& search, Plan& plan) const;

  const Ledger* ledger_;
  const ObjectStore* object_store_;
  const Pod* pod_;
  Request filters_;                                 // What the pod says of any GPU that it gets.
  std::vector<std::optional<Given>> given_;         // For each claim.
  std::vector<std::vector<Alternative>> requests_;  // Of the others.
  mutable std::int64_t steps_wasted_ = 0;
};

}  // namespace kerf
