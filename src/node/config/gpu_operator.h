#pragma once

#include <string>

#include "k8s/json/json.h"
#include "node/config/config.h"

namespace kerf {

// The label, as "KEY=VALUE", by which NVIDIA's GPU Operator has told the node's GPU clients to let
// go of the driver, for an upgrade or a change of MIG instances. Empty if it has not.
std::string find_operator_pause(const Json& node_labels);

// Says when the GPU Operator lets the agent use the driver, and where that driver is.
//
//   validating --toolkit-ready--> ready --pause label--> paused --label gone--> validating
//
// Without --gpu-operator there is nothing to validate, but a pause is still heeded. The Operator
// removes toolkit-ready whenever its validator restarts, so that does not end the state "ready".
class GpuOperator {
 public:
  // Returns what the agent has to wait for, or nothing. `pause` is from find_operator_pause().
  std::string update(const AgentConfig& config, const std::string& pause);

  // Overrules the config's roots with those that the Operator last validated.
  void apply_roots(AgentConfig& config) const;

 private:
  void read_roots(const AgentConfig& config);

  bool is_validated_ = false;
  std::string driver_root_;
  std::string dev_root_;
};

}  // namespace kerf
