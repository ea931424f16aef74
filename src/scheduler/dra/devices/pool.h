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

// The devices of one pool of one driver, as the latest generation of its slices has them.
class DevicePool {
 public:
  struct Device {
    const DevicePool* pool = nullptr;
    const PublishedDevice* published = nullptr;
    std::string id;
    std::vector<std::pair<std::size_t, std::int64_t>> consumes;  // By position in counters().
  };

  using Slices = std::map<std::string, ResourceSlice>;  // By name.

  // REQUIRES: `slices` is not empty.
  explicit DevicePool(const Slices& slices);
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;
  ~DevicePool() = default;

  // "driver/pool".
  static std::string key_of(const std::string& driver, const std::string& pool) {
    return driver + '/' + pool;
  }

  const std::string& driver() const { return slices_.front().driver; }
  const std::string& name() const { return slices_.front().pool; }
  // Empty if two of them have one name.
  const std::vector<Device>& devices() const { return devices_; }
  const std::vector<std::int64_t>& counters() const { return counters_; }
  // Null if there is none.
  const Device* find(const std::string& name) const;

  // Whether all its slices are there, and make sense together.
  bool is_complete() const { return is_complete_; }
  bool is_seen_from(const Node& node) const;
  // Those that its devices are tied to. "" stands for devices that are tied to none.
  std::set<std::string> nodes() const;

  // Whether `slices` would make the same pool but for its generation.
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
