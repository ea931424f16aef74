#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "k8s/client/event_recorder.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// The requests that the scheduler sends about a pod and its volumes.

// Keeps the binds of a deposed leader from landing after its successor has started.
struct Fence {
  // The leader's term, which an admission policy compares with the Lease. Empty without a Lease.
  std::string term;
  Millis timeout{30'000};  // How long the API server may take over a bind.
};

// Binds the pod. The API server sets the node and the annotations in one step, and only on the pod
// with this UID. `cpu_burst` is what the pod's owners say of CPU burst, or empty. The agent reads
// no owners, so it is copied to a pod that does not say for itself.
HttpRequest binding_request(const PodObject& pod, const std::string& node, const GpuGrants& grants,
                            const BindingRecord& binding_record, const Fence& fence,
                            const std::string& cpu_burst);

// Sets PodScheduled=False, but only on this version of the pod, so it can never follow a binding.
HttpRequest unscheduled_condition_request(const PodObject& pod, const Explanation& why, Millis now);

// Sets status.nominatedNodeName, so that other schedulers and autoscalers count the room as taken
// while the pod waits for its volumes or devices.
HttpRequest nomination_request(const ObjectRef& pod, const std::string& node);

// Writes the annotations that warn a pod of its eviction, or without a time removes them.
HttpRequest eviction_warning_request(const ObjectRef& pod, std::optional<Millis> at,
                                     std::string_view cause);

// Sets the claimRef of this version of a PersistentVolume.
HttpRequest reserve_volume_request(const PersistentVolume& volume, const VolumeClaim& claim);
// Asks the provisioner for a volume that `node` can reach, on this version of the claim only.
HttpRequest select_node_request(const VolumeClaim& claim, const std::string& node);

// Builds a Scheduled or a FailedScheduling event.
KubeEvent event_about(const PodObject& pod, bool scheduled, std::string message);

}  // namespace kerf
