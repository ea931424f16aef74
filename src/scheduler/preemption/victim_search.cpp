#include "scheduler/preemption/victim_search.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <absl/functional/function_ref.h>

#include "scheduler/filters/pod_affinity.h"
#include "scheduler/filters/volumes.h"
#include "scheduler/preemption/group_estimates.h"
#include "scheduler/topology/capacity_counter.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

constexpr int kTriesWithGroups = 16;

template <typename Unit>
void round_down(Amount<Unit>& amount) {
  amount = Amount<Unit>(
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(amount.count()))));
}

// A request that is at most as large, and that many similar requests have in common.
Request rounded_down(Request request) {
  round_down(request.cpu);
  round_down(request.memory);
  if (request.gpu.is_share()) {
    round_down(request.gpu.each);
    round_down(request.gpu.memory);
    round_down(request.gpu.memory_part);
  }
  return request;
}

class VictimSearch {
 public:
  VictimSearch(const PlacementContext& context, const GangTracker& gangs, const Job& job,
               const NodeSet& nodes, const VictimSearchRules& rules)
      : context_(context),
        gangs_(&gangs),
        job_(&job),
        nodes_(&nodes),
        rules_(&rules),
        progress_(rules.progress != nullptr ? rules.progress : &unlimited_),
        level_(&required_level(context, job)) {}

  std::optional<Plan> run() && {
    progress_->is_cut_off = false;
    const std::vector<std::string>& allowed = rules_->model_names;
    for (const std::vector<std::string>& models : model_choices(context_, *job_)) {
      if (!models.empty() && !allowed.empty() &&
          !std::ranges::binary_search(allowed, models.front())) {
        continue;
      }
      NoPlan end = search(models);
      if (end == NoPlan::kEstimatesTooLow) {
        progress_->needs_exact_estimates = true;
        end = search(models);
      }
      if (end == NoPlan::kCutOff) {
        progress_->is_cut_off = !best_;
        break;
      }
    }
    return best_ ? std::optional(std::move(best_->plan)) : std::nullopt;
  }

 private:
  struct Found {
    Plan plan;
    std::vector<std::string> models;
    DomainId domain;
  };

  const NodeIndex& index() const { return context_.ledger->nodes(); }
  bool is_out_of_budget() const {
    return progress_->budget != nullptr && progress_->budget->is_spent();
  }

  // Searches the domains for one choice of models, and says why it has made no further plan.
  NoPlan search(const std::vector<std::string>& models) {
    const std::optional<MembersToPlace> members = prepare(models);
    if (!members) return NoPlan::kCutOff;
    const CapacityCounter counter(context_, *job_, models, Occupancy::kEmpty, nodes_);
    std::size_t plans = 0;
    for (const DomainId id : domains_by_estimate(*members)) {
      if (!is_open_to(context_, *job_, id) ||
          (members->pods.size() > 1 && !counter.might_hold((*level_)[id]))) {
        continue;
      }
      NodeSet domain = index().none();
      (*level_)[id].add_to(domain);
      domain &= *nodes_;
      auto plan = plan_in(*members, domain);
      if (plan) {
        keep_if_better({std::move(*plan), models, id});
        if (++plans == kPlansCompared) break;
        continue;
      }
      if (plan.error() != NoPlan::kImpossible) return plan.error();
      if (members->exhausted != nullptr) *members->exhausted |= domain;
      if (level_->domains().size() > 1 && is_out_of_budget()) return NoPlan::kCutOff;
    }
    return NoPlan::kImpossible;
  }

  // The estimates can mislead a group into a domain that cannot be cleared. The search then starts
  // again without that domain.
  tl::expected<Plan, NoPlan> plan_in(const MembersToPlace& members, const NodeSet& domain) const {
    if (job_->groups.empty()) {
      MemberLimits none;
      return find_victims_in(context_, *gangs_, *job_, *rules_, members, domain, none);
    }
    NodeSet nodes = domain;
    for (int tries = 0; tries < kTriesWithGroups; ++tries) {
      std::optional<MemberLimits> limits = choose_group_domains(context_, *job_, members, nodes);
      if (!limits) break;
      auto plan = find_victims_in(context_, *gangs_, *job_, *rules_, members, domain, *limits);
      if (plan || plan.error() != NoPlan::kImpossible || !limits->failed_member) return plan;
      nodes -= limits->sets[limits->of_member[*limits->failed_member]];
    }
    return tl::unexpected(NoPlan::kImpossible);
  }

  // Absent if the budget was spent before all nodes were estimated.
  std::optional<MembersToPlace> prepare(const std::vector<std::string>& models) {
    MembersToPlace members;
    if (rules_->indexing && rules_->indexing->nodes_with_victims) {
      members.nodes_with_victims = &*rules_->indexing->nodes_with_victims;
    }
    if (rules_->progress != nullptr) {
      members.exhausted = &progress_->exhausted.try_emplace(models, index().none()).first->second;
    }
    for (const JobMember& member : job_->required) {
      members.pods.push_back(
          restricted_to_models(*member.pod, models.empty() ? rules_->model_names : models));
    }
    for (std::size_t i = 0; i < members.pods.size(); ++i) {
      const Pod& pod = members.pods[i];
      if (i > 0 && are_alike(pod, members.pods[i - 1])) continue;
      MembersToPlace::Kind kind{i, context_.placer->index().shape_of(pod.request),
                                *nodes_ & index().selected_by(*pod.constraints->affinity)};
      if (!estimate(pod.request, kind, members)) return std::nullopt;
      remove_closed_nodes(pod, kind);
      if (i == 0 && members.exhausted != nullptr) kind.nodes -= *members.exhausted;
      members.kinds.push_back(std::move(kind));
    }
    return members;
  }

