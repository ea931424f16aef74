#include "scheduler/gang/job_placement.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/gang/reserved_slices.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/ledger/transaction.h"
#include "scheduler/scoring/preferences.h"
#include "scheduler/topology/domain_packer.h"
#include "scheduler/topology/group_search.h"

namespace kerf {
namespace {

// Nested groups multiply the choices. After this many have failed, a group's preference is passed
// over, and after the second number the attempt ends.
constexpr int kFailuresForPreferences = 256;
constexpr int kMaxGroupFailures = 4096;

// One attempt to place a job within one DomainChoice.
class JobPlacement {
 public:
  JobPlacement(const PlacementContext& context, const Job& job, const ReservedQuota* ahead,
               const DomainChoice& domain)
      : context_(context), job_(&job), ahead_(ahead), transaction_(*context.ledger) {
    enter(domain);
  }

  tl::expected<Assignments, Refusal> run() && {
    auto refusal = job_->groups.empty()
                       ? assign_all()
                       : assign_group(GroupTree(*job_), MemberGroup::kJob, *domain_);
    if (refusal) return tl::unexpected(std::move(*refusal));
    share_used_up_reservations();
    return std::move(assignments_);
  }

  std::optional<Assignments> follow(std::span<const PlannedBooking> plan) && {
    if (plan.size() != job_->required.size()) return std::nullopt;
    GroupDomains domains(context_, *job_);
    for (std::size_t i = 0; i < plan.size(); ++i) {
      const auto& [node, booking] = plan[i];
      const JobMember& member = job_->required[i];
      const GpuSet gpus = gpus_of(booking.gpus);
      const Rank rank = context_.ledger->nodes().rank_of(node);
      if (member.id != booking.pod || !domains.allow(member, rank)) return std::nullopt;
      domains.count(member, rank, 1);
      auto decision = context_.placer->place_on(*member.pod, node, gpus);
      if (!decision || !gpus.includes(gpus_of(decision->gpus)) ||
          book({&member, std::move(*decision)})) {
        return std::nullopt;
      }
    }
    return std::move(assignments_);
  }

 private:
  static bool could_replace(const JobMember& extra, const JobMember& member) {
    const PodConstraints& ours = *extra.pod->constraints;
    const PodConstraints& theirs = *member.pod->constraints;
    const bool would_fail_too = are_alike(*extra.pod, *member.pod) &&
                                ours.volume_claims == theirs.volume_claims &&
                                ours.resource_claims.empty() && theirs.resource_claims.empty() &&
                                extra.reservations.empty();
    return !would_fail_too && !member.is_indispensable && extra.need == member.need &&
           extra.vertex == member.vertex;
  }

  // A member that takes a single-use reservation frees the rest of its room for the later members.
  // So those take it too, or it would outlive their binds if the first member's bind failed.
  void share_used_up_reservations() {
    std::map<NodeId, PodId> used_up;
    for (auto& [member, decision, reservation] : assignments_) {
      if (!reservation) {
        if (const PodId* id = find_or_null(used_up, decision.node)) reservation = *id;
      } else if (context_.ledger->find_booking(decision.node, *reservation) == nullptr) {
        used_up[decision.node] = *reservation;
      }
    }
  }

  // Makes the following members go where `choice` says.
  void enter(const DomainChoice& choice) {
    domain_ = &choice;
    current_ = 0;
    limits_.reset();
    if (!choice.domains.empty()) limits_ = choice.limits(context_, *job_);
  }

  bool may_use(const Pod& pod, NodeId node) const {
    return !limits_ || limits_->of(*job_, pod).contains(context_.ledger->nodes().rank_of(node));
  }

  // The functions from here to book() return the refusal, or nothing on success.
  std::optional<Refusal> assign_all() {
    std::vector<bool> tried(job_->extra_members.size());
    for (const JobMember& member : job_->required) {
      auto refusal = assign(member);
      for (std::size_t i = 0; refusal && i < tried.size(); ++i) {
        if (tried[i] || !could_replace(job_->extra_members[i], member)) continue;
        tried[i] = true;
        if (!assign(job_->extra_members[i])) refusal.reset();
      }
      if (refusal) return refusal;
    }
    return std::nullopt;
  }

  // Each group under this one takes the first domain that works for it. Then come the group's own
  // members.
  std::optional<Refusal> assign_group(const GroupTree& tree, std::size_t group,
                                      const DomainChoice& choice) {
    for (const std::size_t child : tree.children_of(group)) {
      std::optional<Refusal> refusal = Refusal{Reason::kConstrained};
      const auto ends_the_search = [&](const DomainChoice& inner) {
        const std::size_t mark = transaction_.mark();
        const std::size_t assigned = assignments_.size();
        refusal = assign_group(tree, child, inner);
        if (!refusal) return true;
        transaction_.undo_to(mark);
        assignments_.resize(assigned);
        return ++group_failures_ >= kMaxGroupFailures;
      };
      if (job_->groups[child].is_required || group_failures_ < kFailuresForPreferences) {
        any_group_choice(context_, *job_, tree, child, choice, ends_the_search);
      } else {
        ends_the_search(choice);
      }
      if (refusal) return refusal;
    }
    enter(choice);
    for (const JobMember* member : tree.members_of(group)) {
      if (auto refusal = member->group == group ? assign(*member) : std::nullopt) return refusal;
    }
    return std::nullopt;
  }

