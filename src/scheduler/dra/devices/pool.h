#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/resource_slice.h"

namespace kerf {

// The devices of one pool of one DRA driver, from the latest generation of the pool's
// ResourceSlices.
class DevicePool {
 public:
  struct Device {
    const DevicePool* pool = nullptr;
    const PublishedDevice* published = nullptr;
    std::string id;
    // Pairs of a position in counters() and an amount.
    std::vector<std::pair<std::size_t, std::int64_t>> consumes;
  };

  using Slices = std::map<std::string, ResourceSlice>;  // Keyed by name.

  // REQUIRES: `slices` is not empty.
  explicit DevicePool(const Slices& slices);
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;
  ~DevicePool() = default;

  // Returns "driver/pool".
  static std::string key_of(const std::string& driver, const std::string& pool) {
    return driver + '/' + pool;
  }

  const std::string& driver() const { return slices_.front().driver; }
  const std::string& name() const { return slices_.front().pool; }
  // The pool's devices. Empty if two of them have the same name.
  const std::vector<Device>& devices() const { return devices_; }
  const std::vector<std::int64_t>& counters() const { return counters_; }
  // Returns null if the pool has no such device.
  const Device* find(const std::string& name) const;

  // Whether all slices of the pool are present, and no two devices have the same name.
  bool is_complete() const { return is_complete_; }
  bool is_seen_from(const Node& node) const;
  // The nodes that the pool's devices are tied to. "" stands for devices that are tied to no node.
  std::set<std::string> nodes() const;

  // Whether `slices` would make the same pool, apart from its generation.
  bool is_made_of(const Slices& slices) const;

 private:
  static std::vector<ResourceSlice> latest_of(const Slices& slices);
  void number_counters();

  std::vector<ResourceSlice> slices_;
  std::vector<Device> devices_;
  std::vector<std::int64_t> counters_;
  bool is_complete_ = false;
};

}  // namespace kerf
