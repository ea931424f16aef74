#include "controlplane/scheduler/driver.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

#include "base/log.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "scheduler/event_handlers.h"
#include "scheduler/planning_context.h"

namespace kerf {
namespace {

// Keeps a step short, so that its binds go out and the watches are read however many pods wait.
constexpr std::size_t kAttemptsPerStep = 64;
// Deciding far ahead of the API server would only make a pod of higher priority wait.
constexpr std::size_t kMaxUnsentBinds = 128;
// The engine steps at least this often, because the queues' past use decays with time alone.
constexpr Millis kMaxTimeBetweenSteps{10'000};

// It is normal for another system's kind to be missing, but not for one of Kerf's own.
void warn_of_missing_crd(const WatchedKind& kind) {
  if (!kind.is_kerfs_own) return;
  log::warn(
      "the cluster lacks {}, so scheduling continues without it. To add it: kerf crds | kubectl "
      "apply -f -",
      kind.path);
}

void note_ignored_kind(const WatchedKind& kind) {
  log::info("may not list {}, so any there are ignored. Upgrading the chart grants that.",
            kind.path);
}

}  // namespace

Driver::Driver(Api& api, DriverOptions options, EventRecorder& events, SchedulerMetrics& metrics)
    : api_(&api),
      events_(&events),
      allocations_(options.keeps_accounts ? &metrics.allocations() : nullptr),
      options_(std::move(options)),
      engine_(options_.engine),
      view_(api, ClusterView::Scope::kKerfsPods, options_.workload_kinds),
      informers_(api, {.on_missing = warn_of_missing_crd, .on_ignored = note_ignored_kind}),
      workload_events_(api, events),
      controllers_({&api, &view_, &engine_.ledger(), &events, &workload_events_}, informers_,
                   {.manages_tiers = options_.manages_tiers,
                    .enqueues_volcano_groups = options_.enqueues_volcano_groups,
                    .enqueues_all_volcano_groups = options_.enqueues_all_volcano_groups}),
      owner_lookups_(api, view_, informers_),

