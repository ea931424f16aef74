#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "k8s/json/json.h"
#include "k8s/objects/pod_request.h"
#include "model/pod.h"

namespace kerf {

// Decides which pods Kerf can place. The webhook and the scheduler both call limitation_for(), so
// the webhook never takes a pod from another scheduler that Kerf would then keep waiting.

// Returns a Hold that names the hard constraints of a Pod that the engine cannot evaluate in any
// cluster. Ignoring one would put the pod where its owner forbade. decode_pod() stores the Hold in
// the pod.
std::optional<Hold> hold_for_unsupported(const Json& pod, const PodRequest& request);

// What is known of the cluster's dynamic resource allocation.
struct ClusterFeatures {
  enum class ClaimApi : std::uint8_t { kUnknown, kServed, kNotServed };

  ClaimApi claim_api = ClaimApi::kUnknown;  // Whether resource.k8s.io/v1 is served.
  // The extendedResourceName of each DeviceClass that has one, by the name of the class.
  std::map<std::string, std::string> extended_resources;
};

struct Limitation {
  Hold hold;
  // Whether Kerf can never place the pod. Otherwise Kerf tries, but may miss a place that
  // kube-scheduler would find.
  bool is_certain = true;
};

// Returns nothing if Kerf can place the pod wherever there is room for it.
std::optional<Limitation> limitation_for(const Pod& pod, const ClusterFeatures& cluster);

}  // namespace kerf
