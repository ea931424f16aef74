#pragma once

#include <functional>
#include <vector>

#include "scheduler/filters/topology_domains.h"

namespace kerf {

// How many matching pods each domain of one topology spread constraint has.
struct SpreadCounts {
  const SpreadConstraint* rule = nullptr;
  DomainCounts pods;
  std::int64_t fewest = 0;

  // `rule` is one of the constraints of `affinity`. Only bookings for which `present` is true are
  // counted. If `tolerations` is null, no node is left out for its taints.
  static SpreadCounts of(const Ledger& ledger, const ObjectStore& object_store,
                         const SpreadConstraint& rule, const Affinity& affinity,
                         const std::vector<Toleration>* tolerations,
                         const std::function<bool(const Booking&)>& present);

  // Whether the skew of the node's domain stays within maxSkew with `more` pods added.
  bool allows(const Node& node, std::int64_t more) const;
};

// The filter and preference for one pod's topology spread constraints, like kube-scheduler's
// PodTopologySpread. The constructor visits all pods once, and the result is valid until the ledger
// changes.
//
// The pod of a placeholder may or may not come, so the required constraints must hold either way.
class TopologySpread {
 public:
  TopologySpread(const Ledger& ledger, const ObjectStore& object_store, const Pod& pod);

  bool allows(const Node& node) const;

  // The skew of the node's domains, summed over the ScheduleAnyway constraints. Lower is better.
  std::int64_t preferred_skew(const Node& node) const;

 private:
  struct Entry {
    SpreadCounts counts;
    std::int64_t itself = 0;  // 1 if the constraint selects the pod that is being scheduled.
  };

  std::vector<Entry> entries_;
};

}  // namespace kerf
