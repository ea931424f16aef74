#include "node/enforcement/share_enforcer.h"

#include "base/clock.h"
#include "node/enforcement/limit_folder.h"

namespace kerf {
namespace {

// The lock is held throughout, or the file of a share that is booked meanwhile would be removed.
Result<> sync_files(const NodeGpuLedger::Locked& ledger) {
  return sync_share_files(*ledger.inventory(), ledger.shares());
}

}  // namespace

Enforcement ShareEnforcer::choose(const AgentConfig& config, const GpuBackend* backend) {
  if (!config.shares || config.enforce == EnforcementMode::kOff || !has_enforcement(backend)) {
    return {};
  }
  return choose_enforcement(
      config, driver_limits_status_ ? check_driver_limits(config, backend) : driver_limits_status_,
      install_limit_library(config));
}

std::vector<KubeEvent> ShareEnforcer::do_round(const GpuBackend* backend) {
  const Result<> synced = sync_files(ledger_->lock());
  files_problem_.check(synced, "a container with a share may not restart");
  const std::shared_ptr<const NodeInventory> inventory = ledger_->inventory();
  const std::vector<HeldShare> shares = ledger_->lock().shares();
  const OnExcess on_excess = inventory->config.watchdog;
  if (backend == nullptr || shares.empty() || on_excess == OnExcess::kIgnore) watchdog_ = {};
  std::vector<KubeEvent> events;
  if (backend != nullptr && !shares.empty()) {
    const NodePods node_pods = ledger_->node_pods();
    if (inventory->enforcement.mode == EnforcementMode::kDriver && driver_limits_status_) {
      driver_limits_status_ = limits_.apply(*inventory, shares, node_pods, *backend);
      if (!driver_limits_status_) {
        log::warn("giving up the driver's limits: {}", driver_limits_status_.error().message);
      }
    }
    if (on_excess != OnExcess::kIgnore && steady_now() >= next_watchdog_check_) {
      next_watchdog_check_ = steady_now() + Watchdog::kCheckInterval;
      events = watchdog_.check(*inventory, shares, node_pods, *backend);
    }
  }
  to_evict_ = on_excess == OnExcess::kEvict ? watchdog_.offenders() : std::set<std::string>();
  return events;
}

}  // namespace kerf
