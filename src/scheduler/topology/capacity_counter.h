#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/framework/job.h"

namespace kerf {

// Whether nodes are counted as they are now, or as if they had no pods.
enum class Occupancy : std::uint8_t { kCurrent, kEmpty };

// Counts whether some nodes might hold a job's members. It only counts resources, so placing the
// job there may still fail.
class CapacityCounter {
 public:
  // The members use only GPUs of `models`, unless that is empty. If `among` is not null, all other
  // nodes are left out of every domain.
  CapacityCounter(const PlacementContext& context, const Job& job,
                  const std::vector<std::string>& models, Occupancy occupancy,
                  const NodeSet* among = nullptr);

  bool might_hold(const Domain& domain) const;

  // Consecutive members with the same request and affinity.
  struct Kind {
    Request request;
    Shape shape;
    std::optional<NodeSet> selected;  // The nodes that they select. Absent for all.
    std::int64_t count = 0;
  };
  // The members with the job's largest request. Returns null if no member can be counted.
  const Kind* largest() const { return kinds_.empty() ? nullptr : &kinds_.front(); }
  // How many of the largest() members the domain could take, whichever nodes they select.
  std::int64_t roominess(const Domain& domain) const;

 private:
  static constexpr std::size_t kMaxKinds = 8;

  // Groups of the largest() members that each need one domain of `level`.
  struct GroupsNeeded {
    const TopologyLevel* level = nullptr;
    std::int64_t size = 0;
    std::int64_t count = 0;
  };

  void count_groups(const PlacementContext& context, const Job& job, const Pod& largest);
  bool might_hold_groups(const Domain& domain, const GroupsNeeded& groups) const;
  // Adds up amount(rank, state) over the domain's nodes, and stops once the sum reaches `enough`.
  template <typename Amount>
  std::int64_t sum_over(const Domain& domain, std::int64_t enough, Amount amount) const;

  const Ledger* ledger_;
  Occupancy occupancy_;
  const NodeSet* among_;
  std::vector<Kind> kinds_;
  std::vector<GroupsNeeded> groups_;
  MilliGpu gpu_;
};

}  // namespace kerf
