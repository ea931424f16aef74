#include "node/inventory/health.h"

#include <algorithm>
#include <array>

namespace kerf {

bool is_gpu_fault(std::uint64_t xid, const AgentConfig& config) {
  constexpr std::array<std::uint64_t, 6> kApplicationFaults = {13, 31, 43, 45, 68, 109};
  const auto names_it = [xid](const std::set<std::string>& checks) {
    return checks.contains("all") || checks.contains("xids") ||
           checks.contains(std::to_string(xid));
  };
  if (names_it(config.enabled_checks)) return true;
  return !names_it(config.disabled_checks) && std::ranges::count(kApplicationFaults, xid) == 0;
}

bool Health::fail(const std::string& uuid, const std::string& reason, Millis now) {
  constexpr Millis kDay{86'400'000};
  Record& record = records_[uuid];
  record.passing_since.reset();
  if (!faults_.emplace(uuid, reason).second) return false;
  record.relapses =
      record.recovered_at && now - *record.recovered_at < kDay ? record.relapses + 1 : 0;
  return true;
}

bool Health::pass(const std::string& uuid, Millis now, Millis recovery_time) {
  if (!faults_.contains(uuid)) return false;
  Record& record = records_[uuid];
  if (!record.passing_since) record.passing_since = now;
  if (now - *record.passing_since < recovery_time * (1 << std::min(record.relapses, 9))) {
    return false;
  }
  faults_.erase(uuid);
  record.recovered_at = now;
  return true;
}

}  // namespace kerf
