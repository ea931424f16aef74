#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "node/inventory/gpu_monitor.h"
#include "node/ledger/node_gpu_ledger.h"
#include "node/mig/mig_manager.h"

namespace kerf {

// Runs the MigManager from the agent's main loop, for the placements that the ledger has booked. It
// is idle unless the strategy is dynamic, or instances are left from a time when it was.
class MigController {
 public:
  MigController(std::string path, GpuMonitor& monitor, NodeGpuLedger& ledger)
      : monitor_(&monitor), ledger_(&ledger), manager_(std::move(path), current_boot_id()) {}

  // Returns a message for each new failure. `knows_holders` says whether the ledger has the
  // kubelet's records.
  std::vector<std::string> do_round(const AgentConfig& config, bool knows_holders);
  // Whether a placement has been booked or released since the last round.
  bool is_behind() const;

  // The monitor's discovery, with the instances that were created on demand marked.
  Discovery discovery() const;
  // The pods that can no longer get the instance that they hold, by UID, each with the cause.
  std::map<std::string, std::string> pods_without_instance() const;

 private:
  GpuMonitor* monitor_;
  NodeGpuLedger* ledger_;
  MigManager manager_;
  std::set<std::string> placements_;  // Those that were held in the last round.
};

}  // namespace kerf