  bool estimate(const Request& request, MembersToPlace::Kind& kind, MembersToPlace& members) const {
    if (!rules_->indexing) {
      kind.estimates = std::make_shared<VictimEstimates>(*context_.ledger, request);
      VictimSet victims(*context_.ledger, *gangs_, rules_->disruption_of, rules_->budgets);
      return kind.estimates->refresh(kind.nodes, victims, nullptr);
    }
    const VictimIndexing& indexing = *rules_->indexing;
    const bool is_exact = progress_->needs_exact_estimates;
    const VictimIndexing::Estimator& estimator = is_exact ? indexing.exact : indexing.shared;
    const Request estimated = is_exact ? request : rounded_down(request);
    members.has_exact_estimates &= estimated == request && estimator.rule == indexing.exact.rule;
    kind.estimates = indexing.index->estimates_for(estimator.rule, estimated, indexing.now);
    VictimSet victims(*context_.ledger, *gangs_, estimator.disruption_of, std::nullopt);
    return kind.estimates->refresh(kind.nodes, victims, progress_->budget);
  }

  // Removes the nodes that the pod's constraints would rule out whichever pods were evicted.
  void remove_closed_nodes(const Pod& pod, MembersToPlace::Kind& kind) const {
    const auto remove = [&](FailureScope scope, absl::FunctionRef<void(NodeSet&)> narrow) {
      const NodeSet before = kind.nodes;
      narrow(kind.nodes);
      if (VictimEstimates::Cursor(*kind.estimates, before - kind.nodes, nullptr).peek() !=
          nullptr) {
        context_.placer->narrow_failure_scope(scope);
      }
    };
    ClusterIndex& cluster = context_.placer->cluster();
    if (const NodeSet* closed = cluster.closed_for_maintenance(*pod.constraints)) {
      remove(FailureScope::kThisJob, [closed](NodeSet& nodes) { nodes -= *closed; });
    }
    if (rules_->safe_priority && !pod.constraints->affinity->pod_anti_affinity.empty()) {
      remove(FailureScope::kSameAffinity, [&](NodeSet& nodes) {
        remove_closed_by_anti_affinity(cluster, pod, *rules_->safe_priority, nodes);
      });
    }
    // The members of a gang may be alike and yet have different volumes.
    const VolumeFilter volumes(cluster, *pod.constraints);
    if (job_->required.size() == 1 && volumes.has_claims() && !volumes.problem()) {
      remove(FailureScope::kThisJob, [&volumes](NodeSet& nodes) { volumes.narrow(nodes); });
    }
  }

  // The domains with enough nodes for the first kind of member, sorted by the estimates of their
  // cheapest such nodes.
  std::vector<DomainId> domains_by_estimate(const MembersToPlace& members) const {
    const MembersToPlace::Kind& kind = members.kinds.front();
    const auto count = static_cast<std::int64_t>(members.kinds.size() > 1 ? members.kinds[1].first
                                                                          : members.pods.size());
    std::vector<std::pair<DisruptionCost, std::int64_t>> sums(level_->domains().size());
    std::vector<std::pair<DisruptionCost, DomainId>> complete;
    VictimEstimates::Cursor cursor(*kind.estimates, kind.nodes & level_->labelled(),
                                   members.nodes_with_victims);
    std::size_t visited = 0;
    for (; complete.size() < sums.size() && cursor.peek() != nullptr; cursor.pop(), ++visited) {
      const auto& [cost, rank] = *cursor.peek();
      const DomainId id = *level_->domain_of(rank);
      auto& [sum, placed] = sums[id.index()];
      if (placed == count) continue;
      const NodeState& empty = context_.ledger->empty_state(index().in_order()[rank]);
      for (std::int64_t copies = copies_on(empty, kind.shape); copies > 0 && placed < count;
           --copies, ++placed) {
        sum += cost;
      }
      if (placed == count) complete.emplace_back(sum, id);
    }
    context_.ledger->work().add(visited / 4);
    std::ranges::sort(complete);
    std::vector<DomainId> ids;
    ids.reserve(complete.size());
    for (const auto& [sum, id] : complete) ids.push_back(id);
    return ids;
  }

  // Among equally cheap plans, the one in the smallest domain wins, which keeps the larger ones
  // whole.
  void keep_if_better(Found found) {
    const auto order = [this](const Found& one) {
      const CapacityCounter counter(context_, *job_, one.models, Occupancy::kEmpty, nodes_);
      return std::tuple(counter.roominess((*level_)[one.domain]), one.models, one.domain);
    };
    if (!best_ || found.plan.disruption < best_->plan.disruption ||
        (found.plan.disruption == best_->plan.disruption && order(found) < order(*best_))) {
      best_ = std::move(found);
    }
  }

  PlacementContext context_;
  const GangTracker* gangs_;
  const Job* job_;
  const NodeSet* nodes_;
  const VictimSearchRules* rules_;
  SearchProgress unlimited_;
  SearchProgress* progress_;
  const TopologyLevel* level_;
  std::optional<Found> best_;
};

}  // namespace

std::optional<Plan> find_victims(const PlacementContext& context, const GangTracker& gangs,
                                 const Job& job, const NodeSet& nodes,
                                 const VictimSearchRules& rules) {
  return VictimSearch(context, gangs, job, nodes, rules).run();
}

}  // namespace kerf
