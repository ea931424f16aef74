#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "k8s/dialects/peer_gpus.h"
#include "k8s/json/json.h"
#include "k8s/objects/gpus_annotation.h"
#include "k8s/objects/pod_request.h"
#include "model/pod.h"

namespace kerf {

// Why a pod waits, as its status has it.
struct Explanation {
  std::string reason;
  std::string message;
  std::string nominated_node;

  bool operator==(const Explanation&) const = default;
};

// A Kubernetes Pod, or a Reservation: what the engine needs in `pod`, and what its drivers need
// around it.
struct PodObject {
  Pod pod;
  std::string uid;
  std::string resource_version;
  std::string scheduler_name;
  std::string node_name;
  bool finished = false;
  bool started = false;  // A kubelet has admitted it.
  bool pending = false;  // No container but init containers has started.
  bool gated = false;
  std::vector<GpuContainer> gpu_containers;
  GpuGrants grants;
  Explanation why_unscheduled;  // From its PodScheduled condition.
  Millis bound_at;
  Shared<BindingRecord> binding_record;
  PeerGpus peer_gpus;

  bool is_a_reservation() const { return pod.constraints->scheduling->reservation.has_value(); }
  // The GPUs that Kerf, or else another GPU scheduler, has recorded for it, part by part.
  std::vector<std::string> gpu_uuids() const;
  // REQUIRES: it has a node. A pod for which KaiGpuGroups::concerns() holds is asked for there.
  BoundPod as_bound_pod() const;

  const std::string& name_space() const { return pod.constraints->name_space; }
  std::string full_name() const { return namespaced_name(name_space(), pod.name); }

  // How it asks for GPUs, if the kubelet would not act on that; else null.
  const std::string* dialect() const;
};

// For those who look at a pod that no scheduler would yet.
Hold hold_by_gates();

// A pod with a constraint that the engine cannot judge gets a Hold that names it. The caller must
// check object.take_problem().
PodObject decode_pod(const Json& object);

}  // namespace kerf
