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

Enforcement ShareEnforcer::choose(const AgentConfig& config, const GpuBackend* driver) {
  if (!config.shares || config.enforce == EnforcementMode::kOff) return {};
  return choose_enforcement(config, limits_set_ ? check_driver_limits(config, driver) : limits_set_,
                            install_limit_library(config));
}

std::vector<KubeEvent> ShareEnforcer::do_round(const GpuBackend* driver) {
  const Result<> synced = sync_files(ledger_->lock());
  files_.check(synced, "a container with a share may not restart");
  const std::shared_ptr<const NodeInventory> inventory = ledger_->inventory();
  const std::vector<HeldShare> shares = ledger_->lock().shares();
  const OnExcess on_excess = inventory->config.watchdog;
  if (driver == nullptr || shares.empty() || on_excess == OnExcess::kIgnore) watchdog_ = {};
  std::vector<KubeEvent> notices;
  if (driver != nullptr && !shares.empty()) {
    const NodePods node_pods = ledger_->node_pods();
    if (inventory->enforcement.mode == EnforcementMode::kDriver && limits_set_) {
      limits_set_ = limits_.apply(*inventory, shares, node_pods, *driver);
      if (!limits_set_) log::warn("giving up the driver's limits: {}", limits_set_.error().message);
    }
    if (on_excess != OnExcess::kIgnore && steady_now() >= next_look_) {
      next_look_ = steady_now() + Watchdog::kBetweenLooks;
      notices = watchdog_.look(*inventory, shares, node_pods, *driver);
    }
  }
  to_evict_ = on_excess == OnExcess::kEvict ? watchdog_.offenders() : std::set<std::string>();
  return notices;
}

}  // namespace kerf
