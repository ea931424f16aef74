#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/index/booking_follower.h"
#include "scheduler/store/object_store.h"
#include "scheduler/store/selector_hash.h"

namespace kerf {

// Says which pods to count in each domain of a topology level.
struct PodQuery {
  std::vector<PodAffinityTerm> terms;       // A pod must match all of them. There is at least one.
  std::optional<std::string> topology_key;  // If absent, the whole cluster is one domain.

  bool with_placeholders = false;
  bool without_deleted = false;  // Leaves out the pods that have a deletion timestamp.
  bool without_evicted = false;  // Leaves out those, and also the pods that are about to get one.
  // If set, only the bookings count that cannot be victims, given that no running pod of this
  // priority or above can be one.
  std::optional<std::int64_t> safe_priority;
  // If set, only these nodes and their pods make up the domains.
  std::optional<NodeSet> nodes;

  bool counts(Rank node, const IndexedPod& pod, const ObjectStore& object_store) const;

  bool operator==(const PodQuery&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const PodQuery& query) {
    return Hash::combine(hash_optional(std::move(hash), query.nodes), query.terms,
                         query.with_placeholders, query.safe_priority.value_or(0));
  }
};

}  // namespace kerf
