#include "k8s/informers/watched_kinds.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "k8s/fields/names.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/reservation_codec.h"

namespace kerf {
namespace {

template <typename... Types>
bool decodes_to_any_of(const ObjectKind& kind) {
  const ClusterObject sample = kind.named("");
  return (std::holds_alternative<Types>(sample) || ...);
}

// The type does not tell these apart: ElasticQuotas decode to Queue too, and PodGroups have several
// API groups.
KindId id_of_kind(const ObjectKind& kind) {
  if (kind.path == kQueuesPath) return KindId::kQueues;
  if (kind.path == kNodeUsagesPath) return KindId::kNodeUsages;
  if (kind.path == kResourceClaimsPath) return KindId::kResourceClaims;
  if (kind.path == kVolcanoGroupsPath) return KindId::kVolcanoGroups;
  return KindId::kOther;
}

WatchedKind::NeededBy pods_that_need(const ObjectKind& kind) {
  using enum WatchedKind::NeededBy;
  if (decodes_to_any_of<VolumeClaim, PersistentVolume, StorageClass, CsiDriver, StorageCapacity,
                        CsiNode, VolumeAttachment>(kind)) {
    return kPodsWithVolumes;
  }
  if (decodes_to_any_of<ResourceClaim, ResourceSlice>(kind)) return kPodsWithClaimsOrGpus;
  if (decodes_to_any_of<DeviceClass, ResourceClaimTemplate, DeviceTaintRule>(kind)) {
    return kPodsWithClaims;
  }
  return decodes_to_any_of<Namespace>(kind) ? kPodsThatSelectNamespaces : kNoPod;
}

std::vector<WatchedKind> make_watched_kinds() {
  using enum WatchedKind::Required;
  std::vector<WatchedKind> kinds = {
      {.id = KindId::kPods,
       .path = "/api/v1/pods",
       .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
       .by_uid = true,
       .is_written_by_leaders = true,
       .required = kAlways},
      {.id = KindId::kReservations,
       .path = fmt::format("/{}/reservations", names::kApi),
       .by_uid = true,
       .may_be_undefined = true,
       .is_kerfs_own = true,
       .is_written_by_leaders = true,
       .required = kFirstList},
      {.id = KindId::kNodes, .path = "/api/v1/nodes", .required = kAlways},
      {.id = KindId::kPriorityClasses,
       .path = "/apis/scheduling.k8s.io/v1/priorityclasses",
       .needs_rights = false}};
  for (const ObjectKind& kind : object_kinds()) {
    kinds.push_back({.id = id_of_kind(kind),
                     .path = std::string(kind.path),
                     .may_be_undefined = kind.is_custom,
                     .is_kerfs_own = kind.path.substr(1).starts_with(names::kApi),
                     .is_written_by_leaders = decodes_to_any_of<ResourceClaim>(kind),
                     .required = decodes_to_any_of<Queue, Namespace>(kind) ? kFirstList : kOneTry,
                     .needed_by = pods_that_need(kind),
                     .needs_rights = kind.needs_rights,
                     .object_kind = &kind});
  }
  return kinds;
}

}  // namespace

WatchedObject WatchedKind::decode(const Json& object) const {
  // A braced list is evaluated from left to right, so the problem is taken after decoding.
  switch (id) {
    case KindId::kPods:
      return {decode_pod(object), object.take_problem(), object};
    case KindId::kReservations:
      return {decode_reservation(object), object.take_problem(), object};
    case KindId::kNodes:
      return {decode_live_node(object), object.take_problem(), object};
    case KindId::kPriorityClasses:
      return {decode_priority_class(object), object.take_problem(), object};
    default:
      if (workload_kind != nullptr) return {decode_owner(*workload_kind, object), {}, object};
      return {object_kind->decode(object), object.take_problem(), object};
  }
}

std::span<const WatchedKind> watched_kinds() {
  static const std::vector<WatchedKind> kinds = make_watched_kinds();
  return kinds;
}

std::vector<WatchedKind> watched_owner_kinds(const WorkloadKinds& kinds) {
  std::vector<WatchedKind> all;
  for (const WorkloadKind& kind : kinds.all()) {
    all.push_back({.path = kind.path(),
                   .may_be_undefined = true,
                   .needs_rights = false,
                   .workload_kind = &kind});
  }
  return all;
}

const WatchedKind& watched_kind(KindId id) {
  return *std::ranges::find(watched_kinds(), id, &WatchedKind::id);
}

}  // namespace kerf
