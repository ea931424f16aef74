#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>

#include "node/deviceplugin/preferred_allocation.h"
#include "node/dra/resource_slices.h"
#include "node/inventory/node_inventory.h"
#include "node/kubelet/device_plugin_api.h"
#include "node/kubelet/dra_plugin_api.h"
#include "node/ledger/device_availability.h"
#include "node/ledger/gpu_holdings.h"
#include "node/ledger/held_shares.h"
#include "node/ledger/kubelet_admission.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Hands out the node's devices under all their names, and never one under two at once. A container
// gets the GPUs that Kerf's scheduler chose for it, if it did.
//
// The kubelet keeps its books by resource name, and does not know that two names are one GPU. So a
// GPU held under one name is listed as unhealthy under the others, which also takes it out of the
// node's allocatable. If the kubelet asks for it before it has heard that, it is refused.
//
// A claim is one more name. Only shares, of pods and of claims alike, are ever on a GPU together.
class DeviceDesk final : public DevicePluginApi {
 public:
  // The longest that a call of the kubelet's waits for the API server's news, or for a GPU.
  static constexpr Millis kPatience{3000};

  void open_books(std::string grants_path, std::string claims_path);
  void set_inventory(std::shared_ptr<const NodeInventory> inventory);
  void set_kubelet_holdings(const std::vector<Holding>& books, std::optional<Millis> asked_at);
  void set_node_pods(const NodePods& node_pods);

  // Has the lists of whole GPUs sent again, which makes the kubelet write its checkpoint.
  void resend();

  std::shared_ptr<const NodeInventory> inventory();
  NodePods node_pods();
  std::map<std::string, AllocationStore::Entry> granted();
  std::vector<HeldShare> shares();
  // Keeps the files of the shares true to both books.
  Result<> sync_shares();

  std::uint64_t await_change(const std::string& resource, std::uint64_t seen,
                             Millis patience) override;
  std::vector<ListedDevice> list(const std::string& resource) override;
  bool has_preferences(const std::string& resource) const override;
  DeviceIds prefer(const std::string& resource, const DeviceIds& available,
                   const DeviceIds& required, std::size_t size) override;
  Result<ContainerEdits> allocate(const std::string& resource, const DeviceIds& ids) override;

  // Both can be repeated. A claim that is refused holds nothing. REQUIRES: is_plain_uid(uid).
  Result<std::vector<PreparedDevice>> prepare(const std::string& uid, const AllocatedClaim& claim);
  Result<> unprepare(const std::string& uid);
  // Renews CDI specs that are missing or out of date, and releases claims that are abandoned.
  Result<> sync_claims();

  bool has_claims();
  std::map<std::string, AllocatedClaim> prepared();
  // The names of the claims that hold a GPU or a share of one, which a MIG instance is not.
  std::set<std::string> claims_on_gpus();
  PoolState pool_state();

 private:
  using Lock = std::unique_lock<std::mutex>;

  // All of these need `mutex_` held, and those that take the lock let go of it for a while.
  KubeletAdmission await_admission(Lock& lock, const std::string& resource, std::size_t count);
  Result<ContainerEdits> allocate_shares(Lock& lock, const KubeletAdmission& admission);
  Result<ContainerEdits> allocate_whole(const KubeletAdmission& admission,
                                        const std::string& resource, const DeviceIds& ids);
  Result<PluginDevices> honour_choice(const KubeletAdmission& admission,
                                      const std::string& resource,
                                      const PluginDevices& given) const;
  // Empty unless Kerf chose GPUs that are offered under that name.
  PluginDevices chosen_offers(const KubeletAdmission& admission, const std::string& resource) const;
  const std::vector<PluginDevice>& offers_of(const std::string& resource) const;
  DeviceAvailability availability() const;
  void update_lists();
  Result<> check_room(const std::string& uid, const AllocatedClaim& claim) const;
  Result<> release(const std::string& uid);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t version_ = 1;
  std::shared_ptr<const NodeInventory> inventory_ = std::make_shared<NodeInventory>();
  std::map<std::string, std::vector<ListedDevice>> lists_;
  NodePods node_pods_;
  AllocationStore book_;
  GpuHoldings claims_;
  PreparedClaimStore prepared_;
  std::shared_ptr<const NodeInventory>
      specs_follow_;  // What the claims' specs were last made from.
  std::set<std::string> refused_uids_;
};

}  // namespace kerf
