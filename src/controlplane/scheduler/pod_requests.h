#pragma once

#include <string>

#include "k8s/client/event_recorder.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// The writes that the scheduler makes about a pod.

// What makes a bind safe against a successor.
struct Fence {
  std::string term;  // For the admission policy that compares it with the Lease. May be empty.
  Millis timeout{30'000};
};

// The API server sets the node and the annotations in one step, and only on the pod with this UID.
HttpRequest binding_request(const PodObject& pod, const std::string& node, const GpuGrants& grants,
                            const BindingRecord& binding_record, const Fence& fence);

// Sets PodScheduled=False, but only on this version of the pod, so it can never follow a binding.
HttpRequest unscheduled_condition_request(const PodObject& pod, const Explanation& why, Millis now);

// Sets status.nominatedNodeName, so that other schedulers and autoscalers count the room as taken
// while the pod waits for its volumes or devices.
HttpRequest nomination_request(const ObjectRef& pod, const std::string& node);

// These two apply only to the version that the decision was made on.
HttpRequest reserve_volume_request(const PersistentVolume& volume, const VolumeClaim& claim);
HttpRequest select_node_request(const VolumeClaim& claim, const std::string& node);

KubeEvent event_about(const PodObject& pod, bool scheduled, std::string message);

}  // namespace kerf
