#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scheduler/topology/domain_choice.h"

namespace kerf {

// A job's required members, sorted into its MemberGroups. REQUIRES: the job has groups.
class GroupTree {
 public:
  explicit GroupTree(const Job& job);

  // The groups directly under this one that have required members. Those with an anchor come
  // first, and then those with the most GPUs.
  std::span<const std::size_t> children_of(std::size_t group) const { return children_[group]; }
  // The members of the group and of those under it, in the job's order.
  std::span<const JobMember* const> members_of(std::size_t group) const { return members_[group]; }

 private:
  std::vector<std::vector<std::size_t>> children_;
  std::vector<std::vector<const JobMember*>> members_;
};

// Calls visit(choice) for each domain within `outer` that might hold the group's members now, until
// that returns true, and returns whether it did. The domains come in the order in which `outer`
// fills them. If the group only prefers its level, the last choice is `outer` itself. Unless it
// returns true, `visit` must leave the ledger as it was.
bool any_group_choice(const PlacementContext& context, const Job& job, const GroupTree& tree,
                      std::size_t group, const DomainChoice& outer,
                      absl::FunctionRef<bool(const DomainChoice&)> visit);

// Checks members against the required levels of a job and its groups, as they get nodes in any
// order. The first member of a group decides its domain.
class GroupDomains {
 public:
  GroupDomains(const PlacementContext& context, const Job& job);

  bool allow(const JobMember& member, Rank node) const;
  // `sign` is 1 for a member that gets the node, and -1 for one that gives it back.
  void count(const JobMember& member, Rank node, int sign);

 private:
  struct Rule {
    std::size_t parent = MemberGroup::kJob;
    const TopologyLevel* level = nullptr;  // Null if nothing is required.
    DomainId domain;                       // It has a meaning only while there are members.
    int members = 0;
  };

  // Calls visit(position) for the member's group and each group around it.
  void for_each_rule(const JobMember& member, absl::FunctionRef<void(std::size_t)> visit) const;

  const Job* job_;
  std::vector<Rule> rules_;
};

}  // namespace kerf
