#include "scheduler/dra/devices/device_index.h"

#include <algorithm>
#include <optional>

#include "base/containers.h"
#include "model/gpu_name.h"
#include "model/limits.h"
#include "scheduler/dra/devices/selection.h"

namespace kerf {
namespace {

std::vector<GpuPool> only_by_claim() { return {GpuPool::claims()}; }

// Resizes the closeness matrix, keeping the links between the first `before` GPUs.
void resize_closeness(Node& node, std::size_t before) {
  const std::size_t now = node.gpus.size();
  if (node.closeness.empty() || now == before) return;
  std::vector<std::int32_t> cells(now * now);
  for (std::size_t a = 0; a < std::min(now, before); ++a) {
    for (std::size_t b = 0; b < std::min(now, before); ++b) {
      cells[(a * now) + b] = node.closeness[(a * before) + b];
    }
  }
  node.closeness = std::move(cells);
}

bool selects_pool_of(const DeviceTaintRule& rule, const ResourceSlice& slice) {
  return rule.taint && (rule.driver.empty() || rule.driver == slice.driver) &&
         (rule.pool.empty() || rule.pool == slice.pool);
}

void apply_taint_rule(const DeviceTaintRule& rule, ResourceSlice& slice) {
  if (!selects_pool_of(rule, slice)) return;
  std::vector<PublishedDevice> devices = *slice.devices;
  for (PublishedDevice& device : devices) {
    if (rule.device.empty() || rule.device == device.name) device.taints.push_back(*rule.taint);
  }
  slice.devices = Shared(std::move(devices));
}

}  // namespace

struct DeviceIndex::PoolEntry {
  DevicePool::Slices slices;  // As published, without the taints of DeviceTaintRules.
  std::optional<DevicePool> pool;
};

DeviceIndex::DeviceIndex() = default;
DeviceIndex::~DeviceIndex() = default;

bool DeviceIndex::put(const ResourceSlice& slice) {
  const std::string key = DevicePool::key_of(slice.driver, slice.pool);
  std::unique_ptr<PoolEntry>& entry = pools_[key];
  if (!entry) entry = std::make_unique<PoolEntry>();
  entry->slices.insert_or_assign(slice.name, slice);
  return rebuild(key);
}

bool DeviceIndex::erase(const ResourceSlice& slice) {
  const std::string key = DevicePool::key_of(slice.driver, slice.pool);
  pools_.at(key)->slices.erase(slice.name);
  return rebuild(key);
}

bool DeviceIndex::put(const DeviceTaintRule& rule) {
  const DeviceTaintRule old = std::exchange(taint_rules_[rule.name], rule);
  const bool has_changed = rebuild_pools_selected_by(old);
  return rebuild_pools_selected_by(rule) || has_changed;
}

bool DeviceIndex::erase(const DeviceTaintRule& rule) {
  const auto old = taint_rules_.extract(rule.name);
  return !old.empty() && rebuild_pools_selected_by(old.mapped());
}

bool DeviceIndex::rebuild_pools_selected_by(const DeviceTaintRule& rule) {
  bool has_changed = false;
  for (const auto& [key, entry] : pools_) {
    if (selects_pool_of(rule, entry->slices.begin()->second)) has_changed |= rebuild(key);
  }
  return has_changed;
}

bool DeviceIndex::rebuild(const std::string& key) {
  PoolEntry& entry = *pools_.at(key);
  DevicePool::Slices tainted = entry.slices;
  for (auto& [name, slice] : tainted) {
    for (const auto& [rule_name, rule] : taint_rules_) apply_taint_rule(rule, slice);
  }
  if (entry.pool && entry.pool->is_made_of(tainted)) return false;
  if (entry.pool) count(key, *entry.pool, -1);
  if (entry.slices.empty()) {
    pools_.erase(key);
  } else {
    count(key, entry.pool.emplace(tainted), 1);
  }
  return true;
}

void DeviceIndex::count(const std::string& key, const DevicePool& pool, int sign) {
  for (const auto& [selectors, selection] : selections_) selection->count(pool, sign);
  for (const std::string& node : pool.nodes()) {
    changed_nodes_.insert(node);
    if (sign > 0) {
      by_node_[node][key] = &pool;
    } else {
      erase_from_group(by_node_, node, key);
    }
  }
  for (const DevicePool::Device& device : pool.devices()) {
    const std::optional<Gpu>& gpu = device.published->gpu;
    if (!gpu) continue;
    const auto model = gpus_by_model_.try_emplace(model_name(gpu->product, gpu->memory)).first;
    model->second += sign;
    if (model->second == 0) gpus_by_model_.erase(model);
  }
}

std::shared_ptr<const DeviceSelection> DeviceIndex::select(
    const DeviceClass& device_class, const std::vector<std::string>& selectors) const {
  std::vector<std::string> key = device_class.selectors;
  append(key, selectors);
  key.push_back(device_class.name);
  key.push_back(std::to_string(selectors.size()));
  if (const auto* known = find_or_null(selections_, key)) return *known;

  if (selections_.size() >= kMostSelections) selections_.clear();
  const auto selection = std::make_shared<DeviceSelection>(device_class, selectors);
  for (const auto& [name, entry] : pools_) selection->count(*entry->pool, 1);
  return selections_[std::move(key)] = selection;
}

bool DeviceIndex::has_incomplete_pool_on(const Node& node) const {
  for (const std::string& name : {node.name, std::string()}) {
    const auto* pools = find_or_null(by_node_, name);
    if (pools == nullptr) continue;
    for (const auto& [key, pool] : *pools) {
      if (!pool->is_complete() && pool->is_seen_from(node)) return true;
    }
  }
  return false;
}

std::vector<Gpu> DeviceIndex::gpus_of(const std::string& node) const {
  std::vector<Gpu> gpus;
  const auto* pools = find_or_null(by_node_, node);
  if (pools == nullptr) return gpus;
  for (const auto& [key, pool] : *pools) {
    for (const DevicePool::Device& device : pool->devices()) {
      const PublishedDevice& published = *device.published;
      if (published.gpu && published.available_on.node == node) gpus.push_back(*published.gpu);
    }
  }
  return gpus;
}

void DeviceIndex::add_gpus_to(Node& node) const {
  const std::vector<Gpu> published = gpus_of(node.name);
  const std::size_t before = node.gpus.size();
  for (Gpu& gpu : node.gpus) {
    gpu.claimable =
        contains(published, gpu.uuid, [](const Gpu& one) { return parent_uuid(one.uuid); });
  }
  std::erase_if(node.gpus,
                [](const Gpu& gpu) { return !gpu.claimable && gpu.pools == only_by_claim(); });
  for (Gpu gpu : published) {
    if (find_gpu(node, gpu.uuid) || is_placement_id(gpu.uuid) ||
        node.gpus.size() >= kMaxDevicesPerNode) {
      continue;
    }
    gpu.index = node.gpus.empty() ? 0 : node.gpus.back().index + 1;
    gpu.pools = only_by_claim();
    gpu.claimable = true;
    node.gpus.push_back(std::move(gpu));
  }
  resize_closeness(node, before);
}

bool DeviceIndex::is_withdrawn(const AllocatedDevice& device) const {
  const auto entry = pools_.find(DevicePool::key_of(device.driver, device.pool));
  return entry != pools_.end() && entry->second->pool->is_complete() &&
         entry->second->pool->find(device.device) == nullptr;
}

Shared<DeviceAllocation> DeviceIndex::with_gpus(const Shared<DeviceAllocation>& allocation) const {
  DeviceAllocation linked = *allocation;
  for (AllocatedDevice& device : linked.devices) {
    const auto entry = pools_.find(DevicePool::key_of(device.driver, device.pool));
    const DevicePool::Device* found =
        entry != pools_.end() ? entry->second->pool->find(device.device) : nullptr;
    const Gpu* gpu = found != nullptr && found->published->gpu ? &*found->published->gpu : nullptr;
    linked.has_remote_devices |= found != nullptr && found->published->available_on.node.empty();
    if (gpu != nullptr) device.gpu = gpu->uuid;
    if (device.gpu.empty()) continue;
    device.part = gpu_part_of(device.share, gpu != nullptr ? gpu->memory : Bytes());
  }
  return linked == *allocation ? allocation : Shared(std::move(linked));
}

}  // namespace kerf
