#pragma once

#include "node/enforcement/driver_limits.h"
#include "node/enforcement/watchdog.h"
#include "node/ledger/node_gpu_ledger.h"

namespace kerf {

// The main loop's part in limiting containers to their shares. It chooses the enforcement mode,
// keeps the share files up to date, sets the driver's limits, and runs the Watchdog. The limiter
// library does the rest inside the containers, and so keeps working while the agent is down.
//
// Every `backend` argument is null while there is no driver.
class ShareEnforcer {
 public:
  explicit ShareEnforcer(NodeGpuLedger& ledger) : ledger_(&ledger) {}

  // Chooses the enforcement mode, and installs the limiter library. Does neither if shares or their
  // enforcement are turned off.
  Enforcement choose(const AgentConfig& config, const GpuBackend* backend);

  // Call this about once a second. Returns the Events to record.
  std::vector<KubeEvent> do_round(const GpuBackend* backend);

  // Whether the driver has refused a limit. If so, choose() avoids the driver mode until
  // try_driver_again() is called.
  bool has_lost_driver_limits() const { return !driver_limits_status_.has_value(); }
  void try_driver_again() { driver_limits_status_ = {}; }
  // The UIDs of the pods that the scheduler should evict for exceeding their shares.
  const std::set<std::string>& to_evict() const { return to_evict_; }

 private:
  NodeGpuLedger* ledger_;
  DriverLimits limits_;
  Result<> driver_limits_status_;
  Watchdog watchdog_;
  Millis next_watchdog_check_;
  std::set<std::string> to_evict_;
  RecurringProblem files_problem_;
};

}  // namespace kerf
