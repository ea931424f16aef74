#include "scheduler/engine.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "scheduler/cycle/scheduling_cycle.h"
#include "scheduler/event_handlers.h"
#include "scheduler/framework/deadline.h"
#include "scheduler/limits/fair_shares.h"
#include "scheduler/planning_context.h"
#include "scheduler/status_reporter.h"

namespace kerf {

// Creates the engine's parts, gives each the others that it uses, and runs them in order.
class Engine::Parts {
 public:
  explicit Parts(EngineOptions options) : options_(std::move(options)) {
    object_store_.set_load_rules(options_.load_rules);
  }

  std::vector<Action> step(Millis now, std::vector<Event> events, std::size_t max_attempts,
                           std::uint64_t work_per_phase) {
    now_ = now;
    placer_.cluster().set_time(now_);
    if (quota_.is_current()) order_.advance(now_);
    event_handlers_.handle(events);
    requeuer_.on_pod_and_node_changes();
    queue_.requeue_due(now_);
    has_new_events_ |= !events.empty();
    if (max_attempts == 0) return {};
    has_new_events_ = false;
    end_expired_reservations();
    run_cycles(max_attempts, work_per_phase);
    return std::exchange(actions_, {});
  }

  std::optional<Millis> next_step_at() const {
    if (has_new_events_ || queue_.has_pods_to_attempt() || requeuer_.has_an_offer()) return now_;
    std::optional<Millis> first = queue_.next_due();
    set_if_earlier(first, gangs_.next_deadline());
    set_if_earlier(first, gang_rooms_.next_expiry());
    set_if_earlier(first, backfill_.choose_heads_at());
    set_if_earlier(first, notices_.next_due());
    set_if_earlier(first, time_limits_.next_due());
    set_if_earlier(first, maintenance_.next_due());
    // A change of a queue's UseBudget or fair share matters only while some pod waits.
    if (!queue_.empty()) set_if_earlier(first, budgets_.next_change());
    if (!queue_.empty()) set_if_earlier(first, shares_due_at_);
    if (queue_.unschedulable().has_pods_waiting_for_capacity()) {
      set_if_earlier(first, preemptor_.review_at());
    }
    if (const auto expiry = reservations_.next_to_expire()) set_if_earlier(first, expiry->first);
    return first ? std::optional(std::max(*first, now_)) : first;
  }

  StatusReport report() {
    refresh_quota();
    requeuer_.sync_gangs();
    return make_status_report(planning_, budgets_);
  }

 private:
  friend class Engine;

  void end_expired_reservations() {
    for (auto first = reservations_.next_to_expire(); first && first->first <= now_;
         first = reservations_.next_to_expire()) {
      event_handlers_.end_reservation(first->second, action::Release::Cause::kExpired);
    }
  }

  void run_cycles(std::size_t max_attempts, std::uint64_t work_per_phase) {
    // Refreshing the quota visits every node. Skipping that while nothing waits keeps the loading
    // of a cluster, one node per step, linear.
    if (queue_.empty() && gangs_.is_synced() && !gangs_.next_deadline() &&
        !gangs_.has_changed_rooms() && !gang_rooms_.next_expiry() && !quota_.is_enabled() &&
        !has_limits_to_apply()) {
      backfill_.choose_heads_if_due();
      requeuer_.drop_offer();
      return;
    }
    refresh_quota();
    update_budgets_and_shares();
    requeue_after_changes();
    apply_limits();
    preemptor_.review_if_due();
    dated_reservations_.update();
    requeuer_.make_offer();
    queue_.begin_step(max_attempts != kAllAttempts);
    if (max_attempts == kAllAttempts) {
      while (const auto queued = queue_.pop(retry_tests_)) schedule(queued->id, nullptr);
    } else {
      attempt_active_pods(max_attempts, work_per_phase);
      attempt_deferred_pods(max_attempts, work_per_phase);
    }
    cycle_.withdraw_overtaken_preemptions();
    if (cache_.any_pod_declares_run_time()) backfill_.update_reservations();
    review_notices();
    evictions_.evict_after_notice();
    roll_back_gangs();
    update_budgets_and_shares();
    requeuer_.collect_freed_quota();
  }

  void review_notices() {
    bool has_requeued = evictions_.review_notices();
    while (cycle_.requeue_stale_preemptors()) {
      evictions_.review_notices();
      has_requeued = true;
    }
    // A job that plans again may give the same notices again, which must not restart them.
    if (!has_requeued) notices_.announce();
  }

  bool has_limits_to_apply() const {
    return time_limits_.is_in_use() || idle_pods_.is_in_use() || maintenance_.is_in_use() ||
           notices_.has_changes() || notices_.next_due();
  }

  void apply_limits() {
    time_limits_.warn_if_due();
    if (maintenance_.update()) preemptor_.note_change();
    if (idle_pods_.update()) preemptor_.note_change();
  }

