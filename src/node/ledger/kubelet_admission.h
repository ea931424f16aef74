#pragma once

#include <memory>
#include <set>
#include <string>

#include "node/inventory/resources.h"
#include "node/kubelet/pod_resources.h"
#include "node/ledger/allocation_store.h"

namespace kerf {

// The container that the kubelet is allocating devices for.
struct KubeletAdmission {
  std::shared_ptr<const LocalPod> pod;  // Null if the pod could not be identified.
  const GpuContainer* container = nullptr;
  // False if a later update from the API server could change the answer.
  bool is_certain = false;

  // The GPUs that Kerf's scheduler chose for the container. Null if it chose none, or if their
  // number or sizes differ from the container's request.
  const std::vector<GpuGrant>* chosen() const;
  // Whether any of chosen() is a MIG instance that is created on demand.
  bool has_placement() const;
  // The GPUs of chosen() as elements of `offered`. Empty unless all of them are there.
  PluginDevices chosen_among(const std::vector<PluginDevice>& offered) const;
};

// What identify_admission() works from.
struct AdmissionEvidence {
  const PodListing* listing;  // Must have been read during the kubelet's call.
  const NodePods* node_pods;
  const AllocationStore* allocations;
  const std::set<std::string>* refused_uids;
};

// Works out which container a call for `count` devices of `resource` is for, since the kubelet's
// calls name no pod. The kubelet admits one pod at a time, and that pod's containers in order, so
// the call is for the one listed pod that still lacks some of `resource`. If several pods do, the
// result names none.
KubeletAdmission identify_admission(const AdmissionEvidence& evidence, const std::string& resource,
                                    std::size_t count);

}  // namespace kerf
