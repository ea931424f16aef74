#pragma once

#include <span>
#include <string>
#include <vector>

#include "k8s/fields/gpu_layout.h"
#include "k8s/json/json.h"

namespace kerf {

// The GPUs that a peer (another GPU scheduler: HAMi, Volcano, Koordinator or KAI) gave to a pod
// that it placed.
//
// Anybody can write these systems' annotations. Kerf therefore trusts them only for which GPUs a
// pod is on. How much it holds there always follows from its own request. An annotation that cannot
// be read counts as absent.
struct PeerGpus {
  // The GPUs' UUIDs or placeholders, in the order of the pod's parts. An unknown GPU is "", and the
  // list is empty if none is known.
  std::vector<std::string> uuids;
  // KAI names each shared GPU by a group. See KaiGpuGroups.
  std::vector<std::string> kai_groups;
  bool is_kai_reservation = false;
};

// The result is empty unless the Pod is bound and Kerf did not place it. `containers` are the pod's
// own, as decode_pod_request() returns them.
PeerGpus decode_peer_gpus(const Json& pod, std::span<const GpuContainer> containers);

}  // namespace kerf
