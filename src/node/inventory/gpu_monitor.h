#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "node/gpu/gpu_backend.h"
#include "node/inventory/health.h"
#include "node/inventory/saved_state.h"

namespace kerf {

// A text that changes with each boot of the node.
std::string current_boot_id();

// A change in a device's health, to be logged and recorded as an Event.
struct HealthChange {
  bool healthy = false;
  std::string message;
};

// Owns the GpuBackend, and tracks the node's GPUs and their health, also across restarts of the
// agent. A GPU that vanishes stays in the list as faulty, so that resource names and labels do not
// change. It is forgotten when the node boots without it and every other GPU can be identified.
class GpuMonitor {
 public:
  explicit GpuMonitor(std::string state_path);

  // Starts a new session with the driver. If that fails, check() keeps trying.
  Result<> reopen(const AgentConfig& config);

  // Releases the driver, so that its kernel module can be unloaded. The GPUs stay known.
  void close(const AgentConfig& config);

  // Checks every GPU, and returns the changes since the last call. Call this about once a second,
  // but not between close() and the next reopen().
  std::vector<HealthChange> check(const AgentConfig& config);

  const Discovery& discovery() const { return discovery_; }
  const Faults& faults() const { return health_.faults(); }
  std::optional<std::vector<GpuProcess>> processes(Millis since) const {
    return backend_ ? backend_->processes(since) : std::nullopt;
  }
  GpuReadings readings(const std::string& uuid) const {
    return backend_ ? backend_->readings(uuid) : GpuReadings();
  }
  // Null while there is no driver.
  const GpuBackend* backend() const { return backend_.get(); }
  MigDriver* mig_driver() { return backend_ ? backend_->mig_driver() : nullptr; }

 private:
  void merge_discovery(Discovery found);
  void apply_fault_events(const AgentConfig& config);
  // Updates the health of the GPU and its MIG instances. Returns whether the GPU responds.
  bool check_gpu(const Device& gpu, const AgentConfig& config);
  void fail(const std::string& uuid, const std::string& reason);
  std::string name_of(const std::string& uuid) const;
  void save();

  std::string state_path_;
  std::string boot_id_;
  SavedState saved_;
  // Whether the node has booted since `saved_` was written, and the driver has not been opened
  // since.
  bool rebooted_ = false;
  std::unique_ptr<GpuBackend> backend_;
  Millis next_reopening_;
  Discovery discovery_;
  Health health_;
  std::vector<HealthChange> changes_;
  RecurringProblem open_problem_;
  RecurringProblem save_problem_;
};

}  // namespace kerf
