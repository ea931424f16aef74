#include "scheduler/dra/devices/pool.h"

#include <algorithm>
#include <string_view>

#include "model/resource_claim.h"

namespace kerf {

DevicePool::DevicePool(const Slices& slices) : slices_(latest_of(slices)) {
  std::set<std::string_view> names;
  for (const ResourceSlice& slice : slices_) {
    for (const PublishedDevice& device : *slice.devices) {
      names.insert(device.name);
      devices_.push_back({this, &device, device_id(slice.driver, slice.pool, device.name)});
    }
  }
  if (names.size() < devices_.size()) {
    devices_.clear();
    return;
  }
  is_complete_ = std::ssize(slices_) == slices_.front().slices_in_pool;
  number_counters();
}

std::vector<ResourceSlice> DevicePool::latest_of(const Slices& slices) {
  std::int64_t generation = 0;
  for (const auto& [name, slice] : slices) generation = std::max(generation, slice.generation);
  std::vector<ResourceSlice> latest;
  for (const auto& [name, slice] : slices) {
    if (slice.generation != generation) continue;
    latest.push_back(slice);
    latest.back().generation = 0;
  }
  return latest;
}

// In Kubernetes 1.34 a counter set is in the same slice as its devices. Later versions allow any
// slice of the pool.
void DevicePool::number_counters() {
  using Name = std::pair<std::string_view, std::string_view>;
  std::map<Name, std::map<const ResourceSlice*, std::size_t>> positions;
  for (const ResourceSlice& slice : slices_) {
    for (const auto& [set, counters] : slice.counters) {
      for (const auto& [name, amount] : counters) {
        positions[{set, name}][&slice] = counters_.size();
        counters_.push_back(amount);
      }
    }
  }
  const std::size_t unknown = counters_.size();
  // An unknown counter has the amount 0, since its slice may be yet to come.
  counters_.push_back(0);
  auto device = devices_.begin();
  for (const ResourceSlice& slice : slices_) {
    for (const PublishedDevice& published : *slice.devices) {
      for (const auto& [set, counters] : published.consumes) {
        for (const auto& [name, amount] : counters) {
          const auto& known = positions[{set, name}];
          const auto found = known.contains(&slice) ? known.find(&slice) : known.begin();
          device->consumes.emplace_back(found != known.end() ? found->second : unknown, amount);
        }
      }
      ++device;
    }
  }
}

const DevicePool::Device* DevicePool::find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      devices_, [&name](const Device& device) { return device.published->name == name; });
  return found != devices_.end() ? &*found : nullptr;
}

bool DevicePool::is_seen_from(const Node& node) const {
  return std::ranges::any_of(slices_, [&node](const ResourceSlice& slice) {
    const auto reaches = [&node](const PublishedDevice& one) {
      return one.available_on.includes(node);
    };
    return slice.devices->empty() ? slice.available_on.includes(node)
                                  : std::ranges::any_of(*slice.devices, reaches);
  });
}

std::set<std::string> DevicePool::nodes() const {
  std::set<std::string> nodes;
  for (const ResourceSlice& slice : slices_) {
    if (slice.devices->empty()) nodes.insert(slice.available_on.node);
    for (const PublishedDevice& device : *slice.devices) nodes.insert(device.available_on.node);
  }
  return nodes;
}

bool DevicePool::is_made_of(const Slices& slices) const { return latest_of(slices) == slices_; }

}  // namespace kerf
