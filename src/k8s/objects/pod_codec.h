#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "k8s/dialects/peer_gpus.h"
#include "k8s/json/json.h"
#include "k8s/objects/gpus_annotation.h"
#include "k8s/objects/pod_request.h"
#include "k8s/objects/scheduling_policy_codec.h"
#include "model/pod.h"

namespace kerf {

// Why a pod is unschedulable, as written in its status.
struct Explanation {
  std::string reason;
  std::string message;
  std::string nominated_node;

  bool operator==(const Explanation&) const = default;
};

// Which settings a pod has set explicitly. Its SchedulingPolicy cannot tell those from defaults.
// The pod inherits only the other settings from its owners.
struct ExplicitSettings {
  std::optional<Preemptibility> preemptibility;
  bool has_run_time = false;
  bool has_movable = false;
  std::optional<SettingsAtBinding>
      at_binding;  // For a bound pod, these replace what its owners say.
  bool has_cpu_burst = false;
  bool has_notice = false;
  bool has_isolation = false;
};

// A decoded Kubernetes Pod or Reservation. `pod` is what the engine needs. The other members are
// for the engine's drivers, the webhook and the node agent.
struct PodObject {
  Pod pod;
  std::string uid;
  std::string resource_version;
  std::string scheduler_name;
  std::string node_name;
  bool finished = false;
  bool started = false;  // Whether a kubelet has admitted the pod.
  bool pending = false;  // Whether the phase is Pending: at most init containers have started.
  bool gated = false;    // Whether the pod has scheduling gates.
  std::vector<GpuContainer> gpu_containers;
  GpuGrants grants;             // The contents of the annotation kerf.dev/gpus.
  Explanation why_unscheduled;  // The contents of the PodScheduled condition.
  Millis bound_at;
  Shared<BindingRecord> binding_record;
  PeerGpus peer_gpus;
  OwnerRef controller;
  ExplicitSettings explicit_settings;
  bool failed = false;  // Whether the phase is Failed. It is `finished` too.

  bool is_a_reservation() const { return pod.constraints->scheduling->reservation.has_value(); }
  // Returns the GPUs that Kerf, or else another GPU scheduler, has recorded for the pod, in the
  // order of its parts.
  std::vector<std::string> gpu_uuids() const;
  // REQUIRES: the pod has a node. If KaiGpuGroups::concerns() the pod, use
  // KaiGpuGroups::bound_pod_of() instead.
  BoundPod as_bound_pod() const;

  const std::string& name_space() const { return pod.constraints->name_space; }
  std::string full_name() const { return namespaced_name(name_space(), pod.name); }

  // Describes the pod's GPU request if the webhook has to rewrite it. Returns null otherwise.
  const std::string* dialect() const;
};

// Returns the Hold that explains why a pod with scheduling gates waits.
Hold hold_for_scheduling_gates();

// Decodes a Pod. A pod with a constraint that the engine cannot evaluate gets a Hold that names the
// constraint. The caller must check object.take_problem().
PodObject decode_pod(const Json& object);

}  // namespace kerf
