#include "node/inventory/health.h"

#include <algorithm>

namespace kerf {

bool is_gpu_fault(const FaultEvent& event, const AgentConfig& config) {
  const auto is_named_in = [&event](const std::set<std::string>& checks) {
    return checks.contains("all") || checks.contains("xids") ||
           checks.contains(std::to_string(event.code));
  };
  if (is_named_in(config.enabled_checks)) return true;
  return !is_named_in(config.disabled_checks) && !event.is_application_fault;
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
