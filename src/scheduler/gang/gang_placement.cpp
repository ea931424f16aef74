#include "scheduler/gang/gang_placement.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/ledger/transaction.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

// One attempt, in one scope.
class Seating {
 public:
  Seating(const Workbench& bench, const Job& job, const Ahead* ahead, const Scope& scope)
      : bench_(bench), job_(&job), ahead_(ahead), scope_(&scope), transaction_(*bench.ledger) {
    for (const std::vector<NodeId>& tier : scope.tiers) tiers_.emplace_back(tier);
  }

  tl::expected<Seats, Refusal> run() && {
    std::vector<bool> tried(job_->spares.size());
    for (const Member& member : job_->required) {
      auto refusal = seat(member);
      for (std::size_t i = 0; refusal && i < tried.size(); ++i) {
        if (tried[i] || !could_stand_in(job_->spares[i], member)) continue;
        tried[i] = true;
        if (!seat(job_->spares[i])) refusal.reset();
      }
      if (refusal) return tl::unexpected(std::move(*refusal));
    }
    return std::move(seats_);
  }

  std::optional<Seats> follow(std::span<const std::pair<NodeId, Booking>> plan) && {
    if (plan.size() != job_->required.size()) return std::nullopt;
    for (std::size_t i = 0; i < plan.size(); ++i) {
      const auto& [node, booking] = plan[i];
      const Member& member = job_->required[i];
      const GpuSet gpus = gpus_of(booking.gpus);
      if (member.id != booking.pod) return std::nullopt;
      auto decision = bench_.placer->place_on(*member.pod, node, gpus);
      if (!decision || !gpus.includes(gpus_of(decision->gpus)) ||
          book({&member, std::move(*decision)})) {
        return std::nullopt;
      }
    }
    return std::move(seats_);
  }

 private:
  static bool could_stand_in(const Member& spare, const Member& member) {
    const Traits& ours = *spare.pod->traits;
    const Traits& theirs = *member.pod->traits;
    const bool would_fail_too = spare.pod->request == member.pod->request &&
                                ours.affinity == theirs.affinity && ours.claims == theirs.claims &&
                                ours.device_claims.empty() && theirs.device_claims.empty() &&
                                spare.reservations.empty();
    return !would_fail_too && ours.tenancy->gang == theirs.tenancy->gang &&
           (!member.fills_a_role || ours.tenancy->role == theirs.tenancy->role);
  }

  // Both return why not.
  std::optional<Refusal> seat(const Member& member) {
    for (const Lodging reservation : member.reservations) {
      if (take(reservation, member)) return std::nullopt;
    }
    const auto models = models_within_quota(member);
    if (!models) return models.error();
    auto decision = models->empty() ? place(*member.pod) : place(kept_to(*member.pod, *models));
    if (!decision) return std::move(decision.error());
    return book({&member, std::move(*decision)});
  }

  std::optional<Refusal> book(Seat seat) {
    const Member& member = *seat.member;
    const bool is_last = seats_.size() + 1 == job_->required.size();
    if (!is_last || bench_.quota->is_on()) {
      const Booking booking = booking_for(member.id, *member.pod, seat.decision);
      if (bench_.quota->is_on()) {
        // Room that is reserved was granted before anybody else came.
        auto refusal = refusal_by_quota(*bench_.quota, member.queue,
                                        bench_.quota->measure().of(seat.decision.node, booking),
                                        seat.reservation ? nullptr : ahead_);
        if (refusal) return refusal;
      }
      if (!is_last) transaction_.place(seat.decision.node, booking);
    }
    seats_.push_back(std::move(seat));
    return std::nullopt;
  }

  bool take(Lodging reservation, const Member& member) {
    const auto [node, id] = reservation;
    const Booking* found = bench_.ledger->find_booking(node, id);
    if (found == nullptr || found->tenure != Tenure::kReserved || !scope_->contains(node)) {
      return false;
    }
    const Booking reserved = *found;
    const std::size_t mark = transaction_.mark();
    transaction_.release(id, node);
    const GpuSet gpus = gpus_of(reserved.gpus);
    const auto decision =
        bench_.placer->place_on(kept_to(*member.pod, scope_->model_names), node, gpus);
    if (!decision || (!decision->gpus.empty() && !gpus.overlaps(gpus_of(decision->gpus))) ||
        book({&member, *decision, id})) {
      transaction_.undo_to(mark);
      return false;
    }
    if (is_reusable(*reserved.traits)) {
      transaction_.record(node,
                          left_beside(reserved, booking_for(member.id, *member.pod, *decision)));
    }
    return true;
  }

  // Those of the scope's models that its queue may have more of. Empty if that is any.
  tl::expected<std::vector<std::string>, Refusal> models_within_quota(const Member& member) const {
    const Quota& quota = *bench_.quota;
    if (!quota.is_on()) return scope_->model_names;
    const Pod& pod = *member.pod;
    const Shape& shape = bench_.placer->index().shape_of(pod.request);
    auto refusal = refusal_by_quota(quota, member.queue,
                                    quota.measure().least(pod.request, shape, *pod.traits), ahead_);
    if (refusal) return tl::unexpected(std::move(*refusal));

    std::vector<std::string> allowed;
    for (const Measure::Card& card : quota.measure().cards()) {
      if (pod.request.gpu.is_none() || !shape.accepts(card.id) ||
          (!scope_->model_names.empty() && scope_->model_names.front() != card.model_name)) {
        continue;
      }
      auto here = refusal_by_quota(quota, member.queue,
                                   quota.measure().on(card, pod.request, *pod.traits), ahead_);
      here ? void(refusal = std::move(here)) : allowed.push_back(card.model_name);
    }
    if (!refusal) return scope_->model_names;
    if (allowed.empty()) return tl::unexpected(std::move(*refusal));
    return allowed;
  }