  std::optional<Refusal> assign(const JobMember& member) {
    for (const BookingRef reservation : member.reservations) {
      if (take_reservation(reservation, member)) return std::nullopt;
    }
    const auto models = models_within_quota(member);
    if (!models) return models.error();
    auto decision =
        models->empty() ? place(*member.pod) : place(restricted_to_models(*member.pod, *models));
    if (!decision && model_limit_ && is_due_to_model_limit(*member.pod, decision.error())) {
      return model_limit_;
    }
    if (!decision) return std::move(decision.error());
    return book({&member, std::move(*decision)});
  }

  // Whether the nodes that the pod could use are those of a model for which its queue has no quota.
  bool is_due_to_model_limit(const Pod& pod, const Refusal& with_other_models) {
    const auto never_fits = [](const Refusal& one) {
      return kind_of(one.reason) == ReasonKind::kNeverFits;
    };
    if (!never_fits(with_other_models) && with_other_models.reason != Reason::kConstrained) {
      return false;
    }
    const auto with_any = place(restricted_to_models(pod, domain_->model_names));
    return with_any || (never_fits(with_other_models) && !never_fits(with_any.error()));
  }

  std::optional<Refusal> book(Assignment assignment) {
    const JobMember& member = *assignment.member;
    const bool is_last = assignments_.size() + 1 == job_->required.size();
    if (!is_last || context_.quota->is_enabled()) {
      const Booking booking = booking_for(member.id, *member.pod, assignment.decision);
      if (context_.quota->is_enabled()) {
        // A reservation got its quota when it was placed, so it does not yield to an earlier job.
        auto refusal = refusal_by_quota(
            *context_.quota, member.queue,
            cost_once_booked(context_, *member.pod, assignment.decision.node, booking),
            assignment.reservation ? nullptr : ahead_);
        if (refusal) return refusal;
      }
      if (!is_last) transaction_.place(assignment.decision.node, booking);
    }
    assignments_.push_back(std::move(assignment));
    return std::nullopt;
  }

  bool take_reservation(BookingRef reservation, const JobMember& member) {
    const auto [node, id] = reservation;
    const Booking* found = context_.ledger->find_booking(node, id);
    if (found == nullptr || found->state != BookingState::kReserved ||
        !may_use(*member.pod, node)) {
      return false;
    }
    const Booking reserved = *found;
    const std::size_t mark = transaction_.mark();
    transaction_.release(id, node);
    const GpuSet gpus = gpus_of(reserved.gpus);
    auto decision = context_.placer->place_on(
        restricted_to_models(*member.pod, domain_->model_names), node, gpus);
    if (decision) move_onto_reserved_slices(*context_.ledger, reserved, *decision);
    if (!decision || (!decision->gpus.empty() && !gpus.overlaps(gpus_of(decision->gpus))) ||
        (is_reusable(*reserved.constraints) && !leaves_mig_room(reserved.gpus, decision->gpus)) ||
        book({&member, *decision, id})) {
      transaction_.undo_to(mark);
      return false;
    }
    if (is_reusable(*reserved.constraints)) {
      transaction_.record(
          node, remainder_after(reserved, booking_for(member.id, *member.pod, *decision)));
    }
    return true;
  }

  // The GPU models of the domain choice for which the member's queue has quota. Empty means any.
  tl::expected<std::vector<std::string>, Refusal> models_within_quota(const JobMember& member) {
    const Quota& quota = *context_.quota;
    model_limit_.reset();
    if (!quota.is_enabled()) return domain_->model_names;
    const Pod& pod = *member.pod;
    const Shape& shape = context_.placer->index().shape_of(pod.request);
    auto refusal =
        refusal_by_quota(quota, member.queue,
                         quota.cost_model().least(pod.request, shape, *pod.constraints), ahead_);
    if (refusal) return tl::unexpected(std::move(*refusal));

    std::vector<std::string> allowed;
    for (const CostModel::GpuType& gpu_type : quota.cost_model().gpu_types()) {
      if (pod.request.gpu.is_none() || !shape.accepts(gpu_type.id) ||
          (!domain_->model_names.empty() && domain_->model_names.front() != gpu_type.model_name)) {
        continue;
      }
      auto here =
          refusal_by_quota(quota, member.queue,
                           quota.cost_model().on(gpu_type, pod.request, *pod.constraints), ahead_);
      if (here) {
        refusal = std::move(here);
      } else {
        allowed.push_back(gpu_type.model_name);
      }
    }
    if (!refusal) return domain_->model_names;
    if (allowed.empty()) return tl::unexpected(std::move(*refusal));
    model_limit_ = std::move(refusal);
    return allowed;
  }

