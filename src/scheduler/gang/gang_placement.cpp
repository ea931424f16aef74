#include "scheduler/gang/gang_placement.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/gang/gang_search.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/ledger/transaction.h"
#include "scheduler/scoring/preferences.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

constexpr std::size_t kSmallGang = 8;
// The trial placements that one attempt may spend on search_gang().
constexpr std::int64_t kSearchSteps = 8192;

// What a queue would be charged for the booking. The GPUs of a claim that is allocated already are
// in no request or decision. Only the ledger knows whether another pod is charged for them.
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

// One attempt to place a job within one DomainChoice.
class JobPlacement {
 public:
  JobPlacement(const PlacementContext& context, const Job& job, const ReservedQuota* ahead,
               const DomainChoice& domain)
      : context_(context),
        job_(&job),
        ahead_(ahead),
        domain_(&domain),
        transaction_(*context.ledger) {}

  tl::expected<Assignments, Refusal> run() && {
    std::vector<bool> tried(job_->extra_members.size());
    for (const JobMember& member : job_->required) {
      auto refusal = assign(member);
      for (std::size_t i = 0; refusal && i < tried.size(); ++i) {
        if (tried[i] || !could_replace(job_->extra_members[i], member)) continue;
        tried[i] = true;
        if (!assign(job_->extra_members[i])) refusal.reset();
      }
      if (refusal) return tl::unexpected(std::move(*refusal));
    }
    return std::move(assignments_);
  }