  void update_budgets_and_shares() {
    refresh_quota();
    if (budgets_.update(now_)) {
      refresh_quota();
      requeuer_.on_queues_changed();
      preemptor_.note_change();
    }
    shares_due_at_.reset();
    if (!options_.preempts_for_fair_share || !quota_.is_enabled()) return;
    auto shares = fair_shares_of_gpus(quota_, order_.recent_use(), queue_.demands());
    ledger_.work().add(shares.size() + queue_.demands().size());
    // A queue that is held back by its recent use may reclaim more as that fades.
    for (const auto& [wanted, gpus] : queue_.demands()) {
      const QueueId id = wanted.first;
      const Quota::FairShare& share = shares[id.index()];
      const auto is_held_back = [&](std::size_t key) {
        return share.claimable[key] < share.kept[key] && quota_.staying(id)[key] < share.kept[key];
      };
      if (id != QueueTree::kUnqueued &&
          std::ranges::any_of(quota_.cost_model().vendor_keys(), is_held_back)) {
        shares_due_at_ =
            now_ + std::max(Millis(options_.use_half_life.count() / 16), Millis(10'000));
      }
    }
    if (quota_.set_fair_shares(std::move(shares))) preemptor_.note_change();
  }

  // The first pods get complete attempts. Once those have spent a budget, the others get quick
  // ones.
  void attempt_active_pods(std::size_t max_attempts, std::uint64_t work_per_phase) {
    const WorkBudget complete(ledger_.work(), work_per_phase);
    std::optional<WorkBudget> quick;
    for (; max_attempts > 0 && !(quick && quick->is_spent()); --max_attempts) {
      if (!quick && complete.is_spent()) quick.emplace(ledger_.work(), work_per_phase);
      const std::optional<QueuedPod> queued = queue_.pop(retry_tests_);
      if (!queued) return;
      schedule(queued->id, &complete);
    }
  }

  void attempt_deferred_pods(std::size_t max_attempts, std::uint64_t work_per_phase) {
    std::optional<WorkBudget> budget;
    for (; max_attempts > 0 && !(budget && budget->is_spent()); --max_attempts) {
      const std::optional<QueuedPod> queued = queue_.pop_deferred(retry_tests_);
      if (!queued) return;
      if (!budget) budget.emplace(ledger_.work(), work_per_phase);
      schedule(queued->id, &*budget);
    }
  }

  void schedule(PodId id, const WorkBudget* budget) {
    cycle_.schedule_one(id, budget);
    evictions_.withdraw_notices_of_displaced();
    requeue_after_changes();
  }

  void refresh_quota() {
    if (cache_.take_quota_is_stale()) quota_.invalidate_sums();
    if (!quota_.is_current()) quota_.refresh(cache_.orphaned_pods());
    if (!event_handlers_.take_queues_changed()) return;
    time_limits_.on_queues_changed();
    isolation_.on_queues_changed();
    idle_pods_.on_queues_changed();
    requeuer_.on_queues_changed();
  }

  // Requeues the pods that the events, or the last scheduling cycle, may have helped.
  void requeue_after_changes() {
    requeuer_.sync_gangs();
    gang_rooms_.update();
    if (!gangs_.is_synced()) requeuer_.sync_gangs();
    requeuer_.on_pod_and_node_changes();
    backfill_.choose_heads_if_due();
  }

  // Evicts the bound members of each gang whose other members could not be bound in time.
  void roll_back_gangs() {
    using enum EvictionCause;
    for (const auto& [pods, has_lost_a_member] : gangs_.roll_back_overdue(now_)) {
      for (const PodId id : pods) {
        evictions_.evict({id, has_lost_a_member ? kMemberLost : kRollback,
                          cache_.constraints_of(id)->scheduling->gang});
      }
    }
    requeuer_.sync_gangs();
    gang_rooms_.update();
  }

  EngineOptions options_;
  Millis now_;
  std::vector<Action> actions_;  // Returned by the next step that runs scheduling cycles.
  bool has_new_events_ = false;  // Events received since the last scheduling cycle.
  std::optional<Millis> shares_due_at_;

  // These parts own the engine's state.
  Ledger ledger_{options_.node_order};
  ObjectStore object_store_;
  Quota quota_{ledger_, object_store_};
  FairOrder order_{quota_, options_.use_half_life};
  SchedulerCache cache_{ledger_};
  ClaimTracker claim_tracker_{ledger_, object_store_, cache_};
  ReservationIndex reservations_{cache_};
  Placer placer_{ledger_, object_store_, make_policy(options_.policy, options_.seed),
                 options_.count_nodes};
  ScoringEpochs epochs_{ledger_, placer_.index(), std::exchange(options_.mix, std::nullopt)};
  SchedulingQueue queue_{order_, ledger_.work()};
  GangTracker gangs_{object_store_};
  Nominator nominator_{cache_, queue_};
  VictimIndex victim_index_{ledger_, quota_, gangs_};
  EvictionNotices notices_{{&options_, &now_, &cache_, &actions_}};
  BudgetMeter budgets_{ledger_, quota_};

  // These parts act on that state.
  DomainPacker packer_{placer_, gangs_.sizes(), now_};
  PlacementContext placement_{&ledger_, &object_store_, &placer_, &quota_, &packer_};
  GangAdmission gang_admission_{{placement_, &now_, &cache_, &reservations_, &queue_, &gangs_}};
  GangRooms gang_rooms_{{placement_, &now_, &cache_, &gangs_, &gang_admission_, &nominator_}};
  Terminator terminator_{{&cache_, &reservations_, &queue_, &nominator_, &gangs_, &actions_}};
  Backfill backfill_{{placement_, &options_, &now_, &cache_, &order_, &gangs_, &gang_admission_,
                      &queue_, &nominator_, &victim_index_}};
  VictimEligibility eligibility_{{placement_, &options_, &now_, &cache_, &reservations_, &queue_,
                                  &nominator_, &victim_index_}};
  EvictionDispatcher evictions_{{&now_, &ledger_, &cache_, &gangs_, &nominator_, &terminator_,
                                 &eligibility_, &notices_, &actions_}};
  Preemptor preemptor_{{placement_, &options_, &now_, &reservations_, &gangs_, &queue_, &nominator_,
                        &terminator_, &victim_index_, &eligibility_, &notices_, &evictions_}};
  DatedReservations dated_reservations_{
      {placement_, &now_, &gang_admission_, &backfill_, &queue_, &nominator_}};
  TimeLimits time_limits_{{&now_, &quota_, &cache_, &gangs_, &queue_, &notices_}};
  QueueIsolation isolation_{{&quota_, &queue_, &nominator_}};
  IdlePods idle_pods_{{placement_, &now_, &cache_, &gangs_, &notices_, &eligibility_}};
  MaintenanceDrain maintenance_{{placement_, &now_, &cache_, &queue_, &notices_}};
  Offer offer_{placement_, backfill_};
  Requeuer requeuer_{{placement_, &now_, &cache_, &gangs_, &queue_, &backfill_, &reservations_,
                      &victim_index_, &offer_, &nominator_}};
  UnschedulablePods::Tests retry_tests_{std::bind_front(&Offer::could_help, &offer_),
                                        std::bind_front(&Offer::may_be_used_by, &offer_),
                                        std::bind_front(&Preemptor::might_help, &preemptor_)};
  SchedulingCycle cycle_{{placement_, &options_, &now_, &claim_tracker_, &gang_admission_, &cache_,
                          &gangs_, &queue_, &nominator_, &gang_rooms_, &epochs_, &backfill_,
                          &preemptor_, &evictions_, &actions_}};
  EventHandlers event_handlers_{{&options_,      &now_,
                                 &ledger_,       &object_store_,
                                 &quota_,        &order_,
                                 &cache_,        &claim_tracker_,
                                 &reservations_, &gangs_,
                                 &queue_,        &nominator_,
                                 &epochs_,       &terminator_,
                                 &backfill_,     &victim_index_,
                                 &eligibility_,  &preemptor_,
                                 &evictions_,    &requeuer_,
                                 &notices_,      &dated_reservations_,
                                 &time_limits_,  &idle_pods_,
                                 &maintenance_,  &budgets_,
                                 &isolation_}};
  PlanningContext planning_{{placement_, &options_, &now_, &cache_, &claim_tracker_, &gangs_,
                             &gang_admission_, &queue_, &nominator_, &epochs_}};
};

Engine::Engine(EngineOptions options) : parts_(std::make_unique<Parts>(std::move(options))) {}

Engine::~Engine() = default;

std::vector<Action> Engine::step(Millis now, std::vector<Event> events, std::size_t max_attempts,
                                 std::uint64_t work_per_phase) {
  return parts_->step(now, std::move(events), max_attempts, work_per_phase);
}

std::optional<Millis> Engine::next_step_at() const { return parts_->next_step_at(); }

const Ledger& Engine::ledger() const { return parts_->ledger_; }

const ObjectStore& Engine::object_store() const { return parts_->object_store_; }

const QueueCounts& Engine::counts() const { return parts_->queue_.counts(); }

const Pod* Engine::find_waiting(PodId id) const { return parts_->queue_.find(id); }

bool Engine::needs_eviction_of(PodId victim, EvictionCause cause) const {
  if (is_a_preemption(cause)) return parts_->evictions_.needs_eviction_of(victim);
  return cause == EvictionCause::kRollback || cause == EvictionCause::kMemberLost ||
         parts_->notices_.find(victim, cause) != nullptr;
}

StatusReport Engine::report() { return parts_->report(); }

const RecentUse& Engine::recent_use() const { return parts_->order_.recent_use(); }

const BudgetUse& Engine::budget_use() const { return parts_->budgets_.use(); }

std::optional<LearnedWorkload> Engine::learned() const { return parts_->epochs_.learned(); }

const PlanningContext& Engine::planning() { return parts_->planning_; }

void Engine::stop_preempting() { parts_->options_.preempts = false; }

void Engine::stop_choosing_backfill_heads() {
  constexpr Millis kLongerThanAnyRun{std::int64_t{1} << 50};
  parts_->options_.keep_room_after = kLongerThanAnyRun;
}

void Engine::forget_gpu_holder(NodeId node, const std::string& uid) {
  parts_->cache_.forget_holder(node, uid);
}

}  // namespace kerf