  tl::expected<Decision, Refusal> place(const Pod& pod) {
    if (tiers_.empty()) return bench_.placer->place(pod);
    // The tiers before this one had no room for the last member, if that was like this one.
    if (!seats_.empty() && seats_.back().member->pod->request != pod.request) tier_ = 0;
    for (; tier_ < tiers_.size(); ++tier_) {
      if (auto decision = bench_.placer->place_among(pod, tiers_[tier_])) {
        return std::move(*decision);
      }
    }
    tier_ = 0;
    return tl::unexpected(Refusal{Reason::kConstrained});
  }

  Workbench bench_;
  const Job* job_;
  const Ahead* ahead_;
  const Scope* scope_;
  Transaction transaction_;
  std::vector<Shortlist> tiers_;
  std::size_t tier_ = 0;
  Seats seats_;
};

std::string wishes_of(const Job& job) {
  std::string words = job.gang.empty()
                          ? "It must run with its gang"
                          : fmt::format("The gang {} needs {} to start together",
                                        in_quotes(job.gang), count_of(job.required.size(), "pod"));
  if (!job.required_level.empty()) words += ", within one " + in_quotes(job.required_level);
  return job.one_model ? words + ", on one GPU model" : words;
}

// `cause` is that of the member that found no room, if it came to trying.
Refusal refusal_of_gang(const Workbench& bench, const Job& job, std::optional<Refusal> cause) {
  if (!cause) {
    if (auto alone = bench.placer->place(*job.first().pod); !alone) {
      cause = std::move(alone.error());
    }
  }
  const auto with_cause = [&](Reason reason, const std::string& words) {
    const Request& request = job.first().pod->request;
    return Refusal::of(reason, fmt::format("{}. {}", words, explain(*cause, request)));
  };
  if (cause && !cause->words.empty() && cause->reason != Reason::kConstrained) {
    return with_cause(cause->reason, wishes_of(job));
  }
  if (scopes_for(bench, job, bench.placer->index().nodes(), Room::kWhenEmpty).empty()) {
    return Refusal::of(Reason::kGangTooLarge,
                       fmt::format("Can never fit. {}, which the nodes could not hold even when "
                                   "empty.",
                                   wishes_of(job)));
  }
  Refusal refusal =
      Refusal::of(Reason::kGangLacksRoom, wishes_of(job) + ", and there is not enough room.");
  if (cause) {
    refusal.nodes = std::move(cause->nodes);
    refusal.resource = std::move(cause->resource);
  }
  return refusal;
}

}  // namespace

std::optional<Refusal> refusal_by_quota(const Quota& quota, QueueId queue, Amounts cost,
                                        const Ahead* ahead) {
  if (const auto blocker = quota.blocker(queue, cost)) return quota.explain(*blocker);
  if (ahead == nullptr) return std::nullopt;
  for (std::size_t key = 0; key < cost.size(); ++key) {
    if (cost[key] > 0) cost[key] += ahead->cost[key];
  }
  const auto blocker = quota.blocker(queue, cost);
  if (!blocker || blocker->queue == QueueTree::kRoot) return std::nullopt;
  Refusal refusal = quota.explain(*blocker);
  refusal.words += fmt::format(" That counts {}, which is ahead of it.", in_quotes(ahead->name));
  return refusal;
}

tl::expected<Seats, Refusal> find_seats(const Workbench& bench, const Job& job, const Ahead* ahead,
                                        std::span<const std::pair<NodeId, Booking>> plan) {
  const Scope anywhere;
  if (job.gang.empty() && job.is_free_to_spread()) {
    return Seating(bench, job, ahead, anywhere).run();
  }

  // The limit comes first, since no node would help with that.
  const auto has_reservations = [](const Member& member) { return !member.reservations.empty(); };
  if (bench.quota->is_on() && job.has_one_queue() && job.spares.empty() &&
      std::ranges::none_of(job.required, has_reservations)) {
    if (auto refusal = refusal_by_quota(*bench.quota, job.first().queue, job.cost(bench), ahead)) {
      return tl::unexpected(refusal_of_gang(bench, job, std::move(refusal)));
    }
  }
  std::optional<Refusal> cause;
  for (const Scope& scope : scopes_for(bench, job, bench.placer->index().nodes(), Room::kAsItIs)) {
    auto seats = Seating(bench, job, ahead, scope).run();
    if (seats) return seats;
    if (!cause) cause = std::move(seats.error());
  }
  if (auto seats = cause ? Seating(bench, job, ahead, anywhere).follow(plan) : std::nullopt) {
    return std::move(*seats);
  }
  return tl::unexpected(refusal_of_gang(bench, job, std::move(cause)));
}

}  // namespace kerf
