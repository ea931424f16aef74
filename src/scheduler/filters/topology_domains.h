#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

bool selects_pod(const PodAffinityTerm& term, const PodConstraints& pod,
                 const ObjectStore& object_store);

// Whether the pod matches every term. kube-scheduler requires that of one and the same pod for
// required affinity.
bool all_select_pod(const std::vector<PodAffinityTerm>& terms, const PodConstraints& pod,
                    const ObjectStore& object_store);

// Whether one of the required topology spread constraints of `affinity` counts the pod.
bool required_spread_counts(const Affinity& affinity, const PodConstraints& pod,
                            const ObjectStore& object_store);

// A count for each topology domain, that is, for each value of one node label. It is valid while
// the nodes stay as they are.
class DomainCounts {
 public:
  // `key` is the label's key, and must outlive this object.
  explicit DomainCounts(std::string_view key) : key_(key) {}

  // Adds to the count of the node's domain. Does nothing for a node without the label.
  void add(const Node& node, std::int64_t amount);

  // The count of the node's domain. Absent for a node without the label.
  std::optional<std::int64_t> of(const Node& node) const;

  std::string_view key() const { return key_; }
  std::size_t size() const { return amounts_.size(); }
  // The smallest count. REQUIRES: size() > 0.
  std::int64_t least() const;

 private:
  std::string_view key_;
  absl::flat_hash_map<std::string_view, std::int64_t> amounts_;
};

// Whether `pod` has to treat the booking as another pod: it is a pod or a placeholder. A
// reservation that `pod` may take is a placeholder for `pod` itself, and so does not count.
bool is_present_for(const Pod& pod, const Booking& booking);

// How many of a node's bookings satisfy `counts`.
template <typename Test>
std::int64_t count_bookings(const Ledger& ledger, NodeId node, const Test& counts) {
  return std::ranges::count_if(ledger.bookings(node), counts);
}

}  // namespace kerf
