#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "node/inventory/node_inventory.h"
#include "node/ledger/device_availability.h"
#include "node/ledger/gpu_holdings.h"
#include "node/ledger/held_shares.h"
#include "node/ledger/kubelet_admission.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// The node's account of who holds each GPU. DevicePlugin and DraPlugin both book their devices
// here, so neither can give out what the other has.
//
//   main loop --- inventory, kubelet's records ---+                 +--- DevicePlugin
//                                                 +- NodeGpuLedger -+
//   NodeWatch --- the node's pods ----------------+                 +--- DraPlugin
//
// One GPU may be offered under several resource names, and to ResourceClaims as well. The kubelet
// keeps its records by resource name and does not know that two names are one GPU. So the ledger
// lists a GPU that is held under one name as unhealthy under the others, which also takes it out of
// the node's allocatable. If the kubelet asks for the GPU before it has that list, it is refused.
//
// One GPU holds either shares (parts of a GPU) or MIG instances, whether of pods or of claims. The
// ledger only books an instance's placement. The main loop then creates the instance, which shows
// in the next inventory.
//
// The ledger is thread-safe. Each method takes the lock for itself and returns copies. A caller
// that needs several steps to be atomic uses lock().
class NodeGpuLedger {
 public:
  class Locked;

  // The longest that a call from the kubelet waits for an update from the API server, or for a GPU
  // to become free.
  static constexpr Millis kWaitTimeout{3000};
  // The same for a change of a GPU's MIG mode or instances.
  static constexpr Millis kMigTimeout{20'000};

  // Loads what an earlier agent recorded in these files. Every later change is written to them.
  void open(std::string allocations_path, std::string claims_path);

  void set_inventory(std::shared_ptr<const NodeInventory> inventory);
  // See GpuHoldings::set_kubelet_holdings().
  void set_kubelet_holdings(const std::vector<Holding>& holdings, std::optional<Millis> asked_at);
  // Also releases the allocations of pods that have finished or gone.
  void set_node_pods(const NodePods& node_pods);

  // Advances Locked::lists_version() although no list has changed, so that the lists are sent
  // again.
  void bump_lists_version();

  std::shared_ptr<const NodeInventory> inventory();
  NodePods node_pods();
  // What the device plugin has given to containers, by pod UID.
  std::map<std::string, AllocationStore::Entry> allocations();
  // The prepared ResourceClaims, by UID.
  std::map<std::string, AllocatedClaim> prepared_claims();
  // The "namespace/name" of each claim that holds a GPU or a share. A MIG instance does not count.
  std::set<std::string> claims_on_gpus();

  struct MigWork {
    std::set<std::string> placements;  // The PlacementIds that are held.
    std::string idle_gpu;              // Empty if none of the candidates is idle.
  };
  // Returns what the main loop may act on, with the first of `candidates` that nobody holds or is
  // promised. Until the next call, those GPUs are not given out whole or in shares, so that their
  // mode can change even if a holder leaves meanwhile.
  MigWork set_aside_for_mig(std::span<const std::string> candidates);

  // Blocks until the caller has the ledger to itself.
  Locked lock();

 private:
  // REQUIRES, for all of these: `mutex_` is held.
  DeviceAvailability availability() const;
  Result<PluginDevices> reconcile_with_choice(const KubeletAdmission& admission,
                                              const std::string& resource,
                                              const PluginDevices& given) const;
  Result<> check_room_for_claim(const std::string& uid, const AllocatedClaim& claim) const;
  Result<> check_room_for_instance(const std::string& holder, const std::string& placement) const;
  // Whether the GPU is held or promised whole or in shares.
  bool is_used_without_mig(const std::string& gpu) const;
  // How long a call may wait for this GPU or placement to become free.
  Millis patience_for(const std::string& id) const;
  void update_holdings_and_lists();
  void update_lists();

  std::mutex mutex_;  // Guards all other members.
  std::condition_variable changed_;
  std::shared_ptr<const NodeInventory> inventory_ = std::make_shared<NodeInventory>();
  NodePods node_pods_;
  AllocationStore allocations_;
  PreparedClaimStore claims_;
  GpuHoldings holdings_;
  MigHoldings mig_;
  std::set<std::string> set_aside_;
  // The pods that were refused a device, and so will not ask again.
  std::set<std::string> refused_uids_;
  std::map<std::string, std::vector<ListedDevice>> lists_;  // By resource name.
  std::uint64_t lists_version_ = 1;
};

// Exclusive access to a NodeGpuLedger, for as long as this object lives. Do not call the ledger's
// own methods meanwhile, since they would deadlock.
//
// The methods that wait release the lock while they do. References and pointers that were obtained
// before such a call may be invalid after it.
class NodeGpuLedger::Locked {
 public:
  const std::shared_ptr<const NodeInventory>& inventory() const { return ledger_->inventory_; }
  const NodePods& node_pods() const { return ledger_->node_pods_; }
  const std::map<std::string, AllocatedClaim>& prepared_claims() const {
    return ledger_->claims_.by_uid();
  }
  std::vector<HeldShare> shares() const {
    return held_shares(ledger_->allocations_, ledger_->claims_);
  }
  const MigHoldings& mig_holdings() const { return ledger_->mig_; }
  // See PoolState::held_by_plugin.
  std::set<std::string> closed_to_claims() const;

