#include "scheduler/gang/gang_placement.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/gang/gang_search.h"
#include "scheduler/topology/capacity_counter.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

constexpr std::size_t kSmallGang = 8;
// The trial placements that one attempt may spend on search_gang().
constexpr std::int64_t kSearchSteps = 8192;

std::optional<Assignments> search_domains(const PlacementContext& context, const Job& job,
                                          const ReservedQuota* ahead) {
  if (context.placer->is_quick() || !is_worth_searching(job)) return std::nullopt;
  const Quota& quota = *context.quota;
  const auto is_within_quota = [&](const JobMember& member, NodeId node, const Booking& booking) {
    return !quota.is_enabled() ||
           !refusal_by_quota(quota, member.queue,
                             cost_once_booked(context, *member.pod, node, booking), ahead);
  };
  std::int64_t steps = kSearchSteps;
  std::optional<Assignments> found;
  any_domain_choice(context, job, Levels::kOnlyRequired, [&](const DomainChoice& domain) {
    found = search_gang(context, job, domain, is_within_quota, steps);
    return found || steps <= 0;
  });
  // A search that gave up says nothing about larger jobs.
  if (steps <= 0) context.placer->narrow_failure_scope(FailureScope::kThisJob);
  return found;
}

// The first member of a gang with a required affinity decides the domain of the others, and the
// best node for it may be in a domain that is too small for them.
std::optional<Assignments> in_one_affinity_domain(const PlacementContext& context, const Job& job,
                                                  const ReservedQuota* ahead) {
  constexpr int kMaxDomainsTried = 16;
  const std::vector<PodAffinityTerm>& terms = job.first().pod->constraints->affinity->pod_affinity;
  if (context.placer->is_quick() || job.required.size() < 2 || terms.empty() ||
      !job.groups.empty()) {
    return std::nullopt;
  }
  const TopologyLevel& level = context.ledger->nodes().level(terms.front().topology_key);
  int tries_left = kMaxDomainsTried;
  std::optional<Assignments> found;
  any_domain_choice(context, job, Levels::kOnlyRequired, [&](const DomainChoice& choice) {
    const DomainChoice::Limits limits = choice.limits(context, job);
    const CapacityCounter counter(context, job, choice.model_names, Occupancy::kCurrent,
                                  &limits.inside);
    for (const Domain& domain : level.domains()) {
      if (!counter.might_hold(domain)) continue;
      const DomainChoice inner{{&domain}, choice.model_names, limits.within(level, domain)};
      if (auto assignments = place_job(context, job, ahead, inner)) found = std::move(*assignments);
      if (found || --tries_left == 0) return true;
    }
    return false;
  });
  if (tries_left == 0) context.placer->narrow_failure_scope(FailureScope::kThisJob);
  return found;
}

// A gang that has not asked to be gathered is scattered if that keeps it off nodes that have a
// PreferNoSchedule taint.
Assignments with_fewest_soft_taints(const PlacementContext& context, const Job& job,
                                    const ReservedQuota* ahead, Assignments gathered) {
  const NodeIndex& nodes = context.ledger->nodes();
  const auto taints_of = [&nodes](const Assignments& assignments) {
    std::int64_t sum = 0;
    for (const Assignment& one : assignments) {
      const auto tolerance = nodes.tolerance_of(one.member->pod->request.tolerations);
      for (const auto& [taints, tainted] : tolerance->by_soft_taints) {
        if (tainted.contains(nodes.rank_of(one.decision.node))) sum += taints;
      }
    }
    return sum;
  };
  const std::int64_t taints = nodes.has_soft_taints() ? taints_of(gathered) : 0;
  if (taints == 0) return gathered;
  auto scattered = place_job(context, job, ahead, DomainChoice());
  return scattered && taints_of(*scattered) < taints ? std::move(*scattered) : std::move(gathered);
}

// The levels that the job and its groups require, each after the words that lead up to its name.
std::vector<std::pair<std::string, std::string>> required_levels_of(const Job& job) {
  constexpr std::size_t kMaxNamed = 4;
  std::vector<std::pair<std::string, std::string>> all;
  if (!job.topology.required_level.empty()) {
    all.emplace_back("within one", job.topology.required_level);
  }
  for (const MemberGroup& group : job.groups) {
    if (!group.is_required || group.level.empty() || group.level == job.topology.required_level) {
      continue;
    }
    std::pair rule(fmt::format("with {} within one", group.description), group.level);
    if (all.size() < kMaxNamed && !contains(all, rule)) all.push_back(std::move(rule));
  }
  return all;
}

std::string describe_requirements(const Job& job) {
  std::string text = fmt::format("The gang {} needs {} to start together", in_quotes(job.gang),
                                 count_of(job.required.size(), "pod"));
  if (job.gang.empty()) {
    text = job.first().pod->constraints->scheduling->gang.empty()
               ? "It must run with the other pods of its ComputeDomain"
               : "It must run with its gang";
  }
  for (const auto& [words, level] : required_levels_of(job)) {
    text += fmt::format(", {} {}", words, in_quotes(level));
  }
  return job.topology.one_model ? text + ", on one GPU model" : text;
}

