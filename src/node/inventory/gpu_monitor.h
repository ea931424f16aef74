#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "node/gpu/nvidia/nvml_backend.h"
#include "node/inventory/health.h"
#include "node/inventory/saved_state.h"

namespace kerf {

// The real driver, or the stand-in if and only if the config asks for it.
Result<std::unique_ptr<NvmlBackend>> open_driver(const AgentConfig& config);

struct HealthChange {
  bool healthy = false;
  std::string message;
};

// Knows the node's GPUs and their health. A GPU that vanishes stays known, as faulty, so that names
// and labels hold still; it is forgotten when the node boots without it and with no other trouble.
class GpuMonitor {
 public:
  explicit GpuMonitor(std::string state_path);

  // Starts a new session with the driver. If that fails, check() keeps trying.
  Result<> reopen(const AgentConfig& config);

  // Lets go of the driver, so that its kernel module can be unloaded. The GPUs stay known.
  void close(const AgentConfig& config);

  // To be called about once a second, but not between close() and the next reopen().
  std::vector<HealthChange> check(const AgentConfig& config);

  const Discovery& discovery() const { return discovery_; }
  const Faults& faults() const { return health_.faults(); }
  std::optional<std::vector<GpuProcess>> processes(Millis since) const {
    return session_ ? session_->processes(since) : std::nullopt;
  }
  GpuReadings usage(const std::string& uuid) const {
    return session_ ? session_->usage(uuid) : GpuReadings();
  }
  // Null while there is no driver.
  const NvmlBackend* session() const { return session_.get(); }

 private:
  void adopt(Discovery found);
  void heed_xids(const AgentConfig& config);
  // Returns whether the GPU answers.
  bool examine(const Device& gpu, const AgentConfig& config);
  void fail(const std::string& uuid, const std::string& reason);
  std::string name_of(const std::string& uuid) const;
  void save();

  std::string state_path_;
  std::string boot_id_;
  SavedState saved_;
  bool rebooted_ = false;
  std::unique_ptr<NvmlBackend> session_;
  Millis next_reopening_;
  Discovery discovery_;
  Health health_;
  std::vector<HealthChange> changes_;
  RecurringProblem opening_;
  RecurringProblem saving_;
};

}  // namespace kerf
