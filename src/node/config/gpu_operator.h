#pragma once

#include <string>

#include "k8s/json/json.h"
#include "node/config/config.h"

namespace kerf {

// Returns the label, as "KEY=VALUE", by which NVIDIA's GPU Operator has told the node's GPU clients
// to release the driver, for an upgrade or a change of MIG instances. Empty if there is none.
std::string find_operator_pause(const Json& node_labels);

// Says when the GPU Operator lets the agent use the driver, and where that driver is.
//
//   validating --toolkit-ready--> ready --pause label--> paused --label gone--> validating
//
// Without --gpu-operator there is nothing to validate, but a pause is still honoured. The Operator
// removes toolkit-ready whenever its validator restarts, so that does not end the state "ready".
class GpuOperator {
 public:
  // Returns what the agent has to wait for, or an empty string if it may use the driver. `pause` is
  // from find_operator_pause().
  std::string update(const AgentConfig& config, const std::string& pause);

  // Overrides the config's driver roots with those that the Operator last validated.
  void apply_roots(AgentConfig& config) const;

 private:
  void read_roots(const AgentConfig& config);

  bool is_validated_ = false;
  std::string driver_root_;
  std::string dev_root_;
};

}  // namespace kerf
