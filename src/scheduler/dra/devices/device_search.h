#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "scheduler/dra/devices/pool.h"
#include "scheduler/ledger/held_devices.h"

namespace kerf {

// A device that a request could have, if no other request of the pod were in the way.
struct DeviceOption {
  const DevicePool::Device* device = nullptr;
  std::optional<DeviceAmounts> share;
  std::optional<GpuAllocation> gpu;  // Set if the device is one of the node's GPUs.
};

// The devices of one node that could serve one alternative of a request, which needs `count` of
// them.
struct DeviceCandidates {
  std::size_t claim = 0;
  const ResourceClaimSpec* spec = nullptr;
  const DeviceRequest* device_request = nullptr;
  std::size_t count = 0;
  std::vector<DeviceOption> options;  // The best option comes first.
};

// A bounded backtracking search for devices for several requests at once. It respects capacities,
// shared counters, the room on GPUs and the claims' constraints.
class DeviceSearch {
 public:
  struct Pick {
    const DeviceCandidates* want = nullptr;
    const DeviceOption* option = nullptr;
  };

  // If `held` is null, all devices count as idle. The search gives up after looking at `most_steps`
  // options.
  DeviceSearch(const HeldDevices* held, const NodeState& node, std::int64_t most_steps)
      : held_(held), node_(&node), steps_left_(most_steps) {}

  // Whether the option can be allocated in addition to the current picks.
  bool allows(const DeviceCandidates& want, const DeviceOption& option) const;
  // The least that would be left of any counter that the device consumes.
  WideInt counters_left(const DevicePool::Device& device) const;

  // Searches for devices for all of `wants`. On success, the result is in picks().
  bool run(std::vector<const DeviceCandidates*> wants);
  const std::vector<Pick>& picks() const { return picks_; }
  std::int64_t steps_left() const { return steps_left_; }

 private:
  bool fill(std::size_t position, std::size_t missing, std::size_t first);
  bool has_enough(const DeviceCandidates& want, std::size_t missing, std::size_t first);
  bool meets_constraints(const DeviceCandidates& want, const DevicePool::Device& device) const;
  bool has_capacity(const DeviceOption& option) const;
  bool has_gpu(const GpuAllocation& allocation) const;
  bool is_in_use(const DevicePool::Device& device) const;
  std::vector<WideInt> counters_left(const DevicePool& pool) const;
  const HeldDevices::Use* held_of(const DevicePool::Device& device) const {
    return held_ != nullptr ? held_->find(device.id) : nullptr;
  }

  const HeldDevices* held_;
  const NodeState* node_;
  std::int64_t steps_left_;
  std::vector<const DeviceCandidates*> wants_;
  std::vector<Pick> picks_;
  // What is left of each pool's counters before any pick. The map is never iterated.
  mutable absl::flat_hash_map<const DevicePool*, std::vector<WideInt>> unheld_counters_;
};

}  // namespace kerf
