#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// One way to satisfy the topology rules of a job, or of a group of its members: the nodes and the
// GPU model that the members may use.
struct DomainChoice {
  // A member goes to the first of these that has room. The last one contains the others. If there
  // is none, it may go anywhere.
  std::vector<const Domain*> domains;
  std::vector<std::string> model_names;  // Empty means any model.

  // For a group, the nodes that all rules around it allow. See Job::may_stay_outside().
  struct Limits {
    NodeSet inside;
    NodeSet inside_or_outside;

    const NodeSet& of(const Job& job, const Pod& member) const {
      return job.may_stay_outside(member) ? inside_or_outside : inside;
    }
    // These limits, with the further rule that the members are in this domain of `level`.
    Limits within(const TopologyLevel& level, const Domain& domain) const;
  };
  std::optional<Limits> group_limits;

  Limits limits(const PlacementContext& context, const Job& job) const;
  // All nodes that this member of the job may use.
  NodeSet nodes_for(const PlacementContext& context, const Job& job, const Pod& member) const {
    return limits(context, job).of(job, member);
  }
};

// The nodes that lack the label of the job's required level, or else of its preferred one. If it
// names neither, all nodes. See Job::may_stay_outside().
NodeSet nodes_outside(const PlacementContext& context, const Job& job);

// What some members of a job ask of a domain, in terms of the largest of them.
struct RoomWanted {
  Request request;
  std::int64_t copies = 0;
  std::span<const NodeId> neighbours;  // The members belong near these nodes, the nearest first.

  // `members` has the largest first, and is not empty.
  static RoomWanted of(std::span<const JobMember* const> members,
                       const std::vector<std::string>& model_names);
};

// Orders the domains under `whole` so that members which fill them in turn span as few as possible
// of each level, and consecutive members are neighbours. At each level, the domains of the
// neighbours come first, then the roomiest, and the tightest that holds the rest is the last one
// needed. The result ends with `whole`.
std::vector<const Domain*> fill_order(ClusterIndex& cluster, const Domain& whole,
                                      std::span<const TopologyLevel* const> levels_under,
                                      const RoomWanted& wanted);

// The domains of `level` that have a node in `domain`, in ascending order.
std::vector<DomainId> domains_meeting(const TopologyLevel& level, const Domain& domain);

}  // namespace kerf
