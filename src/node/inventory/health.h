#pragma once

#include <map>
#include <optional>
#include <string>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Whether an Xid condemns the GPU, and not just the program that caused it.
bool is_gpu_fault(const FaultEvent& event, const AgentConfig& config);

// Which devices are faulty, and when they may return: after passing every check for the recovery
// time. That time doubles for each relapse within a day, so a bad GPU cannot keep killing pods.
class Health {
 public:
  Health() = default;
  explicit Health(Faults remembered) : faults_(std::move(remembered)) {}

  // Each returns whether the device's health has changed.
  bool fail(const std::string& uuid, const std::string& reason, Millis now);
  bool pass(const std::string& uuid, Millis now, Millis recovery_time);

  // The device is no worse, but its recovery starts over.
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
