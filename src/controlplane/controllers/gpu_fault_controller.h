#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "controlplane/controllers/controller.h"

namespace kerf {

// Records a GpuFailed event on each pod that holds a GPU which its node's agent reports as faulty.
// It evicts nobody, since many faults let a pod save its work.
class GpuFaultController final : public Controller {
 public:
  explicit GpuFaultController(const ControllerContext& context);

  void watch(Informers& informers) override;
  void pump() override;

 private:
  using Told = std::set<std::pair<std::string, std::string>>;  // A pod's UID, and a GPU's UUID.

  void node_changed(const ObjectUpdate<Node>& node);
  void tell_pods_on(const std::string& node, Told& told) const;

  ControllerContext context_;
  std::map<std::string, Told> faulty_nodes_;
  Millis next_sync_;
};

}  // namespace kerf