  // The node that the pod should have if it can: that of the rank before it, or its own old one.
  std::optional<NodeId> first_choice_for(const Pod& pod) const {
    if (job_->required.size() == 1) {
      return limits_ ? context_.ledger->find_node(pod.nominated_node) : std::nullopt;
    }
    if (assignments_.empty() || !pod.constraints->rank || pod.request.gpu.is_none() ||
        Preferences::are_stated_by(pod)) {
      return std::nullopt;
    }
    return assignments_.back().decision.node;
  }

  tl::expected<Decision, Refusal> place(const Pod& pod) {
    if (const auto node = first_choice_for(pod); node && may_use(pod, *node)) {
      if (auto decision = context_.placer->place_on(pod, *node)) return std::move(*decision);
    }
    if (!limits_) {
      auto decision = context_.placer->place(pod);
      if (!decision || job_->required.size() > 1) return decision;
      return context_.packer->improve(pod, std::move(*decision));
    }
    if (job_->may_stay_outside(pod)) return place_among(pod, limits_->inside_or_outside);
    // The domains before the current one had no room for the previous member. They are tried
    // again only for a different request.
    if (!assignments_.empty() && assignments_.back().member->pod->request != pod.request) {
      current_ = 0;
    }
    for (; current_ + 1 < domain_->domains.size(); ++current_) {
      NodeSet nodes = context_.ledger->nodes().none();
      domain_->domains[current_]->add_to(nodes);
      nodes &= limits_->inside;
      if (auto decision = context_.placer->place_among(pod, nodes)) return std::move(*decision);
    }
    auto decision = place_among(pod, limits_->inside);
    if (!decision) current_ = 0;
    return decision;
  }

  // Only a search of all nodes can say why it has failed.
  tl::expected<Decision, Refusal> place_among(const Pod& pod, const NodeSet& nodes) const {
    if (job_->topology.required_level.empty() && nodes == context_.ledger->nodes().all()) {
      return context_.placer->place(pod);
    }
    if (auto decision = context_.placer->place_among(pod, nodes)) return std::move(*decision);
    return tl::unexpected(Refusal{Reason::kConstrained});
  }

  PlacementContext context_;
  const Job* job_;
  const ReservedQuota* ahead_;
  Transaction transaction_;
  const DomainChoice* domain_ = nullptr;
  std::optional<DomainChoice::Limits> limits_;  // Absent if members may go anywhere.

  std::optional<Refusal> model_limit_;  // Why the current member may not use some GPU model.
  std::size_t current_ = 0;             // A position in the domains of `domain_`.
  int group_failures_ = 0;
  Assignments assignments_;
};

}  // namespace

std::optional<Refusal> refusal_by_quota(const Quota& quota, QueueId queue, const Amounts& cost,
                                        const ReservedQuota* ahead) {
  if (const auto blocker = quota.blocker(queue, cost)) return quota.explain(*blocker);
  for (; ahead != nullptr; ahead = ahead->further) {
    Amounts total = cost;
    for (std::size_t key = 0; key < total.size(); ++key) {
      if (total[key] > 0) total[key] += ahead->cost[key];
    }
    const auto blocker = quota.blocker(ahead->under.value_or(queue), total);
    if (!blocker || blocker->queue == QueueTree::kRoot) continue;
    Refusal refusal = quota.explain(*blocker);
    refusal.message +=
        fmt::format(" That includes the quota reserved for {}, which {}.", in_quotes(ahead->name),
                    ahead->under ? "has waited longer" : "is ahead in the queue");
    return refusal;
  }
  return std::nullopt;
}

// The GPUs of a claim that is allocated already are in no request or decision. Only the ledger
// knows whether another pod is charged for them.
Amounts cost_once_booked(const PlacementContext& context, const Pod& pod, NodeId node,
                         const Booking& booking) {
  const CostModel& cost_model = context.quota->cost_model();
  const auto is_allocated = [](const ResourceClaimUse& use) { return use.allocation.has_value(); };
  if (std::ranges::none_of(pod.constraints->resource_claims, is_allocated)) {
    return cost_model.of(node, booking);
  }
  Transaction trial(*context.ledger);
  trial.record(node, booking);
  return cost_model.of(node, *context.ledger->find_booking(node, booking.pod));
}

// The members' preferences may scatter them so that the last ones find no room. A preference must
// not keep a gang waiting, so it is then placed without them.
tl::expected<Assignments, Refusal> place_job(const PlacementContext& context, const Job& job,
                                             const ReservedQuota* ahead,
                                             const DomainChoice& domain) {
  auto assignments = JobPlacement(context, job, ahead, domain).run();
  const auto has_preferences = [&context](const JobMember& member) {
    return Preferences::exist_for(context.ledger->nodes(), *member.pod);
  };
  if (assignments || job.required.size() == 1 ||
      std::ranges::none_of(job.required, has_preferences)) {
    return assignments;
  }
  const Placer::Mode mode = context.placer->without_preferences();
  return JobPlacement(context, job, ahead, domain).run();
}

std::optional<Assignments> follow_plan(const PlacementContext& context, const Job& job,
                                       const ReservedQuota* ahead,
                                       std::span<const PlannedBooking> plan) {
  const DomainChoice anywhere;
  return JobPlacement(context, job, ahead, anywhere).follow(plan);
}

}  // namespace kerf
