#pragma once

#include <map>
#include <memory>

#include "base/recurring_problem.h"
#include "node/deviceplugin/device_plugin.h"
#include "node/deviceplugin/device_plugin_server.h"
#include "node/ledger/holder_finder.h"

namespace kerf {

// Runs the device plugin from the agent's main loop. It keeps one DevicePluginServer registered for
// each resource, and copies the kubelet's records of who holds which device into the ledger. Both
// go on working when the kubelet or the agent restarts.
class PluginManager {
 public:
  explicit PluginManager(NodeGpuLedger& ledger) : ledger_(&ledger), plugin_(ledger) {}

  // Call this about once a second.
  // REQUIRES: the ledger has an inventory.
  void maintain();

  // Stops all servers, so that the next maintain() registers every resource again.
  void register_again() { servers_.clear(); }
  // Whether the node offers at least one resource, and all that it offers are registered.
  bool is_registered() const;

  // The devices that the PodResources API last listed, each with the name of its pod.
  const std::vector<Holding>& listed() const { return listed_; }

  // The pods that hold whole GPUs which Kerf did not choose for them. Absent if the kubelet's
  // records could not be read.
  const std::optional<GpuHolders>& holders() const { return holders_; }

 private:
  void update_listed(std::vector<Holding> holdings);
  void read_kubelet_holdings();
  void serve_resources();

  NodeGpuLedger* ledger_;
  DevicePlugin plugin_;
  std::shared_ptr<const NodeInventory> inventory_;  // The ledger's, as of the last maintain().
  std::map<std::string, std::unique_ptr<DevicePluginServer>> servers_;
  std::vector<Holding> listed_;  // From the PodResources API, sorted.
  // From the kubelet's checkpoint file.
  std::vector<Holding> checkpointed_;
  std::vector<Holding> unlisted_;  // Holdings that only the checkpoint has.
  std::optional<GpuHolders> holders_;
  HolderFinder holder_finder_;
  Millis next_resend_;
  RecurringProblem listing_problem_;
  RecurringProblem checkpoint_problem_;
  RecurringProblem registration_problem_;
};

}  // namespace kerf
