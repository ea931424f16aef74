#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "k8s/client/event_recorder.h"
#include "node/gpu/gpu_backend.h"
#include "node/ledger/held_shares.h"

namespace kerf {

// Finds the pods that use more GPU memory than their shares allow. It goes by the driver's figures,
// so it also catches a program that bypasses the limiter library.
class Watchdog {
 public:
  static constexpr Millis kCheckInterval{2000};
  // A pod must be over its share in this many checks in a row, because a memory pool may overshoot
  // for a moment.
  static constexpr int kChecksToConfirm = 3;

  // Checks every pod once. Returns an Event for each pod whose excess this check has confirmed.
  std::vector<KubeEvent> check(const NodeInventory& inventory, const std::vector<HeldShare>& shares,
                               const NodePods& node_pods, const GpuBackend& backend);

  // The UIDs of all pods whose excess is confirmed and has not ended.
  std::set<std::string> offenders() const;

 private:
  // Returns the memory in use on one GPU, by pod UID. `proc` is where the host's /proc is mounted.
  std::map<std::string, Bytes> memory_by_pod(const std::string& uuid, const std::string& proc,
                                             const GpuBackend& backend);

  std::map<std::string, int> checks_over_;  // Consecutive checks over the share, by pod UID.
  bool has_warned_ = false;
};

}  // namespace kerf
