#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <absl/container/btree_set.h>

#include "scheduler/ledger/ledger.h"

namespace kerf {

// When a pod's declared run time is over, or a reservation expires. Absent if neither is known.
std::optional<Millis> declared_end_of(const Booking& booking);

// Tells for each domain of one level how many of its nodes are idle, and when more will be. A node
// is idle if all its GPUs are free. It is valid until the ledger's layout changes.
class Timeline {
 public:
  static constexpr Millis kIdle{std::numeric_limits<std::int64_t>::min()};
  static constexpr Millis kUnknown{std::numeric_limits<std::int64_t>::max()};

  using FewestIdleFirst = absl::btree_set<std::pair<std::size_t, DomainId>>;

  Timeline(const Ledger& ledger, const TopologyLevel& level);

  // Looks again at the nodes whose bookings have changed.
  void catch_up();

  const TopologyLevel& level() const { return *level_; }
  // When each of the domain's nodes with GPUs will be idle, in ascending order. A node that has
  // lost a GPU is of no use to a gang of whole nodes, so its time is kUnknown.
  std::span<const Millis> idle_times(DomainId domain) const {
    return domains_[domain.index()].idle_times;
  }
  // The GPUs of the domain's largest node.
  MilliGpu gpus_per_node(DomainId domain) const { return domains_[domain.index()].gpus_per_node; }
  MilliGpu gpus_of_largest_domain() const { return gpus_of_largest_domain_; }
  // The domains, each with its number of idle nodes.
  const FewestIdleFirst& fewest_idle_first() const { return fewest_idle_first_; }

 private:
  struct DomainTimes {
    std::vector<Millis> idle_times;
    MilliGpu gpus_per_node;

    std::size_t idle_nodes() const;
  };

  Millis idle_time_of(NodeId node, const DomainTimes& domain) const;

  const Ledger* ledger_;
  const TopologyLevel* level_;
  ChangeLog<NodeId>::Version seen_;
  std::vector<Millis> by_rank_;
  std::vector<DomainTimes> domains_;
  FewestIdleFirst fewest_idle_first_;
  MilliGpu gpus_of_largest_domain_;
};

}  // namespace kerf
