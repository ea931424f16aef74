#include "scheduler/backfill/backfill.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

constexpr Millis kExcused{60'000};
constexpr Millis kAfterAFailedPlan{100};
// In between, the earmark moves only to nodes that pods have left.
constexpr Millis kBetweenFullPlans{300'000};
// Planning takes time, so a gang above this size is planned for once in as many milliseconds.
constexpr std::size_t kLargeGang = 64;

}  // namespace

bool Backfill::is_ripe(const Contender& contender) const {
  return contender.since + *books_->options.keep_room_after <= books_->now;
}

bool Backfill::is_head(const Lineup& lineup) const {
  return head_ && std::ranges::count(lineup.pods, *head_, &Turn::id) > 0;
}

bool Backfill::could_get_quota(const Job& job) const {
  const Quota& quota = books_->quota;
  const QueueId queue = job.first().queue;
  if (!quota.holds_anything_that_ends(quota.tree()[queue].path.back())) return false;
  const Request& request = job.first().pod->request;
  if (job.required.size() > 1 || request.gpu.is_none()) {
    return quota.allows_in_the_end(queue, job.cost(books_->bench()));
  }
  return std::ranges::any_of(quota.measure().cards(), [&](const Measure::Card& card) {
    return books_->placer.index().shape_of(request).accepts(card.id) &&
           quota.allows_in_the_end(queue, job.cost(books_->bench(), &card));
  });
}

void Backfill::note_waiting(const Lineup& lineup, bool wants_quota, bool is_within_guarantee) {
  if (!books_->options.keep_room_after) return;
  const auto is_known = [this](Turn one) {
    return contenders_.find(one.id) != nullptr || excused_until_.contains(one.id);
  };
  const auto* known = std::ranges::find_if(lineup.pods, is_known);
  const Turn turn = known != lineup.pods.end() ? *known : lineup.pods.front();
  const QueueId queue = lineup.job.first().queue;
  if (const auto excused = excused_until_.find(turn.id); excused != excused_until_.end()) {
    if (books_->now < excused->second) return;
    excused_until_.erase(excused);
  }
  if (wants_quota && !could_get_quota(lineup.job)) return forget(turn.id);
  if (const Earmarks::Handle own = is_head(lineup) ? books_->earmarks.backfill() : nullptr;
      own && !wants_quota && !books_->earmarks.loss_to_come(*own)) {
    // It has all that it waited for, and still does not fit.
    if (own->plan.victims.empty()) return excuse(turn.id);
    books_->earmarks.drop(own->first());
  }
  if (wants_quota && is_head(lineup)) depose();

  const Contender* old = contenders_.find(turn.id);
  const Millis since = old != nullptr ? old->since : books_->now;
  if (contenders_.put({turn.id, queue, since, wants_quota, is_within_guarantee, turn.pod->priority,
                       turn.pod->created, turn.pod->name})) {
    aheads_.erase(queue);
    if (head_ != turn.id) advance_to(election_at_, since + *books_->options.keep_room_after);
  }
}

void Backfill::forget(PodId id) {
  excused_until_.erase(id);
  const Contender* known = contenders_.find(id);
  if (known == nullptr) return;
  const QueueId queue = known->queue;
  if (head_ == id) depose();
  if (!contenders_.erase(id)) return;
  aheads_.erase(queue);
  relieved_.insert(queue);
  advance_to(election_at_, books_->now);
}

void Backfill::depose() {
  if (const Earmarks::Handle own = books_->earmarks.backfill()) books_->earmarks.drop(own->first());
  head_.reset();
  opened_.clear();
  advance_to(election_at_, books_->now);
}

void Backfill::excuse(PodId id) {
  forget(id);
  excused_until_[id] = books_->now + kExcused;
  election_at_ = books_->now + kAfterAFailedPlan;
}

void Backfill::note_openings(const std::set<NodeId>& nodes) {
  if (!head_ || nodes.empty()) return;
  opened_.insert(nodes.begin(), nodes.end());
}

void Backfill::elect_if_due() {
  if (!election_at_ || *election_at_ > books_->now) return;
  election_at_.reset();
  const Contender* head = head_ ? contenders_.find(*head_) : nullptr;
  const Contender* best = nullptr;
  contenders_.for_each_first([&](const Contender& first) {
    if (!is_ripe(first)) {
      return advance_to(election_at_, first.since + *books_->options.keep_room_after);
    }
    // Fair order changes all the time, so it takes more than that to displace a head.
    const bool may_be_head =
        head == nullptr ||
        (first.queue == head->queue ? first.priority > head->priority
                                    : first.is_within_guarantee && !head->is_within_guarantee);
    if (!first.wants_quota && may_be_head &&
        (best == nullptr || books_->order.precedes(first.queue, best->queue))) {
      best = &first;
    }
  });
  if (best == nullptr) return;
  const std::optional<Millis> next_election = election_at_;
  depose();
  election_at_ = next_election;
  head_ = best->id;
  books_->line.wake(best->id);
}

std::optional<Loss> Backfill::wait_for(const Booking& booking) const {
  const Tenancy& tenancy = *booking.traits->tenancy;
  if (booking.tenure == Tenure::kLeaving) return Loss{.gone_by = books_->now};
  if (is_of_a_move(*booking.traits)) return std::nullopt;
  std::optional<Millis> end = tenancy.reservation ? tenancy.reservation->expires : std::nullopt;
  if (tenancy.run_time) end = booking.since + *tenancy.run_time;
  if (!end && (tenancy.reservation || tenancy.lifespan != Lifespan::kEnds)) return std::nullopt;
  Loss loss{.gone_by = end && *end >= books_->now ? *end : Loss::kUnknown, .pods = 1};
  for (const Slice& slice : booking.gpus) loss.gpu += slice.compute;
  // A pod that has run for long is likely to go on for long.
  loss.seconds_run = (books_->now - booking.since).count() / 1000;
  return loss;
}

std::optional<Plan> Backfill::plan_for(const Job& job, const Earmarks::Handle& old) {
  std::vector<NodeId> nodes;
  if (old && books_->now < looked_everywhere_at_ + kBetweenFullPlans) {
    for (const auto& [node, booking] : old->plan.seats) opened_.insert(node);
    std::ranges::copy_if(opened_, std::back_inserter(nodes),
                         [this](NodeId node) { return books_->ledger.has_node(node); });
    std::ranges::sort(nodes, [this](NodeId a, NodeId b) { return books_->ledger.is_before(a, b); });
  } else {
    looked_everywhere_at_ = books_->now;
    const auto all = books_->placer.index().nodes();
    nodes.assign(all.begin(), all.end());
  }
  Transaction without_old(books_->ledger);
  if (old) Earmarks::lift(*old, without_old);
  const auto loss = [this](NodeId /*node*/, const Booking& booking) { return wait_for(booking); };
  return plan_clearing(books_->bench(), books_->gangs, job, nodes, {loss});
}

bool Backfill::bring_up_to_date() {
  const Earmarks::Handle old = books_->earmarks.backfill();
  if (!head_ || (old && opened_.empty())) return false;
  if (old && old->plan.seats.size() > kLargeGang &&
      books_->now < planned_at_ + Millis(std::ssize(old->plan.seats))) {
    return false;
  }
  const Lineup lineup = line_up(*books_, *head_);
  const auto has_its_own = [this](Turn one) {
    const Earmarks::Handle own = books_->earmarks.of(one.id);
    return own && own->kind != Earmark::Kind::kBackfill;
  };
  std::optional<Plan> plan;
  if (!lineup.refusal && std::ranges::none_of(lineup.pods, has_its_own)) {
    plan = plan_for(lineup.job, old);
  }
  opened_.clear();
  planned_at_ = books_->now;
  if (!plan && !old) excuse(*head_);
  if (!plan) return false;
  if (old) {
    Loss to_come = books_->earmarks.loss_to_come(*old).value_or(Loss());
    if (to_come.gone_by < books_->now && to_come.pods > 0) to_come.gone_by = Loss::kUnknown;
    const auto nearness = [](const Loss& one) {
      return std::tuple(one.gone_by, one.gpu, one.pods);
    };
    if (nearness(plan->loss) >= nearness(to_come)) return false;
    books_->earmarks.drop(old->first());
  }
  if (plan->victims.empty()) books_->line.wake(*head_);
  books_->earmarks.put({Earmark::Kind::kBackfill, lineup.job.first().queue, lineup.job.priority(),
                        std::move(*plan)});
  return true;
}

std::optional<Millis> Backfill::expected_start() const {
  const Earmarks::Handle& own = books_->earmarks.backfill();
  const auto to_come = own ? books_->earmarks.loss_to_come(*own) : std::nullopt;
  if (!to_come || to_come->gone_by == Loss::kUnknown || to_come->gone_by < books_->now) {
    return std::nullopt;
  }
  return to_come->gone_by;
}

bool Backfill::ends_in_time(std::optional<Millis> run_time) const {
  const auto start = run_time ? expected_start() : std::nullopt;
  return start && books_->now + *run_time <= *start;
}

const Ahead* Backfill::ahead_in(QueueId queue, const Lineup* lineup) {
  const Contender* first = books_->quota.is_on() ? contenders_.first_of(queue) : nullptr;
  if (first == nullptr || !is_ripe(*first) ||
      (!first->wants_quota && !books_->earmarks.backfill())) {
    return nullptr;
  }
  if (lineup != nullptr && (!first->precedes(lineup->pods.front()) ||
                            std::ranges::count(lineup->pods, first->id, &Turn::id) > 0 ||
                            (head_ == first->id && ends_in_time(lineup->job.run_time())))) {
    return nullptr;
  }
  KnownAhead& known = aheads_[queue];
  if (known.id != first->id || known.edition != books_->quota.edition()) {
    const Lineup theirs = line_up(*books_, first->id);
    known = {first->id, books_->quota.edition(), {first->name, books_->quota.measure().zero()}};
    if (!theirs.refusal) known.ahead.cost = theirs.job.cost(books_->bench());
  }
  return &known.ahead;
}

std::optional<PodId> Backfill::first_wanting_quota(QueueId queue) const {
  const Contender* first = contenders_.first_of(queue);
  return first != nullptr && first->wants_quota ? std::optional(first->id) : std::nullopt;
}

}  // namespace kerf
