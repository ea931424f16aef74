#pragma once

#include <span>
#include <string>
#include <vector>

#include "k8s/fields/gpu_layout.h"
#include "k8s/json/json.h"

namespace kerf {

// Which GPUs HAMi, Volcano, Koordinator or KAI gave to a pod that it placed.
//
// Anybody can write these systems' annotations. So they only say where a pod is, and how much it
// holds there always follows from its own request. One that cannot be read counts as absent.
struct PeerGpus {
  // UUIDs or placeholders, part by part, with "" for a GPU that is not known. Empty if none is.
  std::vector<std::string> uuids;
  // KAI names each shared GPU by a group. See KaiGpuGroups.
  std::vector<std::string> kai_groups;
  bool is_kai_reservation = false;
};

// Empty unless the Pod is bound, and Kerf did not place it. `containers` are its own.
PeerGpus decode_peer_gpus(const Json& pod, std::span<const GpuContainer> containers);

}  // namespace kerf
