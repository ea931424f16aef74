#pragma once

#include <span>
#include <string>
#include <string_view>

#include "k8s/json/json.h"
#include "model/cluster_object.h"

namespace kerf {

// A kind of Kubernetes object that constraints refer to.
struct ObjectKind {
  std::string_view kind;
  std::string_view path;  // Of its collection on the API server.
  // The caller must check object.take_problem().
  ClusterObject (*decode)(const Json& object);
  // One of which only the name is known.
  ClusterObject (*named)(std::string name);
  bool is_custom = false;  // The cluster may lack its definition.
  // Says in a sentence which part of a usable object Kerf ignores, or returns "".
  std::string (*warning)(const Json& object) = [](const Json& /*object*/) { return std::string(); };
};

std::span<const ObjectKind> object_kinds();
// Null if Kerf does not read it. Only custom kinds are told apart by `api_version`.
const ObjectKind* find_object_kind(std::string_view kind, std::string_view api_version);

inline constexpr std::string_view kQueuesPath = "/apis/kerf.dev/v1alpha1/queues";
inline constexpr std::string_view kDeviceClassesPath = "/apis/resource.k8s.io/v1/deviceclasses";
inline constexpr std::string_view kResourceSlicesPath = "/apis/resource.k8s.io/v1/resourceslices";
inline constexpr std::string_view kResourceClaimsPath = "/apis/resource.k8s.io/v1/resourceclaims";
inline constexpr std::string_view kVolcanoGroupsPath =
    "/apis/scheduling.volcano.sh/v1beta1/podgroups";

inline constexpr std::string_view kSelectedNodeAnnotation = "volume.kubernetes.io/selected-node";

}  // namespace kerf
