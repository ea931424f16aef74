#pragma once

#include "node/enforcement/driver_limits.h"
#include "node/enforcement/watchdog.h"
#include "node/ledger/node_gpu_ledger.h"

namespace kerf {

// The main loop's part in holding containers to their shares.
class ShareEnforcer {
 public:
  explicit ShareEnforcer(NodeGpuLedger& ledger) : ledger_(&ledger) {}

  // Installs the library on the way. `driver` may be null, here and below.
  Enforcement choose(const AgentConfig& config, const GpuBackend* backend);

  // To be called about once a second. Returns the events to record.
  std::vector<KubeEvent> do_round(const GpuBackend* backend);

  // Whether choose() would no longer say the driver, since that has refused a limit.
  bool has_lost_driver_limits() const { return !driver_limits_status_.has_value(); }
  void try_driver_again() { driver_limits_status_ = {}; }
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
