#pragma once

#include <map>
#include <optional>
#include <string>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Whether the event should mark its device as unhealthy. By default that is so unless the event
// blames a program. The config can turn each code on or off.
bool is_gpu_fault(const FaultEvent& event, const AgentConfig& config);

// Tracks which devices are faulty. A device recovers once it has passed every check for the
// recovery time. That time doubles each time that the device fails again within a day of
// recovering, so a bad GPU cannot keep killing pods.
class Health {
 public:
  Health() = default;
  explicit Health(Faults remembered) : faults_(std::move(remembered)) {}

  // Each of these reports the result of one check, and returns whether the device's health has
  // changed.
  bool fail(const std::string& uuid, const std::string& reason, Millis now);
  bool pass(const std::string& uuid, Millis now, Millis recovery_time);

  // Starts the recovery time over, without counting a new fault.
  void restart_recovery(const std::string& uuid) { records_[uuid].passing_since.reset(); }
  void forget(const std::string& uuid) { faults_.erase(uuid); }

  const Faults& faults() const { return faults_; }

 private:
  struct Record {
    std::optional<Millis> passing_since;
    std::optional<Millis> recovered_at;
    int relapses = 0;
  };

  Faults faults_;
  std::map<std::string, Record> records_;
};

}  // namespace kerf
