#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "model/resource_claim.h"

namespace kerf {

class DevicePool;
class DeviceSelection;

// Indexes the devices of all ResourceSlices by pool and by node, and caches which devices match
// each list of selectors.
class DeviceIndex {
 public:
  // Beyond this many different lists of selectors, the cache is cleared.
  static constexpr std::size_t kMostSelections = 1024;

  DeviceIndex();
  DeviceIndex(const DeviceIndex&) = delete;
  DeviceIndex& operator=(const DeviceIndex&) = delete;
  ~DeviceIndex();

  // Each put() and erase() returns whether any device has changed.
  bool put(const ResourceSlice& slice);
  bool erase(const ResourceSlice& slice);
  bool put(const DeviceTaintRule& rule);
  bool erase(const DeviceTaintRule& rule);
  // The nodes whose devices have changed since the last call.
  std::set<std::string> take_changed_nodes() { return std::exchange(changed_nodes_, {}); }

  // The devices that match the class and `selectors`. The result is valid until a slice changes.
  std::shared_ptr<const DeviceSelection> select(const DeviceClass& device_class,
                                                const std::vector<std::string>& selectors) const;

  // Whether the node can use a pool that is incomplete, so that more devices may still appear.
  bool has_incomplete_pool_on(const Node& node) const;
  std::size_t gpu_model_count() const { return gpus_by_model_.size(); }

  // Marks the node's GPUs that are published as claimable, and adds those that only a DRA driver
  // knows.
  void add_gpus_to(Node& node) const;
  // Returns `allocation` with the GPU filled in for each device that is a published GPU.
  Shared<DeviceAllocation> with_gpus(const Shared<DeviceAllocation>& allocation) const;

  // Whether the device's pool is published in full, and no longer has the device.
  bool is_withdrawn(const AllocatedDevice& device) const;

 private:
  struct PoolEntry;

  bool rebuild(const std::string& key);
  bool rebuild_pools_selected_by(const DeviceTaintRule& rule);
  void count(const std::string& key, const DevicePool& pool, int sign);
  std::vector<Gpu> gpus_of(const std::string& node) const;

  std::map<std::string, std::unique_ptr<PoolEntry>> pools_;  // Keyed by DevicePool::key_of().
  std::map<std::string, std::map<std::string, const DevicePool*>> by_node_;
  std::map<std::string, DeviceTaintRule> taint_rules_;  // Keyed by name.
  std::map<std::string, int> gpus_by_model_;
  std::set<std::string> changed_nodes_;
  mutable std::map<std::vector<std::string>, std::shared_ptr<DeviceSelection>> selections_;
};

}  // namespace kerf
