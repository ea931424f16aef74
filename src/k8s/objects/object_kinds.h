#pragma once

#include <span>
#include <string>
#include <string_view>

#include "k8s/json/json.h"
#include "model/cluster_object.h"
#include "model/priority_class.h"

namespace kerf {

// A kind of Kubernetes object, other than Pods, Nodes and Reservations, that affects scheduling.
// The live scheduler watches every such kind, and the simulator reads them from manifests.
struct ObjectKind {
  std::string_view kind;
  std::string_view path;  // The path of the kind's collection on the API server.
  // Decodes an object of this kind. The caller must check object.take_problem().
  ClusterObject (*decode)(const Json& object);
  // Makes an object of this kind that has only a name.
  ClusterObject (*named)(std::string name);
  bool is_custom = false;  // Whether a cluster may not serve this kind.
  // Returns a sentence that says which part of a valid object Kerf ignores, or "".
  std::string (*warning)(const Json& object) = [](const Json& /*object*/) { return std::string(); };
  // Whether it is an error not to be allowed to list the kind. If not, it then counts as empty.
  bool needs_rights = true;
};

std::span<const ObjectKind> object_kinds();
// Returns null if Kerf does not read the kind. `api_version` matters only for custom kinds.
const ObjectKind* find_object_kind(std::string_view kind, std::string_view api_version);

PriorityClass decode_priority_class(const Json& object);

inline constexpr std::string_view kQueuesPath = "/apis/kerf.dev/v1alpha1/queues";
inline constexpr std::string_view kDeviceClassesPath = "/apis/resource.k8s.io/v1/deviceclasses";
inline constexpr std::string_view kResourceSlicesPath = "/apis/resource.k8s.io/v1/resourceslices";
inline constexpr std::string_view kResourceClaimsPath = "/apis/resource.k8s.io/v1/resourceclaims";
inline constexpr std::string_view kVolcanoQueuesPath = "/apis/scheduling.volcano.sh/v1beta1/queues";
inline constexpr std::string_view kVolcanoGroupsPath =
    "/apis/scheduling.volcano.sh/v1beta1/podgroups";

inline constexpr std::string_view kSelectedNodeAnnotation = "volume.kubernetes.io/selected-node";

}  // namespace kerf
