#include "scheduler/gang/job_topology.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "base/containers.h"
#include "scheduler/gang/member_groups.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

using Gangs = std::span<const GangTracker::Gang* const>;

std::string_view compute_domain_in(Gangs gangs, const Job& job) {
  if (gangs.empty()) return compute_domain_of(job.first().pod->constraints->resource_claims);
  for (const auto& [id, member] : gangs.front()->members) {
    const std::string_view name = compute_domain_of(member.constraints->resource_claims);
    if (!name.empty()) return name;
  }
  return {};
}

// The pods of a ComputeDomain share GPU memory only within one clique. A gang that has a rule of
// its own may be meant to span several, and a cluster without cliques has nothing to keep to.
void keep_to_one_clique(const PlacementContext& context, const SchedulerCache& cache, Gangs gangs,
                        Job& job) {
  const std::string_view compute_domain = compute_domain_in(gangs, job);
  if (compute_domain.empty() || !job.topology.required_level.empty() ||
      !job.topology.preferred_level.empty() ||
      std::ranges::any_of(gangs, &GangTracker::Gang::has_member_groups)) {
    return;
  }
  const TopologyLevel& cliques = context.topology().level(std::string(kCliqueLabel));
  if (cliques.domains().empty()) return;
  job.topology.required_level = kCliqueLabel;
  for (const PodId id : cache.pods_of_compute_domain(compute_domain)) {
    const std::optional<NodeId> node = context.ledger->find_node(cache.node_of(id));
    if (node && !cache.is_terminating(id) &&
        cliques.domain_of(context.ledger->nodes().rank_of(*node))) {
      job.anchor = {*node, id};
      return;
    }
  }
}

// The anchor is the first placed member with GPUs, or else any within the required level.
void find_anchor(const PlacementContext& context, Gangs gangs, Job& job) {
  const Ledger& ledger = *context.ledger;
  bool has_gpu_anchor = false;
  for (const GangTracker::Gang* gang : gangs) {
    for (const auto& [id, member] : gang->members) {
      const bool has_gpus = member.totals.gpu > MilliGpu();
      job.has_gpus |= has_gpus;
      // A member whose eviction has not gone through may yet stay.
      const bool may_stay =
          member.is_placed() || (member.state == GangTracker::State::kTerminating &&
                                 !member.constraints->terminating && gang->placed == 0);
      const auto node = may_stay && !has_gpu_anchor ? ledger.find_node(member.node) : std::nullopt;
      if (!node) continue;
      has_gpu_anchor = has_gpus;
      if (has_gpus || required_level(context, job).domain_of(ledger.nodes().rank_of(*node))) {
        job.anchor = {*node, id};
      }
    }
  }
}

// The job belongs where the member that it replaces was, or else beside the placed members whose
// ranks are next below and above its own.
void find_neighbours(const Ledger& ledger, const GangTracker::Gang& gang, Job& job) {
  const JobMember& first = job.first();
  const auto add = [&](const std::string& name) {
    const std::optional<NodeId> node = ledger.find_node(name);
    if (node && !contains(job.neighbours, *node)) job.neighbours.push_back(*node);
  };
  if (gang.recovery) {
    add(first.pod->nominated_node);
    for (const GangTracker::LostMember& lost : gang.recovery->lost) {
      if (lost.replacement == first.id) add(lost.pod.nominated_node);
    }
  }
  const int own = first.pod->constraints->rank.value_or(0);
  std::array<const GangTracker::Member*, 2> below_and_above{};
  const auto distance_of = [own](const GangTracker::Member& member) {
    return member.constraints->rank.value_or(0) - own;
  };
  for (const auto& [id, member] : gang.members) {
    if (!member.is_placed() || (job.has_gpus && member.totals.gpu == MilliGpu())) continue;
    const GangTracker::Member*& nearest = below_and_above.at(distance_of(member) > 0 ? 1 : 0);
    if (nearest == nullptr || std::abs(distance_of(member)) < std::abs(distance_of(*nearest))) {
      nearest = &member;
    }
  }
  for (const GangTracker::Member* member : below_and_above) {
    if (member != nullptr) add(member->node);
  }
}

// The members of a gang that is being moved belong at its destination, although other members may
// still run at its source.
void follow_migration(const SchedulerCache& cache, Job& job) {
  for (const BookingRef reservation : job.first_waiting().reservations) {
    if (!is_migration_reservation(*cache.constraints_of(reservation.pod))) continue;
    job.anchor = reservation;
    job.neighbours = {reservation.node};
    return;
  }
}

}  // namespace

std::optional<std::string> add_topology(const PlacementContext& context,
                                        const SchedulerCache& cache, Gangs gangs, Job& job) {
  if (job.required.empty()) return std::nullopt;
  for (const GangTracker::Gang* gang : gangs) {
    if (job.topology.conflicts_with(gang->spec().topology)) {
      return "Another gang of its group requires another topology level.";
    }
    const TopologyRules& own = gang->spec().topology;
    job.topology.merge({own.required_level, own.preferred_level, own.one_model});
  }
  keep_to_one_clique(context, cache, gangs, job);
  if (gangs.empty() || (job.topology.empty() && context.topology().levels().empty() &&
                        std::ranges::none_of(gangs, &GangTracker::Gang::has_member_groups))) {
    return std::nullopt;
  }
  job.has_gpus = !job.first().pod->request.gpu.is_none();
  find_anchor(context, gangs, job);
  const std::string& own = job.first().pod->constraints->scheduling->gang;
  for (const GangTracker::Gang* gang : gangs) {
    if (gang->name == own || job.neighbours.empty()) find_neighbours(*context.ledger, *gang, job);
  }
  follow_migration(cache, job);
  return add_member_groups(context, gangs, job);
}

}  // namespace kerf