      status_updater_(api, view_, events, workload_events_),
      binder_(api, {&engine_, &view_, &status_updater_, &events, &metrics}),
      evictions_(api, engine_, view_, events, workload_events_, metrics),
      reporter_(api, status_updater_, controllers_.queue_statuses()),
      saver_(api, engine_, view_) {
  if (options_.forecasts) forecasts_.emplace(options_.engine, status_updater_, metrics);
  if (options_.autoscaler) {
    autoscaler_.emplace(api, informers_, *options_.autoscaler, options_.engine);
    status_updater_.hide_from_autoscalers();
  }
  if (options_.journal) journal_.emplace(*options_.journal, options_.engine);
  if (allocations_ != nullptr) allocations_->forget_pod_ids();
  for (const WatchedKind& kind : watched_kinds()) informers_.feed(kind, view_);
  informers_.feed_owners(view_);
}

void Driver::lead(Fence fence) {
  if (options_.config_maps) {
    saver_.start(*options_.config_maps, options_.engine, forecasts_ ? &*forecasts_ : nullptr,
                 autoscaler_ ? &*autoscaler_ : nullptr);
  }
  fence_ = std::move(fence);
  for (const WatchedKind& kind : watched_kinds()) {
    if (kind.is_written_by_leaders) informers_.list_again(kind);
  }
  controllers_.take_over();
  reporter_.note_change();
}

bool Driver::schedule() {
  informers_.pump();
  // Deciding on half a list would hand out GPUs that pods further down the list hold.
  const bool knows_all = is_current() && saver_.has_read();
  // The saved state has counted the pods of the first list already, so it is restored after them.
  if (knows_all) saver_.restore();
  if (knows_all) owner_lookups_.pump();
  std::vector<Event> events = view_.take_events();
  controllers_.adjust_events(events);
  // While nothing is decided, as in an outage, the holds stay as they are.
  if (knows_all) holds_.set_unreadable(informers_.failing_kinds());
  holds_.apply(events, view_);
  if (autoscaler_) autoscaler_->adjust_events(events);
  const bool has_settled = is_past_handover(events) && knows_all;
  events = next_batch(std::move(events));
  const bool may_decide =
      has_settled && unapplied_.empty() && leads() && binder_.unsent() < kMaxUnsentBinds;

  const Millis now = api_->now();
  if (may_affect_placement(events, options_.engine)) reporter_.note_change();
  if (allocations_ != nullptr) allocations_->observe(now, events);
  if (forecasts_) {
    forecasts_->observe(now, events);
    forecasts_->pump(now, engine_, may_decide);
  }
  for (const Action& action : step(now, std::move(events), may_decide ? kAttemptsPerStep : 0)) {
    reporter_.note_change();
    carry_out(action);
  }
  if (!unapplied_.empty()) return true;
  if (autoscaler_) plan_for_nodes(has_settled && leads());
  if (allocations_ != nullptr) allocations_->update(now, engine_, is_current());
  if (journal_ && knows_all) journal_->note_caught_up();
  if (may_decide && reporter_.is_due()) {
    if (journal_) journal_->write({.at = stepped_at_, .is_a_report = true});
    reporter_.publish(engine_.report());
  }
  if (!may_decide) return false;
  const bool has_more_positions = reporter_.pump();
  const auto due = engine_.next_step_at();
  return has_more_positions || (due && *due <= now && binder_.unsent() < kMaxUnsentBinds);
}

std::vector<Event> Driver::next_batch(std::vector<Event> events) {
  if (unapplied_.empty() && events.size() <= kMaxEventsPerStep) return events;
  std::ranges::move(events, std::back_inserter(unapplied_));
  events.clear();
  for (; events.size() < kMaxEventsPerStep && !unapplied_.empty(); unapplied_.pop_front()) {
    events.push_back(std::move(unapplied_.front()));
  }
  return events;
}

std::vector<Action> Driver::step(Millis now, std::vector<Event> events, std::size_t max_attempts) {
  const std::optional<Millis> due = max_attempts > 0 ? engine_.next_step_at() : std::nullopt;
  if (events.empty() && (!due || *due > now) && now < stepped_at_ + kMaxTimeBetweenSteps) return {};
  stepped_at_ = now;
  if (!journal_ || !journal_->is_open()) return engine_.step(now, std::move(events), max_attempts);
  std::vector<Action> actions = engine_.step(now, events, max_attempts);
  journal_->write({now, false, max_attempts, std::move(events),
                   recorded_actions_of(actions, engine_.ledger())});
  return actions;
}

void Driver::carry_out(const Action& action) {
  std::visit(Overloaded{[this](const action::Bind& bind) {
                          warn_of_unknown_level(bind.pod);
                          pass_on_owners_warning(bind.pod);
                          binder_.bind(bind, *fence_);
                        },
                        [this](const action::Wait& wait) {
                          status_updater_.explain(wait.pod, wait.why,
                                                  engine_.find_waiting(wait.pod));
                        },
                        [this](const action::Deallocate& one) { binder_.deallocate(one); },
                        [this](const action::Evict& evict) {
                          if (forecasts_) forecasts_->note_eviction(evict.pod);
                          evictions_.evict(evict);
                        },
                        [this](const action::Warn& warning) { evictions_.warn(warning); },
                        [this](const action::Release& release) { evictions_.release(release); }},
             action);
}

void Driver::plan_for_nodes(bool may_act) {
  const auto notes = autoscaler_->plan(engine_, may_act);
  if (!notes) return;
  status_updater_.set_scale_up_notes(*notes);
  if (forecasts_) forecasts_->set_autoscaler_state(autoscaler_->state());
}

void Driver::pass_on_owners_warning(PodId id) {
  const PendingPod* pod = view_.find_pending(id);
  const Membership* membership =
      pod != nullptr ? view_.workloads().membership_of(pod->object.uid) : nullptr;
  if (membership != nullptr) {
    workload_events_.pass_on_warning(pod->object.name_space(), *membership);
  }
}

// A preferred level that no node has changes nothing, so a typo in it would go unnoticed.
void Driver::warn_of_unknown_level(PodId id) {
  const PendingPod* pod = view_.find_pending(id);
  if (pod == nullptr) return;
  const SchedulingPolicy& scheduling = *pod->object.pod.constraints->scheduling;
  const GangTracker::Gang* gang = engine_.planning().gangs().find(scheduling.gang);
  if (gang == nullptr || gang->members.begin()->first != id) return;
  const std::string& level = gang->spec().topology.preferred_level;
  if (level.empty() || !engine_.planning().topology().level(level).labelled().empty()) return;
  KubeEvent event =
      event_about(pod->object, false,
                  fmt::format("Its gang prefers the topology level {}, but no node has that label.",
                              in_quotes(level)));
  event.reason = "UnknownTopologyLevel";
  events_->record(std::move(event));
}

// A list does not show a pod that came and went just before it, although its node's agent or its
// claim may hold its GPUs for the rest of the handover. See ClusterView::kHandover. So a driver
// waits that long from the start of each list of the pods.
bool Driver::is_past_handover(const std::vector<Event>& events) {
  const auto brings_handovers = [](const Event& event) {
    const auto* node = std::get_if<event::NodeChanged>(&event);
    const auto* cluster_object = std::get_if<event::ObjectChanged>(&event);
    return (node != nullptr && node->node.holders) ||
           (cluster_object != nullptr &&
            std::holds_alternative<ResourceSlice>(cluster_object->object));
  };
  has_handovers_ = has_handovers_ || std::ranges::any_of(events, brings_handovers);
  return !has_handovers_ ||
         api_->now() >= informers_.listed_at(KindId::kPods) + ClusterView::kHandover;
}

void Driver::write() {
  binder_.pump();
  evictions_.pump();
  status_updater_.pump(binder_.in_flight() + urgent_writes() > 0);
  // The controllers and the saver read the engine, which must not lag behind what they have seen.
  if (!unapplied_.empty()) return;
  controllers_.pump();
  if (autoscaler_) autoscaler_->write(engine_);
  saver_.pump();
}

bool Driver::wind_down() {
  return (!unapplied_.empty() || saver_.flush()) && controllers_.is_settled();
}

bool Driver::should_be_replaced() {
  if (journal_ && journal_->wants_a_new_file() && binder_.is_idle() && evictions_.is_idle()) {
    return wind_down();
  }
  saver_.cancel_flush();
  return false;
}

}  // namespace kerf
