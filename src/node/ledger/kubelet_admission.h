#pragma once

#include <memory>
#include <set>
#include <string>

#include "node/inventory/resources.h"
#include "node/kubelet/pod_resources.h"
#include "node/ledger/allocation_store.h"

namespace kerf {

// The container that the kubelet is getting devices for.
struct KubeletAdmission {
  std::shared_ptr<const LocalPod> pod;  // Null if it is not known.
  const GpuContainer* container = nullptr;
  // Whether more news could change the answer.
  bool is_certain = false;

  // Kerf's choice for it, unless that has other amounts than the container asks for; else null.
  const std::vector<GpuGrant>* chosen() const;
  // The GPUs of chosen() as elements of `offered`. Empty unless all of them are there.
  PluginDevices chosen_among(const std::vector<PluginDevice>& offered) const;
};

struct AdmissionEvidence {
  const PodListing* listing;  // From during the kubelet's call.
  const NodePods* node_pods;
  const AllocationStore* allocations;
  const std::set<std::string>* refused_uids;
};

// The kubelet's calls name no pod. But it admits one pod at a time, and that pod's containers in
// order, so the call is for the one listed pod that still lacks some of `resource`. Where several
// do, none is named.
KubeletAdmission identify_admission(const AdmissionEvidence& evidence, const std::string& resource,
                                    std::size_t count);

}  // namespace kerf
