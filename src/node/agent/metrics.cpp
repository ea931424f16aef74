#include "node/agent/metrics.h"

#include <algorithm>

#include "infra/metrics/metrics.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

// Adds gauges to a page, with the labels that identify one GPU.
struct Gauges {
  Metrics* page;
  const Device* gpu;

  void add(const std::string& name, const char* help, std::optional<double> value,
           Metrics::Labels labels = {}) const {
    labels.insert(labels.begin(), {{"gpu", std::to_string(gpu->index)}, {"uuid", gpu->uuid}});
    if (value) page->gauge("kerf_gpu_" + name, help, *value, std::move(labels));
  }
};

void add_shares(const AllocationStore::Entry& entry, const Gauges& gauges) {
  const std::size_t slash = entry.pod.find('/');
  for (const auto& [container, shares] : entry.shares) {
    const auto share = std::ranges::find(shares, gauges.gpu->uuid, &GpuGrant::uuid);
    if (share == shares.end()) continue;
    const Metrics::Labels holder = {{"namespace", entry.pod.substr(0, slash)},
                                    {"pod", entry.pod.substr(slash + 1)},
                                    {"container", container}};
    gauges.add("share_ratio", "The fraction of the GPU's compute that is booked for a container.",
               static_cast<double>(share->milli.count()) / 1000, holder);
    gauges.add("share_memory_bytes", "The GPU memory that is booked for a container.",
               static_cast<double>((kMebibyte * share->mebibytes).count()), holder);
  }
}

bool is_part_of(const Device& gpu, const std::string& uuid) {
  return gpu.uuid == parent_uuid(uuid) ||
         std::ranges::count(gpu.mig_instances, uuid, &MigInstance::uuid) > 0;
}

void add_claim(const AllocatedClaim& claim, const Gauges& gauges) {
  MilliGpu held;
  for (const ClaimedDevice& device : claim.devices) {
    if (is_part_of(*gauges.gpu, device.amount.uuid)) held += device.amount.milli;
  }
  if (held == MilliGpu()) return;
  const std::size_t slash = claim.name.find('/');
  gauges.add("claimed_devices",
             "How much of the GPU, or how many of its MIG instances, a claim holds.",
             static_cast<double>(held.count()) / 1000,
             {{"namespace", claim.name.substr(0, slash)}, {"claim", claim.name.substr(slash + 1)}});
}

}  // namespace

std::string gpu_metrics(const NodeInventory& inventory, const std::vector<Holding>& holdings,
                        const std::map<std::string, AllocationStore::Entry>& allocations,
                        const std::map<std::string, AllocatedClaim>& prepared,
                        const std::function<GpuReadings(const std::string& uuid)>& readings_of) {
  Metrics page;
  for (const Device& gpu : inventory.discovery.gpus) {
    const Gauges gauges{&page, &gpu};
    const GpuReadings readings = readings_of(gpu.uuid);
    gauges.add("info", "Always 1. The labels give the GPU's product and model.", 1,
               {{"product", gpu.product}, {"model", model_name(gpu.product, gpu.memory)}});
    gauges.add("healthy", "1 unless the GPU has a fault.",
               inventory.faults.contains(gpu.uuid) ? 0 : 1);
    if (gpu.memory > Bytes()) {
      gauges.add("memory_bytes", "The GPU's total memory.",
                 static_cast<double>(gpu.memory.count()));
    }
    gauges.add("memory_used_bytes", "The GPU memory that is in use.", readings.memory_used_bytes);
    gauges.add("busy_ratio", "The fraction of the time in which a kernel was running.",
               readings.busy_ratio);
    gauges.add("temperature_celsius", "The GPU's temperature.", readings.celsius);
    gauges.add("power_watts", "The power that the GPU draws.", readings.watts);
    for (const MigInstance& instance : gpu.mig_instances) {
      if (const auto placement = PlacementId::parse(instance.placement)) {
        gauges.add("mig_instance", "Always 1, for each MIG instance that was created on demand.", 1,
                   {{"profile", placement->profile}, {"start", std::to_string(placement->start)}});
      }
    }
    for (const auto& [uid, entry] : allocations) add_shares(entry, gauges);
    for (const auto& [uid, claim] : prepared) add_claim(claim, gauges);

    std::map<Holding, int> holders;
    for (Holding holding : holdings) {
      if (is_part_of(gpu, uuid_of(std::exchange(holding.device_id, "")))) ++holders[holding];
    }
    for (const auto& [holder, count] : holders) {
      gauges.add("held_devices",
                 "How many of the GPU's devices, replicas or MIG instances a container holds.",
                 count,
                 {{"namespace", holder.name_space},
                  {"pod", holder.pod},
                  {"container", holder.container},
                  {"resource", holder.resource}});
    }
  }
  return page.text();
}

}  // namespace kerf
