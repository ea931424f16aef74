#include "k8s/objects/replica_counts.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "k8s/fields/container_gpus.h"
#include "k8s/fields/quantity.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

// Returns the devices that are offered under no name and could belong to this pool.
std::vector<InventoryDevice*> unnamed_devices_of(const GpuPool& pool,
                                                 std::span<InventoryDevice> devices) {
  std::vector<InventoryDevice*> all;
  std::vector<InventoryDevice*> of_its_kind;
  for (InventoryDevice& device : devices) {
    if (device.is_offered) continue;
    all.push_back(&device);
    const Gpu& gpu = device.gpu;
    const GpuPool own = gpu.mig_profile.empty()
                            ? GpuPool::model(model_name(gpu.product, gpu.total_memory()))
                            : GpuPool::mig_profile(gpu.mig_profile);
    if (own == pool) of_its_kind.push_back(&device);
  }
  // The agent's configuration may have given the devices any resource name.
  return of_its_kind.empty() ? all : of_its_kind;
}

}  // namespace

void infer_replicas(const Json& status, std::span<InventoryDevice> devices) {
  // An agent that creates MIG instances on demand also names its replicas.
  const auto has_profiles = [](const InventoryDevice& one) {
    return !one.gpu.mig_profiles->empty();
  };
  if (std::ranges::all_of(devices, &InventoryDevice::is_offered) ||
      std::ranges::any_of(devices, has_profiles)) {
    return;
  }
  // The capacity includes unhealthy replicas, so it does not change with their health.
  const Json advertised = status[status["capacity"].exists() ? "capacity" : "allocatable"];
  for (const auto& [name, amount] : advertised.fields()) {
    const std::string resource(name);
    const auto pool = pool_of_resource(resource);
    if (!pool || pool->is_shares()) continue;
    std::int64_t surplus = read_amount(amount);
    for (const InventoryDevice& device : devices) {
      const auto replicas = device.replicas.find(resource);
      if (replicas != device.replicas.end()) surplus -= replicas->second;
      if (is_listed_in(device.gpu, *pool)) --surplus;
    }
    const std::vector<InventoryDevice*> sliced = unnamed_devices_of(*pool, devices);
    const std::int64_t each = surplus / std::ssize(sliced);
    if (each < 2) continue;
    for (InventoryDevice* device : sliced) device->replicas[resource] = each;
  }
}

}  // namespace kerf
