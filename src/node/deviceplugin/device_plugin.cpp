#include "node/deviceplugin/device_plugin.h"

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "base/containers.h"
#include "base/log.h"
#include "k8s/fields/names.h"
#include "k8s/objects/inventory_codec.h"
#include "node/container/container_edits.h"
#include "node/container/shares.h"
#include "node/deviceplugin/preferred_allocation.h"

namespace kerf {
namespace {

// The share resource has a thousand ids for each GPU. They are tokens that stand for no particular
// GPU, so all stay healthy, and those that a pod holds stay valid whatever happens to the GPUs.
std::vector<ListedDevice> share_tokens(const ResourcePlan& plan) {
  std::vector<ListedDevice> tokens(static_cast<std::size_t>(plan.share_tokens()));
  for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i].id = std::to_string(i);
  return tokens;
}

// Finds the container that the kubelet's call is for. The kubelet may hear of a pod before the
// agent does, so this waits up to kWaitTimeout for the answer to become certain.
KubeletAdmission await_admission(NodeGpuLedger::Locked& ledger, const std::string& resource,
                                 std::size_t count) {
  const bool is_share = resource == names::kShareResource;
  if (!is_share && (!ledger.node_pods().was_ever_current || !pool_of_resource(resource))) return {};
  const Millis deadline = steady_now() + NodeGpuLedger::kWaitTimeout;
  const std::string socket = ledger.inventory()->config.pod_resources_socket();
  Result<PodListing> listing = failed("not asked yet");
  for (;; ledger.wait_for_change(Millis(20))) {
    // The kubelet rate-limits these requests, and one answer stays valid until its call returns.
    if (!listing) listing = ledger.while_unlocked([&socket] { return list_pod_resources(socket); });
    KubeletAdmission admission;
    if (listing) admission = ledger.identify(*listing, resource, count);
    if (admission.is_certain || steady_now() >= deadline) return admission;
  }
}

Result<ContainerEdits> allocate_shares(NodeGpuLedger::Locked& ledger,
                                       const KubeletAdmission& admission) {
  std::vector<GpuGrant> shares = KERF_TRY(ledger.await_shares(admission));
  ContainerEdits edits = KERF_TRY(
      edits_for_shares(*ledger.inventory(), shares, admission.pod->uid, admission.container->name));
  ledger.book_shares(admission, std::move(shares));
  return edits;
}

Result<ContainerEdits> allocate_devices(NodeGpuLedger::Locked& ledger,
                                        const KubeletAdmission& admission,
                                        const std::string& resource, const DeviceIds& ids) {
  const PluginDevices devices = KERF_TRY(ledger.book_devices(admission, resource, ids));
  return edits_for(*ledger.inventory(), devices);
}

// Beside its placements, a container may have been chosen instances of a static layout. The kubelet
// has to have picked those itself.
Result<ContainerEdits> allocate_instances(NodeGpuLedger::Locked& ledger,
                                          const KubeletAdmission& admission, const DeviceIds& ids) {
  KERF_TRY(ledger.book_placements(admission));
  for (const GpuGrant& grant : *admission.chosen()) KERF_TRY(ledger.await_instance(grant.uuid));
  std::vector<PluginDevice> instances;
  for (const GpuGrant& grant : *admission.chosen()) {
    const MigInstance* created = ledger.inventory()->discovery.find_instance_at(grant.uuid);
    if (created == nullptr && !contains(ids, grant.uuid)) {
      return failed("the GPUs chosen for it are not free; a new pod will be placed elsewhere");
    }
    // An instance's index may change as its neighbours come and go, so only its UUID names it.
    const std::string& uuid = created != nullptr ? created->uuid : grant.uuid;
    instances.push_back({uuid, uuid, uuid});
  }
  PluginDevices devices(instances.size());
  std::ranges::transform(instances, devices.begin(), [](const PluginDevice& one) { return &one; });
  return edits_for(*ledger.inventory(), devices);
}

Result<ContainerEdits> allocate_for(NodeGpuLedger::Locked& ledger,
                                    const KubeletAdmission& admission, const std::string& resource,
                                    const DeviceIds& ids) {
  if (admission.has_placement()) return allocate_instances(ledger, admission, ids);
  if (resource == names::kShareResource) return allocate_shares(ledger, admission);
  return allocate_devices(ledger, admission, resource, ids);
}

// Prefers the chosen instances of a static layout, and tokens for the rest.
DeviceIds prefer_tokens(const std::vector<GpuGrant>& chosen, DeviceIds available,
                        DeviceIds required, std::size_t size) {
  std::erase_if(available, [&](const std::string& id) {
    return contains(required, id) || (!is_mig_token(id) && !contains(chosen, id, &GpuGrant::uuid));
  });
  std::ranges::stable_sort(available, {}, is_mig_token);
  append(required, available);
  required.resize(std::min(required.size(), size));
  return required;
}

}  // namespace

