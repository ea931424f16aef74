#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include "model/pod.h"

namespace kerf {

// The pods whose attempts give way to those of the active pods, because they are slow or likely to
// fail. They wait in lanes that take turns, so that no kind of work holds up another.
class DeferredPods {
 public:
  enum class Lane : std::uint8_t {
    // The pod does not fit, and has not had a complete attempt. Higher priority goes first.
    kFirstAttempt,
    // A change may have helped the pod. This lane and the next are first in, first out.
    kRetry,
    // Only the pod's message may be out of date.
    kRefresh,
  };

  // A pod that is already here keeps its place, unless `lane` comes before its own in the list
  // above.
  void insert(PodId id, Lane lane, std::int32_t priority);
  void erase(PodId id);
  bool contains(PodId id) const { return places_.contains(id); }
  bool empty() const { return places_.empty(); }

  // The first pod of the lane whose turn it is. It stays there until it is erased. REQUIRES:
  // !empty().
  PodId next();

 private:
  static constexpr std::size_t kLanes = 3;
  using Place = std::pair<std::int64_t, std::uint64_t>;  // A negated priority, and a serial number.

  std::array<absl::btree_map<Place, PodId>, kLanes> lanes_;
  absl::flat_hash_map<PodId, std::pair<Lane, Place>> places_;
  std::uint64_t serial_ = 0;
  std::size_t last_lane_ = kLanes - 1;
};

}  // namespace kerf
