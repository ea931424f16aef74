#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "k8s/objects/object_kinds.h"
#include "k8s/objects/pod_codec.h"
#include "k8s/workloads/kinds/workload_kinds.h"
#include "k8s/workloads/owner.h"
#include "model/node.h"

// The table of the kinds of object that the scheduler lists and watches. It says where each kind is
// served, how it is decoded and how much scheduling depends on it. Other code reads these
// properties, and never compares paths.

namespace kerf {

// Identifies the kinds that some code treats on their own. All the rest are kOther.
enum class KindId : std::uint8_t {
  kPods,
  kReservations,
  kNodes,
  kQueues,
  kNodeUsages,
  kResourceClaims,
  kVolcanoGroups,
  kPriorityClasses,
  kOther
};

// A KindId together with the type that its objects decode to, for Informers::subscribe().
template <typename T>
struct KindTag {
  KindId id;
};

namespace watched {

inline constexpr KindTag<Node> kNodes{KindId::kNodes};
inline constexpr KindTag<Queue> kQueues{KindId::kQueues};
inline constexpr KindTag<NodeLoad> kNodeUsages{KindId::kNodeUsages};
inline constexpr KindTag<PodGroup> kVolcanoGroups{KindId::kVolcanoGroups};

}  // namespace watched

// One version of an object from a list or a watch, decoded.
struct WatchedObject {
  // A reservation is a PodObject too.
  std::variant<PodObject, Node, ClusterObject, Owner, PriorityClass> value;
  std::optional<JsonProblem> problem;  // If present, `value` has only the part that could be read.
  Json json;                           // Valid until its document parses again.
};

struct WatchedKind {
  // What the scheduler must know of a kind before it decides anything.
  enum class Required : std::uint8_t {
    kAlways,     // The watch must be current.
    kFirstList,  // The kind concerns every pod, so its first list is awaited for a while.
    kOneTry      // The first list must have succeeded or failed.
  };

  // Which pending pods cannot be scheduled while a kind is unreadable.
  enum class NeededBy : std::uint8_t {
    kNoPod,
    kPodsWithVolumes,
    kPodsWithClaims,
    kPodsWithClaimsOrGpus,  // The kind also shows which GPUs the claims of other pods hold.
    kPodsThatSelectNamespaces
  };

  KindId id = KindId::kOther;
  std::string path;  // The collection's path on the API server.
  std::string field_selector;
  bool by_uid = false;            // Objects are keyed by UID, and not by "namespace/name".
  bool may_be_undefined = false;  // The cluster may not serve the kind.
  bool is_kerfs_own = false;      // The kind is one of Kerf's CRDs.
  // The leader records its placements in these objects, so a new leader lists them again.
  bool is_written_by_leaders = false;
  Required required = Required::kOneTry;
  NeededBy needed_by = NeededBy::kNoPod;
  bool needs_rights = true;  // If not, a kind that may not be listed counts as empty.
  // At most one of these is set, and neither for a kind that has a codec of its own.
  const ObjectKind* object_kind = nullptr;
  const WorkloadKind* workload_kind = nullptr;

  WatchedObject decode(const Json& object) const;
};

// Returns the watched kinds other than owners, in the order in which they are listed.
std::span<const WatchedKind> watched_kinds();

// The result refers to `kinds`.
std::vector<WatchedKind> watched_owner_kinds(const WorkloadKinds& kinds);

// REQUIRES: `id` is not kOther.
const WatchedKind& watched_kind(KindId id);

}  // namespace kerf
