#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "k8s/client/event_recorder.h"
#include "node/gpu/gpu_backend.h"
#include "node/ledger/held_shares.h"

namespace kerf {

// Compares the GPU memory that the driver says a pod has with the pod's shares.
class Watchdog {
 public:
  static constexpr Millis kCheckInterval{2000};
  // A pool may overshoot for a moment.
  static constexpr int kChecksToConfirm = 3;

  // Returns an event for each pod that is newly sure to be over.
  std::vector<KubeEvent> check(const NodeInventory& inventory, const std::vector<HeldShare>& shares,
                               const NodePods& node_pods, const GpuBackend& backend);

  // The UIDs of all such pods.
  std::set<std::string> offenders() const;

 private:
  // By the pods' UIDs.
  std::map<std::string, Bytes> memory_by_pod(const std::string& uuid, const std::string& proc,
                                             const GpuBackend& backend);

  std::map<std::string, int> checks_over_;  // In a row, by UID.
  bool has_warned_ = false;
};

}  // namespace kerf
