#include "node/enforcement/share_enforcer.h"

#include "base/clock.h"
#include "node/enforcement/limit_folder.h"

namespace kerf {

Enforcement ShareGuard::choose(const AgentConfig& config, const DriverSession* driver) {
  if (!config.shares || config.enforce == Means::kOff) return {};
  return choose_enforcement(config, limits_set_ ? check_driver_limits(config, driver) : limits_set_,
                            install_limit_library(config));
}

std::vector<Notice> ShareGuard::do_round(DeviceDesk& desk, const DriverSession* driver) {
  files_.check(desk.tend_shares(), "a container with a share may not restart");
  const std::shared_ptr<const Offering> offering = desk.offering();
  const std::vector<HeldShare> shares = desk.shares();
  const OnExcess on_excess = offering->config.watchdog;
  if (driver == nullptr || shares.empty() || on_excess == OnExcess::kIgnore) watchdog_ = {};
  std::vector<Notice> notices;
  if (driver != nullptr && !shares.empty()) {
    const NodeNews news = desk.news();
    if (offering->enforcement.means == Means::kDriver && limits_set_) {
      limits_set_ = limits_.apply(*offering, shares, news, *driver);
      if (!limits_set_) log::warn("giving up the driver's limits: {}", limits_set_.error().message);
    }
    if (on_excess != OnExcess::kIgnore && steady_now() >= next_look_) {
      next_look_ = steady_now() + Watchdog::kBetweenLooks;
      notices = watchdog_.look(*offering, shares, news, *driver);
    }
  }
  to_evict_ = on_excess == OnExcess::kEvict ? watchdog_.offenders() : std::set<std::string>();
  return notices;
}

}  // namespace kerf
