#include "node/deviceplugin/device_plugin.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/objects/inventory_codec.h"
#include "node/container/container_edits.h"
#include "node/container/shares.h"
#include "node/enforcement/limit_folder.h"
#include "node/ledger/share_validation.h"

namespace kerf {
namespace {

std::chrono::milliseconds as_duration(Millis time) {
  return std::chrono::milliseconds(time.count());
}

}  // namespace

void DeviceDesk::open_books(std::string grants_path, std::string claims_path) {
  const Lock lock(mutex_);
  book_.open(std::move(grants_path));
  prepared_.open(std::move(claims_path));
  claims_.set_pods(node_pods_, book_);
}

void DeviceDesk::set_inventory(std::shared_ptr<const NodeInventory> inventory) {
  const Lock lock(mutex_);
  inventory_ = std::move(inventory);
  update_lists();
}

void DeviceDesk::set_kubelet_holdings(const std::vector<Holding>& books,
                                      std::optional<Millis> asked_at) {
  const Lock lock(mutex_);
  if (claims_.set_kubelet_holdings(books, asked_at)) update_lists();
}

void DeviceDesk::set_node_pods(const NodePods& node_pods) {
  const Lock lock(mutex_);
  node_pods_ = node_pods;
  if (node_pods.is_current) book_.keep_only(node_pods);
  std::erase_if(refused_uids_,
                [&](const std::string& uid) { return node_pods.find_by_uid(uid) == nullptr; });
  claims_.set_pods(node_pods_, book_);
  update_lists();
}

void DeviceDesk::resend() {
  const Lock lock(mutex_);
  ++version_;
  changed_.notify_all();
}

std::shared_ptr<const NodeInventory> DeviceDesk::inventory() {
  const Lock lock(mutex_);
  return inventory_;
}

NodePods DeviceDesk::node_pods() {
  const Lock lock(mutex_);
  return node_pods_;
}

std::map<std::string, AllocationStore::Entry> DeviceDesk::granted() {
  const Lock lock(mutex_);
  return book_.by_uid();
}

std::vector<HeldShare> DeviceDesk::shares() {
  const Lock lock(mutex_);
  return held_shares(book_, prepared_);
}

Result<> DeviceDesk::sync_shares() {
  const Lock lock(mutex_);
  return sync_share_files(*inventory_, held_shares(book_, prepared_));
}

std::uint64_t DeviceDesk::await_change(const std::string& resource, std::uint64_t seen,
                                       Millis patience) {
  const auto version = [&] {
    return resource == names::kShareResource ? inventory_->plan.shareable.size() + 1 : version_;
  };
  Lock lock(mutex_);
  changed_.wait_for(lock, as_duration(patience), [&] { return version() != seen; });
  return version();
}

std::vector<ListedDevice> DeviceDesk::list(const std::string& resource) {
  const Lock lock(mutex_);
  if (resource == names::kShareResource) return share_tokens(inventory_->plan.shareable.size());
  const auto list = lists_.find(resource);
  return list != lists_.end() ? list->second : std::vector<ListedDevice>();
}

bool DeviceDesk::has_preferences(const std::string& resource) const {
  return resource != names::kShareResource;
}

KubeletAdmission DeviceDesk::await_admission(Lock& lock, const std::string& resource,
                                             std::size_t count) {
  const bool is_share = resource == names::kShareResource;
  if (!is_share && (!node_pods_.was_ever_current || !pool_of_resource(resource))) return {};
  const Millis deadline = steady_now() + kPatience;
  const std::string socket = inventory_->config.pod_resources_socket();
  Result<PodListing> listing = failed("not asked yet");
  for (;; changed_.wait_for(lock, std::chrono::milliseconds(20))) {
    // The kubelet limits the rate of these, and the answer holds until this call returns.
    if (!listing) {
      lock.unlock();
      listing = list_pod_resources(socket);
      lock.lock();
    }
    KubeletAdmission admission;
    if (listing) {
      admission =
          identify_admission({&*listing, &node_pods_, &book_, &refused_uids_}, resource, count);
    }
    if (admission.is_certain || steady_now() >= deadline) return admission;
  }
}

DeviceIds DeviceDesk::prefer(const std::string& resource, const DeviceIds& available,
                             const DeviceIds& required, std::size_t size) {
  const std::set<std::string> available_ids(available.begin(), available.end());
  Lock lock(mutex_);
  const KubeletAdmission admission = await_admission(lock, resource, size);
  const std::shared_ptr<const NodeInventory> inventory = inventory_;
  const PluginDevices own = chosen_offers(admission, resource);
  PluginDevices chosen;
  PluginDevices free;
  for (const PluginDevice& offer : offers_of(resource)) {
    if (std::ranges::count(required, offer.id) > 0) {
      chosen.push_back(&offer);
    } else if (available_ids.contains(offer.id) && availability().is_open(offer, resource) &&
               !claims_.is_promised(offer.uuid, admission.pod.get())) {
      free.push_back(&offer);
    }
  }
  lock.unlock();

  // Where the kubelet reuses an init container's ids, those at the front are held already.
  for (std::size_t i = own.size(); i > 0 && chosen.size() < size; --i) {
    if (std::erase(free, own[i - 1]) > 0) chosen.push_back(own[i - 1]);
  }
  if (!own.empty()) {
    const auto model = [&](const PluginDevice* offer) {
      return inventory->discovery.gpus[offer->gpu].product;
    };
    std::erase_if(free,
                  [&](const PluginDevice* offer) { return model(offer) != model(own.front()); });
  }
  // If these are too few, the kubelet makes up the number by itself.
  chosen = std::ranges::any_of(free, &PluginDevice::is_replica)
               ? choose_replicas(free, chosen, size, inventory->config.pack_replicas)
               : choose_by_topology(inventory->discovery.gpus, free, chosen, size);
  DeviceIds ids(chosen.size());
  std::ranges::transform(chosen, ids.begin(), &PluginDevice::id);
  return ids;
}

Result<ContainerEdits> DeviceDesk::allocate(const std::string& resource, const DeviceIds& ids) {
  if (ids.empty()) return ContainerEdits();
  Lock lock(mutex_);
  const KubeletAdmission admission = await_admission(lock, resource, ids.size());
  Result<ContainerEdits> grant = resource == names::kShareResource
                                     ? allocate_shares(lock, admission)
                                     : allocate_whole(admission, resource, ids);
  if (!grant) {
    log::write(log::Level::kWarning, "refused " + resource,
               {{"pod", admission.pod ? admission.pod->name : ""}, {"why", grant.error().message}});
    if (admission.pod) refused_uids_.insert(admission.pod->uid);
  }
  claims_.set_pods(node_pods_, book_);
  update_lists();
  return grant;
}

Result<ContainerEdits> DeviceDesk::allocate_shares(Lock& lock, const KubeletAdmission& admission) {
  const auto taken_whole = [&]() -> const GpuGrant* {
    if (admission.chosen() == nullptr) return nullptr;
    const auto taken = std::ranges::find_if(*admission.chosen(), [this](const GpuGrant& grant) {
      return availability()
          .other_resource_holding(grant.uuid, std::string(names::kShareResource))
          .has_value();
    });
    return taken != admission.chosen()->end() ? &*taken : nullptr;
  };
  // Its holder may have ended a moment ago.
  if (!changed_.wait_for(lock, as_duration(kPatience), [&] { return taken_whole() == nullptr; })) {
    return failed("GPU {} was just taken whole; a new pod will be placed elsewhere",
                  taken_whole()->uuid);
  }
  const std::vector<GpuGrant> shares =
      KERF_TRY(validate_shares(admission, *inventory_, book_, prepared_));
  ContainerEdits grant = KERF_TRY(
      edits_for_shares(*inventory_, shares, admission.pod->uid, admission.container->name));
  book_.record(*admission.pod, *admission.container, shares);
  return grant;
}

Result<ContainerEdits> DeviceDesk::allocate_whole(const KubeletAdmission& admission,
                                                  const std::string& resource,
                                                  const DeviceIds& ids) {
  const std::vector<PluginDevice>& offers = offers_of(resource);
  PluginDevices given;
  for (const std::string& id : ids) {
    const auto offer = std::ranges::find(offers, id, &PluginDevice::id);
    if (offer == offers.end()) return failed("{} has no device {}", resource, in_quotes(id));
    if (const auto rival = availability().other_resource_holding(offer->uuid, resource)) {
      return failed("GPU {} ({}) was just taken as {}; a new pod will be placed elsewhere",
                    offer->index, offer->uuid, *rival);
    }
    given.push_back(&*offer);
  }
  if (inventory_->config.sharing.one_replica_at_most && given.size() > 1 &&
      std::ranges::any_of(given, &PluginDevice::is_replica)) {
    return failed("{} is shared, so a container may ask for 1, not {}", resource, given.size());
  }
  const PluginDevices granted = KERF_TRY(honour_choice(admission, resource, given));
  for (const PluginDevice* offer : given) claims_.add_recent(offer->uuid, resource, steady_now());
  if (admission.pod) book_.record(*admission.pod, *admission.container, {}, ids);
  return edits_for(*inventory_, granted);
}

Result<PluginDevices> DeviceDesk::honour_choice(const KubeletAdmission& admission,
                                                const std::string& resource,
                                                const PluginDevices& given) const {
  PluginDevices own = chosen_offers(admission, resource);
  if (own.empty()) return given;
  const LocalPod& pod = *admission.pod;
  const auto is_the_pods = [&pod](const PluginDevice* offer) {
    return pod.has_chosen(offer->uuid);
  };
  if (std::ranges::is_permutation(given, own)) return given;

  // The kubelet deals an init container's ids to the later containers at random. They are all the
  // pod's, so each container can still have those chosen for it.
  const auto was_its_inits = [&](const PluginDevice* offer) {
    return std::ranges::count(given, offer) > 0 || book_.has_given(pod, offer->uuid);
  };
  if (std::ranges::all_of(given, is_the_pods) && std::ranges::all_of(own, was_its_inits)) {
    return own;
  }

  // Another scheduler's pod was first, or the kubelet wants another NUMA node.
  const auto will_do = [&](const PluginDevice* offer) {
    const Device& gpu = inventory_->discovery.gpus[offer->gpu];
    const auto is_alike = [&](const PluginDevice* other) {
      const Device& wanted = inventory_->discovery.gpus[other->gpu];
      return wanted.product == gpu.product && wanted.memory == gpu.memory;
    };
    return is_the_pods(offer) || (!pod.names_its_gpus && !claims_.is_promised(offer->uuid, &pod) &&
                                  std::ranges::any_of(own, is_alike));
  };
  if (!std::ranges::all_of(given, will_do)) {
    return failed("the GPUs chosen for it are not free; a new pod will be placed elsewhere");
  }
  log::write(log::Level::kWarning, "a pod gets other GPUs of the model chosen",
             {{"pod", pod.name}});
  return given;
}

PluginDevices DeviceDesk::chosen_offers(const KubeletAdmission& admission,
                                        const std::string& resource) const {
  if (admission.chosen() == nullptr) return {};
  const std::vector<PluginDevice>& offers = offers_of(resource);
  PluginDevices chosen;
  for (const GpuGrant& grant : *admission.chosen()) {
    const auto offer = std::ranges::find(offers, grant.uuid, &PluginDevice::id);
    if (offer == offers.end()) return {};
    chosen.push_back(&*offer);
  }
  return chosen;
}

const std::vector<PluginDevice>& DeviceDesk::offers_of(const std::string& resource) const {
  static const std::vector<PluginDevice> none;
  const auto offers = inventory_->plan.resources.find(resource);
  return offers != inventory_->plan.resources.end() ? offers->second : none;
}

DeviceAvailability DeviceDesk::availability() const {
  return {inventory_.get(), &claims_, &prepared_.by_uid(), &node_pods_.cordoned};
}

void DeviceDesk::update_lists() {
  std::map<std::string, std::vector<ListedDevice>> lists = availability().lists();
  if (lists != lists_) ++version_;
  lists_ = std::move(lists);
  changed_.notify_all();
}

}  // namespace kerf
