#include "node/ledger/node_gpu_ledger.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "node/inventory/dra_devices.h"
#include "node/ledger/share_validation.h"

namespace kerf {

void NodeGpuLedger::open(std::string allocations_path, std::string claims_path) {
  const std::scoped_lock lock(mutex_);
  allocations_.open(std::move(allocations_path));
  claims_.open(std::move(claims_path));
  update_holdings_and_lists();
}

void NodeGpuLedger::set_inventory(std::shared_ptr<const NodeInventory> inventory) {
  const std::scoped_lock lock(mutex_);
  inventory_ = std::move(inventory);
  update_lists();
}

void NodeGpuLedger::set_kubelet_holdings(const std::vector<Holding>& holdings,
                                         std::optional<Millis> asked_at) {
  const std::scoped_lock lock(mutex_);
  if (holdings_.set_kubelet_holdings(holdings, asked_at)) update_lists();
}

void NodeGpuLedger::set_node_pods(const NodePods& node_pods) {
  const std::scoped_lock lock(mutex_);
  node_pods_ = node_pods;
  if (node_pods.is_current) allocations_.keep_only(node_pods);
  std::erase_if(refused_uids_,
                [&](const std::string& uid) { return node_pods.find_by_uid(uid) == nullptr; });
  update_holdings_and_lists();
}

void NodeGpuLedger::bump_lists_version() {
  const std::scoped_lock lock(mutex_);
  ++lists_version_;
  changed_.notify_all();
}

std::shared_ptr<const NodeInventory> NodeGpuLedger::inventory() {
  const std::scoped_lock lock(mutex_);
  return inventory_;
}

NodePods NodeGpuLedger::node_pods() {
  const std::scoped_lock lock(mutex_);
  return node_pods_;
}

std::map<std::string, AllocationStore::Entry> NodeGpuLedger::allocations() {
  const std::scoped_lock lock(mutex_);
  return allocations_.by_uid();
}

std::map<std::string, AllocatedClaim> NodeGpuLedger::prepared_claims() {
  const std::scoped_lock lock(mutex_);
  return claims_.by_uid();
}

std::set<std::string> NodeGpuLedger::claims_on_gpus() {
  const std::scoped_lock lock(mutex_);
  const auto is_on_a_gpu = [](const ClaimedDevice& device) {
    return !device.is_admin_access() && !device.amount.uuid.starts_with("MIG-") &&
           !is_placement_id(device.amount.uuid);
  };
  std::set<std::string> found;
  for (const auto& [uid, claim] : claims_.by_uid()) {
    if (std::ranges::any_of(claim.devices, is_on_a_gpu)) found.insert(claim.name);
  }
  return found;
}

NodeGpuLedger::Locked NodeGpuLedger::lock() { return Locked(*this); }

DeviceAvailability NodeGpuLedger::availability() const {
  return {inventory_.get(),     &holdings_, &claims_.by_uid(),
          &node_pods_.cordoned, &mig_,      &set_aside_};
}

// Returns the devices for a container to which the kubelet has `given` some, when Kerf's scheduler
// may have chosen others.
Result<PluginDevices> NodeGpuLedger::reconcile_with_choice(const KubeletAdmission& admission,
                                                           const std::string& resource,
                                                           const PluginDevices& given) const {
  PluginDevices chosen = admission.chosen_among(inventory_->plan.devices_of(resource));
  if (chosen.empty() || std::ranges::is_permutation(given, chosen)) return given;
  const LocalPod& pod = *admission.pod;
  const auto is_chosen_for_pod = [&pod](const PluginDevice* device) {
    return pod.has_chosen(device->uuid);
  };

  // The kubelet passes an init container's ids on to the later containers at random. They all
  // belong to the pod, so each container can still get the GPUs that were chosen for it.
  const auto is_held_by_pod = [&](const PluginDevice* device) {
    return std::ranges::count(given, device) > 0 || allocations_.has_given(pod, device->uuid);
  };
  if (std::ranges::all_of(given, is_chosen_for_pod) &&
      std::ranges::all_of(chosen, is_held_by_pod)) {
    return chosen;
  }

  // Another scheduler's pod took the chosen GPUs first, or the kubelet wants another NUMA node.
  const auto is_acceptable = [&](const PluginDevice* device) {
    const Device& gpu = inventory_->discovery.gpus[device->gpu];
    const auto is_same_model = [&](const PluginDevice* other) {
      const Device& wanted = inventory_->discovery.gpus[other->gpu];
      return wanted.product == gpu.product && wanted.memory == gpu.memory;
    };
    return is_chosen_for_pod(device) ||
           (!pod.selects_gpus_by_uuid && !holdings_.is_promised(device->uuid, &pod) &&
            std::ranges::any_of(chosen, is_same_model));
  };
  if (!std::ranges::all_of(given, is_acceptable)) {
    return failed("the GPUs chosen for it are not free; a new pod will be placed elsewhere");
  }
  log::write(log::Level::kWarning,
             "a pod gets other GPUs than those chosen for it, of the same model",
             {{"pod", pod.name}});
  return given;
}

Result<> NodeGpuLedger::check_room_for_claim(const std::string& uid,
                                             const AllocatedClaim& claim) const {
  for (const DraDevice& device : dra_devices_of(*inventory_)) {
    GpuGrant use = claim.usage_of(device.uuid);
    if (use.milli == MilliGpu()) continue;
    const std::string gpu = fmt::format("GPU {} ({})", device.index, device.uuid);
    if (device.is_placement()) {
      KERF_TRY(check_room_for_instance(uid, device.uuid));
      if ((mig_.promised_on(*device.gpu) &
           slices_of(*device.gpu->mig_profiles, *PlacementId::parse(device.uuid))) != 0) {
        return failed("{} has been chosen for a pod", gpu);
      }
      continue;
    }
    if (availability().is_kept_for_mig(device.uuid)) return failed("{} is in use for MIG", gpu);
    if (const auto resource =
            holdings_.other_resource_holding(device.uuid, std::string(names::kShareResource))) {
      return failed("{} is held by a pod as {}", gpu, *resource);
    }
    // The pod would fail for good without that GPU, whereas the kubelet retries a claim.
    if (holdings_.is_promised(device.uuid)) return failed("{} has been chosen for a pod", gpu);
    const GpuGrant other_claims = claims_.usage_of(device.uuid, uid);
    if (other_claims.milli >= kWholeGpu) return failed("{} is held by another claim", gpu);
    GpuGrant others = allocations_.usage_with_promises(device.uuid, node_pods_);
    add_to(others, other_claims);
    add_to(use, others);
    if (use.milli > kWholeGpu || use.mebibytes > device.mebibytes) {
      return failed("{} has no room: shares hold {} thousandths of it and {} of its {} MiB", gpu,
                    others.milli.count(), others.mebibytes, device.mebibytes);
    }
  }
  return {};
}

void NodeGpuLedger::update_holdings_and_lists() {
  holdings_.set_pods(node_pods_, allocations_);
  mig_.update(node_pods_, allocations_, claims_.by_uid());
  update_lists();
}

void NodeGpuLedger::update_lists() {
  std::map<std::string, std::vector<ListedDevice>> lists = availability().lists();
  if (lists != lists_) ++lists_version_;
  lists_ = std::move(lists);
  changed_.notify_all();
}

std::vector<ListedDevice> NodeGpuLedger::Locked::list(const std::string& resource) const {
  const auto list = ledger_->lists_.find(resource);
  return list != ledger_->lists_.end() ? list->second : std::vector<ListedDevice>();
}

KubeletAdmission NodeGpuLedger::Locked::identify(const PodListing& listing,
                                                 const std::string& resource,
                                                 std::size_t count) const {
  return identify_admission(
      {&listing, &ledger_->node_pods_, &ledger_->allocations_, &ledger_->refused_uids_}, resource,
      count);
}

bool NodeGpuLedger::Locked::is_free_for(const PluginDevice& device, const std::string& resource,
                                        const LocalPod* pod) const {
  return ledger_->availability().is_available(device, resource) &&
         !ledger_->holdings_.is_promised(device.uuid, pod);
}

Result<PluginDevices> NodeGpuLedger::Locked::book_devices(const KubeletAdmission& admission,
                                                          const std::string& resource,
                                                          const DeviceIds& ids) {
  const auto is_kept_for_mig = [this](const std::string& id) {
    return ledger_->availability().is_kept_for_mig(id);
  };
  if (!wait_until(kWaitTimeout, [&] { return std::ranges::none_of(ids, is_kept_for_mig); })) {
    return failed("its GPU was just taken for MIG instances; a new pod will be placed elsewhere");
  }
  const std::vector<PluginDevice>& offered = inventory()->plan.devices_of(resource);
  PluginDevices given;
  for (const std::string& id : ids) {
    if (is_mig_token(id)) {
      return failed(
          "no MIG instance was chosen for it. Leave out nodeName, and set schedulerName: kerf");
    }
    const auto device = std::ranges::find(offered, id, &PluginDevice::id);
    if (device == offered.end()) return failed("{} has no device {}", resource, in_quotes(id));
    if (const auto other = ledger_->availability().other_resource_holding(device->uuid, resource)) {
      return failed("GPU {} ({}) was just taken as {}; a new pod will be placed elsewhere",
                    device->index, device->uuid, *other);
    }
    given.push_back(&*device);
  }
  if (inventory()->config.sharing.one_replica_at_most && given.size() > 1 &&
      std::ranges::any_of(given, &PluginDevice::is_replica)) {
    return failed("{} is shared, so a container may ask for 1, not {}", resource, given.size());
  }
  PluginDevices visible = KERF_TRY(ledger_->reconcile_with_choice(admission, resource, given));
  for (const PluginDevice* device : given) {
    ledger_->holdings_.add_recent(device->uuid, resource, steady_now());
  }
  if (admission.pod) ledger_->allocations_.record(*admission.pod, *admission.container, {}, ids);
  ledger_->update_holdings_and_lists();
  return visible;
}

Result<std::vector<GpuGrant>> NodeGpuLedger::Locked::await_shares(
    const KubeletAdmission& admission) {
  const std::string resource(names::kShareResource);
  const auto find_held_whole = [&]() -> const GpuGrant* {
    if (admission.chosen() == nullptr) return nullptr;
    for (const GpuGrant& grant : *admission.chosen()) {
      const DeviceAvailability availability = ledger_->availability();
      if (availability.other_resource_holding(grant.uuid, resource) ||
          availability.is_kept_for_mig(grant.uuid)) {
        return &grant;
      }
    }
    return nullptr;
  };
  // The pod that holds the GPU may have ended a moment ago.
  const GpuGrant* taken = find_held_whole();
  if (taken != nullptr && !wait_until(ledger_->patience_for(taken->uuid),
                                      [&] { return find_held_whole() == nullptr; })) {
    const std::string& gpu = find_held_whole()->uuid;
    return failed("GPU {} was just taken {}; a new pod will be placed elsewhere", gpu,
                  ledger_->availability().is_kept_for_mig(gpu) ? "for MIG instances" : "whole");
  }
  return validate_shares(admission, *inventory(), ledger_->allocations_, ledger_->claims_);
}

void NodeGpuLedger::Locked::book_shares(const KubeletAdmission& admission,
                                        std::vector<GpuGrant> shares) {
  ledger_->allocations_.record(*admission.pod, *admission.container, std::move(shares));
  ledger_->update_holdings_and_lists();
}

void NodeGpuLedger::Locked::record_refusal(const KubeletAdmission& admission) {
  if (admission.pod) ledger_->refused_uids_.insert(admission.pod->uid);
  ledger_->update_holdings_and_lists();
}

Result<> NodeGpuLedger::Locked::book_claim(const std::string& uid, const AllocatedClaim& claim) {
  // A holder may have ended a moment ago, and the kubelet is slow to retry.
  Millis patience = kWaitTimeout;
  for (const ClaimedDevice& device : claim.devices) {
    patience = std::max(patience, ledger_->patience_for(device.amount.uuid));
  }
  wait_until(patience, [&] { return ledger_->check_room_for_claim(uid, claim).has_value(); });
  KERF_TRY(ledger_->check_room_for_claim(uid, claim));
  KERF_TRY(ledger_->claims_.record(uid, claim));
  ledger_->update_holdings_and_lists();
  return {};
}

Result<> NodeGpuLedger::Locked::release_claim(const std::string& uid) {
  KERF_TRY(ledger_->claims_.erase(uid));
  ledger_->update_holdings_and_lists();
  return {};
}

}  // namespace kerf
