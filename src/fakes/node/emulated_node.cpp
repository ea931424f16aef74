#include "fakes/node/emulated_node.h"

#include <algorithm>
#include <utility>

#include "k8s/fields/names.h"
#include "k8s/objects/mig_profile_codec.h"
#include "node/dra/claim_allocation.h"
#include "node/gpu/device_codec.h"
#include "node/ledger/share_validation.h"

namespace kerf {
namespace {

constexpr const char* kEmulatedDriver = "580.65.06";
constexpr int kEmulatedCuda = 13'000;

// The agent infers a pod's shares from its annotation until it has recorded them. So an empty store
// gives the same answers as a real one, and writes no file.
const AllocationStore& empty_allocation_store() {
  static const AllocationStore allocations;
  return allocations;
}

// The kubelet gives the devices of an ordinary init container to the containers after it.
bool is_reusable(const Holding& holding, const LocalPod& pod) {
  return std::ranges::find(pod.containers, holding.container, &GpuContainer::name)->role ==
         ContainerRole::kInit;
}

}  // namespace

EmulatedNode::EmulatedNode(std::string name, const Json& machine) : name_(std::move(name)) {
  set_machine(machine);
}

void EmulatedNode::set_machine(const Json& machine) {
  NodeInventory inventory;
  inventory.config.model_resources = ModelResources::kBoth;
  inventory.config.mig_strategy = MigStrategy::kMixed;
  inventory.config.emulate = inventory.config.node_name = name_;
  inventory.enforcement = {EnforcementMode::kLibrary, true};
  inventory.discovery.driver_version = kEmulatedDriver;
  inventory.discovery.cuda_version = kEmulatedCuda;
  std::vector<Device>& gpus = inventory.discovery.gpus;
  for (const Json& entry : machine["gpus"].items()) {
    gpus.push_back(decode_device(entry, static_cast<int>(gpus.size())));
    gpus.back().mig_profiles = Shared(decode_mig_profiles(entry["migProfiles"]));
    if (!gpus.back().mig_profiles->empty()) inventory.config.mig_strategy = MigStrategy::kDynamic;
    if (!entry["healthy"].boolean(true)) inventory.faults[gpus.back().uuid] = "emulated fault";
  }
  if (inventory.discovery.vendor() == GpuVendor::kAmd) inventory.enforcement = {};
  inventory.plan = plan_resources(gpus, inventory.config);
  if (!inventory_ || *inventory_ != inventory) {
    inventory_ = std::make_shared<const NodeInventory>(std::move(inventory));
  }
}

void EmulatedNode::put_pod(std::shared_ptr<const LocalPod> pod) {
  if (pod->finished) {
    remove_pod(pod->uid);
    return;
  }
  const std::string name = pod->name;
  node_pods_.pods[name] = std::move(pod);
  update_holdings();
}

void EmulatedNode::remove_pod(const std::string& uid) {
  std::erase_if(node_pods_.pods, [&uid](const auto& entry) { return entry.second->uid == uid; });
  devices_by_pod_.erase(uid);
  update_holdings();
  std::erase_if(prepared_, [this](const auto& claim) {
    return std::ranges::none_of(node_pods_.pods, [&claim](const auto& pod) {
      return std::ranges::count(pod.second->claims, claim.first) > 0;
    });
  });
}

void EmulatedNode::update_holdings() {
  holdings_.set_pods(node_pods_, empty_allocation_store());
  mig_.update(node_pods_, empty_allocation_store(), {});
}

Result<> EmulatedNode::admit(const LocalPod& pod) {
  std::vector<Holding> own;
  for (const GpuContainer& container : pod.containers) {
    if (!container.request.dialect.empty()) continue;  // The kubelet asks no plugin for these.
    if (const KubeletAdmission admission{node_pods_.pods.at(pod.name), &container};
        admission.has_placement()) {
      KERF_TRY(admit_instances(admission));
      continue;
    }
    KERF_TRY(container.request.resource == names::kShareResource
                 ? admit_shares(pod, container)
                 : admit_whole(pod, container, own));
  }
  holdings_as_read_.insert(holdings_as_read_.end(), own.begin(), own.end());
  holdings_.set_kubelet_holdings(holdings_as_read_, std::nullopt);
  devices_by_pod_[pod.uid] = std::move(own);
  return {};
}

Result<> EmulatedNode::admit_instances(const KubeletAdmission& admission) {
  read_kubelet_holdings();
  for (const GpuGrant& grant : *admission.chosen()) {
    const std::optional<PlacementId> placement = PlacementId::parse(grant.uuid);
    if (!placement) continue;
    KERF_TRY(validate_placement(admission.container->request, *placement, *inventory_));
    const Device& gpu = *inventory_->discovery.find(placement->gpu);
    if (inventory_->faults.contains(gpu.uuid) ||
        availability().other_resource_holding(gpu.uuid, "") ||
        (mig_.taken_from(admission.pod->uid, gpu) & slices_of(*gpu.mig_profiles, *placement)) !=
            0) {
      return failed("{} is not free", grant.uuid);
    }
  }
  return {};
}

Result<> EmulatedNode::admit_shares(const LocalPod& pod, const GpuContainer& container) {
  const KubeletAdmission admission{node_pods_.pods.at(pod.name), &container};
  const std::vector<GpuGrant> shares = KERF_TRY(
      validate_shares(admission, *inventory_, empty_allocation_store(), PreparedClaimStore()));
  for (const GpuGrant& share : shares) {
    const auto other_resource = [&] {
      return availability().other_resource_holding(share.uuid, container.request.resource);
    };
    // A real agent keeps the kubelet waiting for long enough to read the kubelet's records again.
    if (other_resource()) read_kubelet_holdings();
    if (const auto name = other_resource()) {
      return failed("GPU {} is held as {}", share.uuid, *name);
    }
    if (mig_.has_any_on(share.uuid)) return failed("GPU {} has MIG instances", share.uuid);
    GpuGrant use = empty_allocation_store().usage_with_promises(share.uuid, node_pods_);
    for (const auto& [name, claim] : prepared_) add_to(use, claim.usage_of(share.uuid));
    if (use.milli > kWholeGpu) return failed("GPU {} has no room for this share", share.uuid);
  }
  return {};
}

Result<> EmulatedNode::admit_whole(const LocalPod& pod, const GpuContainer& container,
                                   std::vector<Holding>& own) const {
  const std::string& resource = container.request.resource;
  std::set<std::string> taken;
  for (const auto& [uid, holdings] : devices_by_pod_) {
    for (const Holding& holding : holdings) taken.insert(holding.device_id);
  }
  for (const Holding& holding : own) {
    if (!is_reusable(holding, pod)) taken.insert(holding.device_id);
  }
  auto lists = availability().lists();
  std::vector<std::string> free;
  for (const ListedDevice& device : lists[resource]) {
    if (device.healthy && !taken.contains(device.id)) free.push_back(device.id);
  }
  if (std::ssize(free) < container.request.units()) {
    return failed("it asks for {} of {}, but {} are available", container.request.units(), resource,
                  free.size());
  }
  // The agent prefers what Kerf chose for this pod, and avoids what Kerf chose for another.
  std::ranges::stable_sort(free, {}, [&](const std::string& id) {
    return std::pair(!pod.has_chosen(id), holdings_.is_promised(id, &pod));
  });
  free.resize(static_cast<std::size_t>(container.request.units()));
  for (std::string& id : free) {
    own.push_back({.resource = resource,
                   .device_id = std::move(id),
                   .container = container.name,
                   .pod_uid = pod.uid});
  }
  return {};
}

Result<> EmulatedNode::prepare(const Json& claim) {
  AllocatedClaim allocated = KERF_TRY(decode_allocation(claim, *inventory_));
  const std::string name = allocated.name;
  prepared_[name] = std::move(allocated);
  return {};
}

void EmulatedNode::read_kubelet_holdings() {
  holdings_as_read_.clear();
  for (const auto& [uid, holdings] : devices_by_pod_) {
    holdings_as_read_.insert(holdings_as_read_.end(), holdings.begin(), holdings.end());
  }
  holdings_.set_kubelet_holdings(holdings_as_read_, std::nullopt);
  holders_ = holder_finder_.find(holdings_as_read_, node_pods_);
}

PoolState EmulatedNode::pool_state(std::string node_uid) const {
  return {inventory_, std::move(node_uid), node_pods_.cordoned, holdings_.held_or_promised()};
}

DeviceAvailability EmulatedNode::availability() const {
  return {inventory_.get(), &holdings_, &prepared_, &node_pods_.cordoned, &mig_, &set_aside_};
}

EmulatedNode::Counts EmulatedNode::allocatable() const {
  Counts counts = capacity();
  for (const auto& [resource, devices] : availability().lists()) {
    counts[resource] = std::ranges::count_if(devices, &ListedDevice::healthy);
  }
  return counts;
}

}  // namespace kerf