Result<ContainerEdits> DevicePlugin::allocate(const std::string& resource,
                                              const DeviceIds& ids) const {
  if (ids.empty()) return ContainerEdits();
  NodeGpuLedger::Locked ledger = ledger_->lock();
  const KubeletAdmission admission = await_admission(ledger, resource, ids.size());
  Result<ContainerEdits> edits = allocate_for(ledger, admission, resource, ids);
  if (!edits) {
    log::write(log::Level::kWarning, "refused " + resource,
               {{"pod", admission.pod ? admission.pod->name : ""}, {"why", edits.error().message}});
    ledger.record_refusal(admission);
  }
  return edits;
}

bool DevicePlugin::has_preferences(const std::string& resource) {
  return resource != names::kShareResource;
}

DeviceIds DevicePlugin::prefer(const std::string& resource, const DeviceIds& available,
                               const DeviceIds& required, std::size_t size) const {
  const std::set<std::string> available_ids(available.begin(), available.end());
  std::shared_ptr<const NodeInventory> inventory;  // Owns the devices in the three lists below.
  PluginDevices chosen;                            // The choice of Kerf's scheduler.
  PluginDevices preferred;
  PluginDevices free;
  {
    NodeGpuLedger::Locked ledger = ledger_->lock();
    const KubeletAdmission admission = await_admission(ledger, resource, size);
    if (admission.has_placement()) {
      return prefer_tokens(*admission.chosen(), available, required, size);
    }
    inventory = ledger.inventory();
    chosen = admission.chosen_among(inventory->plan.devices_of(resource));
    for (const PluginDevice& device : inventory->plan.devices_of(resource)) {
      if (std::ranges::count(required, device.id) > 0) {
        preferred.push_back(&device);
      } else if (available_ids.contains(device.id) &&
                 ledger.is_free_for(device, resource, admission.pod.get())) {
        free.push_back(&device);
      }
    }
  }

  // This runs backwards because, where the kubelet reuses an init container's ids, the first of the
  // chosen GPUs are already held.
  for (std::size_t i = chosen.size(); i > 0 && preferred.size() < size; --i) {
    if (std::erase(free, chosen[i - 1]) > 0) preferred.push_back(chosen[i - 1]);
  }
  if (!chosen.empty()) {
    const auto model = [&](const PluginDevice* device) {
      return inventory->discovery.gpus[device->gpu].product;
    };
    std::erase_if(
        free, [&](const PluginDevice* device) { return model(device) != model(chosen.front()); });
  }
  preferred = std::ranges::any_of(free, &PluginDevice::is_replica)
                  ? choose_replicas(free, preferred, size, inventory->config.pack_replicas)
                  : choose_by_topology(inventory->discovery.gpus, free, preferred, size);
  DeviceIds ids(preferred.size());
  std::ranges::transform(preferred, ids.begin(), &PluginDevice::id);
  return ids;
}

std::uint64_t DevicePlugin::await_change(const std::string& resource, std::uint64_t seen,
                                         Millis timeout) const {
  NodeGpuLedger::Locked ledger = ledger_->lock();
  const auto version = [&] {
    // The long list of share tokens changes only with the number of GPUs.
    return resource == names::kShareResource
               ? static_cast<std::uint64_t>(ledger.inventory()->plan.share_tokens()) + 1
               : ledger.lists_version();
  };
  ledger.wait_until(timeout, [&] { return version() != seen; });
  return version();
}

std::vector<ListedDevice> DevicePlugin::list(const std::string& resource) const {
  const NodeGpuLedger::Locked ledger = ledger_->lock();
  return resource == names::kShareResource ? share_tokens(ledger.inventory()->plan)
                                           : ledger.list(resource);
}

}  // namespace kerf
