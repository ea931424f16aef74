#pragma once

#include <map>
#include <memory>

#include "base/recurring_problem.h"
#include "node/deviceplugin/device_plugin.h"
#include "node/deviceplugin/device_plugin_server.h"
#include "node/ledger/holder_finder.h"

namespace kerf {

// Keeps the kubelet told of the resources, and the desk told of the kubelet's books, through
// restarts of either side.
class PluginManager {
 public:
  explicit PluginManager(NodeGpuLedger& ledger) : ledger_(&ledger), plugin_(ledger) {}

  // To be called about once a second. REQUIRES: the ledger has an inventory.
  void maintain();

  void register_again() { servers_.clear(); }
  bool is_registered() const;

  // The holdings that have a pod's name to them.
  const std::vector<Holding>& listed() const { return listed_; }

  // The pods that hold whole GPUs which Kerf did not choose for them. Absent if that is not known.
  const std::optional<GpuHolders>& holders() const { return holders_; }

 private:
  void update_listed(std::vector<Holding> holdings);
  void read_kubelet_holdings();
  void serve_resources();
  std::map<std::string, std::size_t> device_counts() const;

  NodeGpuLedger* ledger_;
  DevicePlugin plugin_;
  std::shared_ptr<const NodeInventory> inventory_;  // The ledger's, as of the last maintain().
  std::map<std::string, std::unique_ptr<DevicePluginServer>> servers_;
  std::vector<Holding> listed_;  // Sorted.
  std::vector<Holding> checkpointed_;
  std::vector<Holding> unlisted_;  // In the checkpoint only.
  std::optional<GpuHolders> holders_;
  HolderFinder holder_finder_;
  Millis next_resend_;
  RecurringProblem listing_problem_;
  RecurringProblem checkpoint_problem_;
  RecurringProblem registration_problem_;
};

}  // namespace kerf