  // The devices of a resource other than shares, each marked healthy if it may be given out.
  std::vector<ListedDevice> list(const std::string& resource) const;
  // A number that grows whenever the result of list() changes for any resource. It is never 0.
  std::uint64_t lists_version() const { return ledger_->lists_version_; }

  // Waits for the next update of the ledger, or for `timeout`.
  void wait_for_change(Millis timeout) {
    ledger_->changed_.wait_for(lock_, std::chrono::milliseconds(timeout.count()));
  }

  // Waits until `condition()` holds, and returns false if `timeout` passes first.
  template <typename Condition>
  bool wait_until(Millis timeout, Condition condition) {
    return ledger_->changed_.wait_for(lock_, std::chrono::milliseconds(timeout.count()), condition);
  }

  // Releases the lock while `slow_call` runs, and returns its result.
  template <typename Call>
  auto while_unlocked(Call slow_call) {
    lock_.unlock();
    auto result = slow_call();
    lock_.lock();
    return result;
  }

  // Devices for containers.

  // Works out which container the kubelet is admitting. See identify_admission().
  KubeletAdmission identify(const PodListing& listing, const std::string& resource,
                            std::size_t count) const;

  // Whether the device may be given out as `resource`, and is promised to no pod other than `pod`,
  // which may be null.
  bool is_free_for(const PluginDevice& device, const std::string& resource,
                   const LocalPod* pod) const;

  // Books the whole GPUs, MIG instances or replicas that the kubelet picked. Returns the devices
  // that the container is to see. Those can differ from `ids`: if the kubelet deals a pod's GPUs to
  // its containers in another order than the scheduler chose, the scheduler's order holds.
  Result<PluginDevices> book_devices(const KubeletAdmission& admission, const std::string& resource,
                                     const DeviceIds& ids);

  // Returns the shares that the container should get, without booking them. If one of their GPUs is
  // held whole, it waits up to kWaitTimeout for that GPU.
  Result<std::vector<GpuGrant>> await_shares(const KubeletAdmission& admission);
  // REQUIRES: `shares` are from await_shares(), and the lock has been held since.
  void book_shares(const KubeletAdmission& admission, std::vector<GpuGrant> shares);

  // Books the placements that the scheduler chose for the container, after waiting for them to be
  // free. REQUIRES: admission.has_placement().
  Result<> book_placements(const KubeletAdmission& admission);
  // If `id` is a booked placement, this waits until the inventory has an instance there.
  Result<> await_instance(const std::string& id);

  // Notes that the pod was refused, so that no later call from the kubelet is attributed to it.
  void record_refusal(const KubeletAdmission& admission);

  // Devices for ResourceClaims.

  // Books the claim's devices, after waiting up to kWaitTimeout for room. A claim that is refused
  // books nothing.
  // REQUIRES: is_plain_uid(uid).
  Result<> book_claim(const std::string& uid, const AllocatedClaim& claim);
  // Succeeds also if the claim is not booked.
  Result<> release_claim(const std::string& uid);
  // See PreparedClaimStore::find_abandoned().
  std::vector<std::string> find_abandoned_claims(Millis now) {
    return ledger_->claims_.find_abandoned(ledger_->node_pods_, now);
  }

 private:
  friend class NodeGpuLedger;
  explicit Locked(NodeGpuLedger& ledger) : ledger_(&ledger), lock_(ledger.mutex_) {}

  NodeGpuLedger* ledger_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace kerf
