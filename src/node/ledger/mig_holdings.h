#pragma once

#include <map>
#include <set>
#include <string>

#include "node/gpu/device.h"
#include "node/ledger/prepared_claim_store.h"

namespace kerf {

// Who has the MIG placements of a node: a pod or a claim, by its UID.
class MigHoldings {
 public:
  void update(const NodePods& node_pods, const AllocationStore& allocations,
              const std::map<std::string, AllocatedClaim>& claims);

  // The holder of each PlacementId at which there has to be an instance.
  const std::map<std::string, std::string>& held() const { return held_; }
  std::set<std::string> held_placements() const;
  // Whether any placement on the GPU is held or promised.
  bool has_any_on(const std::string& gpu) const;

  // The slices of the GPU that are closed to `holder`: those that others hold, and those of
  // instances that nobody holds but that have not been destroyed yet.
  MigSlices taken_from(const std::string& holder, const Device& gpu) const;
  MigSlices promised_on(const Device& gpu) const;

 private:
  std::map<std::string, std::string> held_;
  // The placements that the scheduler has chosen for pods that the kubelet has not yet admitted.
  std::map<std::string, std::string> promised_;
};

}  // namespace kerf