// A member takes a reservation if it can, although its affinity may then tie the others to a node
// that has no room for them.
std::optional<Assignments> without_reservations(const PlacementContext& context, const Job& job,
                                                const ReservedQuota* ahead) {
  if (job.required.size() < 2 || !job.has_reservations()) return std::nullopt;
  Job plain = job;
  std::map<PodId, const JobMember*> originals;
  for (const JobMember& member : job.required) originals[member.id] = &member;
  for (const JobMember& member : job.extra_members) originals[member.id] = &member;
  for (JobMember& member : plain.required) member.reservations.clear();
  for (JobMember& member : plain.extra_members) member.reservations.clear();
  auto found = find_assignments(context, plain, ahead, {});
  if (!found) return std::nullopt;
  for (Assignment& assignment : *found) assignment.member = originals.at(assignment.member->id);
  return std::move(*found);
}

// `cause` is the refusal of the member that found no room. It is absent if no domain was worth
// trying.
Refusal refusal_of_gang(const PlacementContext& context, const Job& job,
                        std::optional<Refusal> cause) {
  if (!cause) {
    if (auto alone = context.placer->place(*job.first().pod); !alone) {
      cause = std::move(alone.error());
    }
  }
  const auto with_cause = [&](Reason reason, const std::string& text) {
    const Request& request = job.first().pod->request;
    return Refusal::of(reason, fmt::format("{}. {}", text, explain(*cause, request)));
  };
  if (cause && !cause->message.empty() && cause->reason != Reason::kConstrained) {
    return with_cause(cause->reason, describe_requirements(job));
  }
  for (const auto& [words, level] : required_levels_of(job)) {
    if (!context.topology().level(level).labelled().empty()) continue;
    return Refusal::of(
        Reason::kGangTooLarge,
        fmt::format("Can never fit. {}, but no node has the label or level {}. Is it misspelt?",
                    describe_requirements(job), in_quotes(level)));
  }
  if (!could_ever_fit(context, job)) {
    return Refusal::of(Reason::kGangTooLarge,
                       fmt::format("Can never fit. {}, which the nodes could not hold even when "
                                   "empty.",
                                   describe_requirements(job)));
  }
  Refusal refusal = Refusal::of(Reason::kGangLacksRoom,
                                describe_requirements(job) + ", and there is not enough room.");
  if (cause) {
    refusal.nodes = std::move(cause->nodes);
    refusal.resource = std::move(cause->resource);
  }
  return refusal;
}

}  // namespace

tl::expected<Assignments, Refusal> find_assignments(const PlacementContext& context, const Job& job,
                                                    const ReservedQuota* ahead,
                                                    std::span<const PlannedBooking> plan) {
  const DomainChoice anywhere;
  const bool is_alone = job.gang.empty() && !job.has_topology_rules();
  if (is_alone && job.neighbours.empty()) return place_job(context, job, ahead, anywhere);

  // The limit comes first, since no node would help with that.
  if (!is_alone && context.quota->is_enabled() && job.has_one_queue() &&
      job.extra_members.empty() && !job.has_reservations()) {
    if (auto refusal =
            refusal_by_quota(*context.quota, job.first().queue, job.cost(context), ahead)) {
      return tl::unexpected(refusal_of_gang(context, job, std::move(refusal)));
    }
  }
  // Counting the room for a gang may visit every node, so a small one is simply tried first.
  std::optional<tl::expected<Assignments, Refusal>> tried;
  if (!job.has_topology_rules() && job.required.size() <= kSmallGang &&
      narrower_levels(context, job).empty() &&
      context.placer->index().fits_anywhere(job.first().pod->request)) {
    tried = place_job(context, job, ahead, anywhere);
    if (*tried) return std::move(*tried);
  }
  std::optional<Assignments> found;
  std::optional<Refusal> cause;
  any_domain_choice(context, job, Levels::kNarrowestFirst, [&](const DomainChoice& domain) {
    auto assignments = tried ? std::move(*tried) : place_job(context, job, ahead, domain);
    if (assignments) {
      found = std::move(*assignments);
    } else if (!cause || *cause == Refusal{Reason::kConstrained}) {
      cause = std::move(assignments.error());
    }
    return found.has_value();
  });
  if (found) {
    return job.has_topology_rules()
               ? std::move(*found)
               : with_fewest_soft_taints(context, job, ahead, std::move(*found));
  }
  if (is_alone) return place_job(context, job, ahead, anywhere);
  if (auto assignments = cause ? follow_plan(context, job, ahead, plan) : std::nullopt) {
    return std::move(*assignments);
  }
  if (auto assignments = cause ? search_domains(context, job, ahead) : std::nullopt) {
    return std::move(*assignments);
  }
  if (auto assignments = cause ? in_one_affinity_domain(context, job, ahead) : std::nullopt) {
    return std::move(*assignments);
  }
  if (auto assignments = without_reservations(context, job, ahead)) return std::move(*assignments);
  return tl::unexpected(refusal_of_gang(context, job, std::move(cause)));
}

bool lacks_room_for_largest_members(const PlacementContext& context, const Job& job) {
  if (!job.extra_members.empty()) return false;
  Job largest{
      .gang = job.gang, .topology = job.topology, .anchor = job.anchor, .has_gpus = job.has_gpus};
  for (const JobMember& member : job.required) {
    if (!are_alike(*member.pod, *job.first().pod)) break;
    largest.required.push_back(member);
  }
  return !any_domain_choice(context, largest, Levels::kOnlyRequired,
                            [](const DomainChoice& /*choice*/) { return true; });
}

}  // namespace kerf