  std::optional<Assignments> follow(std::span<const PlannedBooking> plan) && {
    if (plan.size() != job_->required.size()) return std::nullopt;
    for (std::size_t i = 0; i < plan.size(); ++i) {
      const auto& [node, booking] = plan[i];
      const JobMember& member = job_->required[i];
      const GpuSet gpus = gpus_of(booking.gpus);
      if (member.id != booking.pod) return std::nullopt;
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

  // assign() and book() return the refusal, or nothing on success.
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
        !domain_->nodes_for(*context_.ledger, *job_, *member.pod)
             .contains(context_.ledger->nodes().rank_of(node))) {
      return false;
    }
    const Booking reserved = *found;
    const std::size_t mark = transaction_.mark();
    transaction_.release(id, node);
    const GpuSet gpus = gpus_of(reserved.gpus);
    const auto decision = context_.placer->place_on(
        restricted_to_models(*member.pod, domain_->model_names), node, gpus);
    if (!decision || (!decision->gpus.empty() && !gpus.overlaps(gpus_of(decision->gpus))) ||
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

  tl::expected<Decision, Refusal> place(const Pod& pod) {
    if (domain_->domains.empty()) return context_.placer->place(pod);
    if (job_->may_stay_outside(pod)) {
      auto decision =
          context_.placer->place_among(pod, domain_->nodes_for(*context_.ledger, *job_, pod));
      if (decision) return std::move(*decision);
      return tl::unexpected(Refusal{Reason::kConstrained});
    }
    // The domains before the current one had no room for the previous member. They are tried
    // again only for a different request.
    if (!assignments_.empty() && assignments_.back().member->pod->request != pod.request) {
      current_ = 0;
    }
    for (; current_ < domain_->domains.size(); ++current_) {
      NodeSet nodes = context_.ledger->nodes().none();
      domain_->domains[current_]->add_to(nodes);
      if (auto decision = context_.placer->place_among(pod, nodes)) return std::move(*decision);
    }
    current_ = 0;
    return tl::unexpected(Refusal{Reason::kConstrained});
  }

  PlacementContext context_;
  const Job* job_;
  const ReservedQuota* ahead_;
  const DomainChoice* domain_;
  Transaction transaction_;

  std::optional<Refusal> model_limit_;  // Why the current member may not use some GPU model.
  std::size_t current_ = 0;
  Assignments assignments_;
};

// The members' preferences may scatter them so that the last ones find no room. A preference must
// not keep a gang waiting, so it is then placed without them.
tl::expected<Assignments, Refusal> place_gang(const PlacementContext& context, const Job& job,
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
  any_domain_choice(context, job, [&](const DomainChoice& domain) {
    found = search_gang(context, job, domain, is_within_quota, steps);
    return found || steps <= 0;
  });
  // A search that gave up says nothing about larger jobs.
  if (steps <= 0) context.placer->narrow_failure_scope(FailureScope::kThisJob);
  return found;
}

std::string describe_requirements(const Job& job) {
  std::string text = job.gang.empty()
                         ? "It must run with its gang"
                         : fmt::format("The gang {} needs {} to start together",
                                       in_quotes(job.gang), count_of(job.required.size(), "pod"));
  if (!job.topology.required_level.empty()) {
    text += ", within one " + in_quotes(job.topology.required_level);
  }
  return job.topology.one_model ? text + ", on one GPU model" : text;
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
  if (required_level(*context.ledger, job).labelled().empty() &&
      !job.topology.required_level.empty()) {
    return Refusal::of(Reason::kGangTooLarge,
                       fmt::format("Can never fit. {}, but no node has that label. Is it misspelt?",
                                   describe_requirements(job)));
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

std::optional<Refusal> refusal_by_quota(const Quota& quota, QueueId queue, Amounts cost,
                                        const ReservedQuota* ahead) {
  if (const auto blocker = quota.blocker(queue, cost)) return quota.explain(*blocker);
  if (ahead == nullptr) return std::nullopt;
  for (std::size_t key = 0; key < cost.size(); ++key) {
    if (cost[key] > 0) cost[key] += ahead->cost[key];
  }
  const auto blocker = quota.blocker(queue, cost);
  if (!blocker || blocker->queue == QueueTree::kRoot) return std::nullopt;
  Refusal refusal = quota.explain(*blocker);
  refusal.message +=
      fmt::format(" That includes the quota reserved for {}, which is ahead in the queue.",
                  in_quotes(ahead->name));
  return refusal;
}

tl::expected<Assignments, Refusal> find_assignments(const PlacementContext& context, const Job& job,
                                                    const ReservedQuota* ahead,
                                                    std::span<const PlannedBooking> plan) {
  const DomainChoice anywhere;
  if (job.gang.empty() && job.topology.empty()) {
    return JobPlacement(context, job, ahead, anywhere).run();
  }

  // The limit comes first, since no node would help with that.
  if (context.quota->is_enabled() && job.has_one_queue() && job.extra_members.empty() &&
      !job.has_reservations()) {
    if (auto refusal =
            refusal_by_quota(*context.quota, job.first().queue, job.cost(context), ahead)) {
      return tl::unexpected(refusal_of_gang(context, job, std::move(refusal)));
    }
  }
  // Counting the room for a gang may visit every node, so a small one is simply tried first.
  std::optional<tl::expected<Assignments, Refusal>> tried;
  if (job.topology.empty() && job.required.size() <= kSmallGang &&
      context.placer->index().fits_anywhere(job.first().pod->request)) {
    tried = place_gang(context, job, ahead, anywhere);
    if (*tried) return std::move(*tried);
  }
  std::optional<Assignments> found;
  std::optional<Refusal> cause;
  any_domain_choice(context, job, [&](const DomainChoice& domain) {
    auto assignments = tried ? std::move(*tried) : place_gang(context, job, ahead, domain);
    if (assignments) {
      found = std::move(*assignments);
    } else if (!cause) {
      cause = std::move(assignments.error());
    }
    return found.has_value();
  });
  if (found) return std::move(*found);
  if (auto assignments =
          cause ? JobPlacement(context, job, ahead, anywhere).follow(plan) : std::nullopt) {
    return std::move(*assignments);
  }
  if (auto assignments = cause ? search_domains(context, job, ahead) : std::nullopt) {
    return std::move(*assignments);
  }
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
  return !any_domain_choice(context, largest, [](const DomainChoice& /*choice*/) { return true; });
}

}  // namespace kerf
