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
  std::optional<GpuAllocation> gpu;  // If it is one of the node's GPUs.
};

// One alternative of a request, on one node.
struct DeviceCandidates {
  std::size_t claim = 0;
  const ResourceClaimSpec* spec = nullptr;
  const DeviceRequest* ask = nullptr;
  std::size_t count = 0;
  std::vector<DeviceOption> options;  // The best first.
};

// Finds devices for several requests at once, within capacities, counters, the room on GPUs and the
// claims' rules.
class DeviceSearch {
 public:
  struct Pick {
    const DeviceCandidates* want = nullptr;
    const DeviceOption* option = nullptr;
  };

  // Without `held`, all devices are idle. It gives up after looking at `most_steps` options.
  DeviceSearch(const HeldDevices* held, const NodeState& node, std::int64_t most_steps)
      : held_(held), node_(&node), steps_left_(most_steps) {}

  // Whether the option can be had beside what has been picked.
  bool allows(const DeviceCandidates& want, const DeviceOption& option) const;
  // The least that is left of any counter that the device draws on.
  WideInt counters_left(const DevicePool::Device& device) const;

  // Leaves the result in picks().
  bool run(std::vector<const DeviceCandidates*> wants);
  const std::vector<Pick>& picks() const { return picks_; }
  std::int64_t steps_left() const { return steps_left_; }

 private:
  bool fill(std::size_t position, std::size_t missing, std::size_t first);
  bool has_enough(const DeviceCandidates& want, std::size_t missing, std::size_t first);
  bool follows_rules(const DeviceCandidates& want, const DevicePool::Device& device) const;
  bool has_capacity(const DeviceOption& option) const;
  bool has_gpu(const GpuAllocation& slice) const;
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
  // What is left of counters before any pick. It is never iterated.
  mutable absl::flat_hash_map<const DevicePool*, std::vector<WideInt>> unheld_counters_;
};

}  // namespace kerf
