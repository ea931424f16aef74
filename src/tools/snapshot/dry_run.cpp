#include "tools/snapshot/dry_run.h"

#include <algorithm>
#include <set>
#include <variant>

#include <absl/strings/str_join.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "tools/snapshot/recorded_nodes.h"

namespace kerf {
namespace {

std::string cause_in_words(const action::Evict& eviction) {
  if (eviction.cause == action::Evict::Cause::kRollback) return "only part of its gang started";
  if (eviction.cause == action::Evict::Cause::kMemberLost) return "its gang lost a member";
  if (eviction.cause == EvictionCause::kTimeLimit) return "its time limit has passed";
  if (eviction.cause == EvictionCause::kIdle) return "its GPUs are idle";
  if (eviction.cause == EvictionCause::kMaintenance) return "maintenance " + eviction.for_whom;
  return "preempted for " + eviction.for_whom;
}

// The simulated time between two rounds of run_until_stable(). It is longer than the interval at
// which the engine looks for pods that could preempt.
constexpr Millis kRound{2500};
constexpr int kMaxRounds = 200;

EngineOptions dry_run_options(EngineOptions settings) {
  settings.count_nodes = false;
  settings.refresh_after.reset();
  return settings;
}

}  // namespace

DryRun::DryRun(const Snapshot& snapshot, EngineOptions settings)
    : snapshot_(&snapshot),
      engine_(dry_run_options(std::move(settings))),
      planning_(&engine_.planning()),
      now_(snapshot.taken_at) {
  const auto post_in_batches = [this](Event event) {
    constexpr std::size_t kBatch = 256;
    post_event(std::move(event));
    if (events_.size() == kBatch) engine_.step(now_, std::exchange(events_, {}), 0);
  };
  statuses_.resize(snapshot.running.size());
  // The pods are loaded before their nodes, so that each node is booked only once.
  for (std::size_t i = 0; i < snapshot.running.size(); ++i) {
    post_in_batches(event::PodBound{PodId(i), snapshot.running[i]});
  }
  for (const Node& node : snapshot.nodes) post_in_batches(event::NodeChanged{node});
  for (const ClusterObject& object : snapshot.objects) {
    post_in_batches(event::ObjectChanged{object});
  }
  if (snapshot.autoscaler) {
    for (const auto& [node, hold] : holds_of(*snapshot.autoscaler)) {
      post_in_batches(event::ObjectChanged{hold});
    }
  }
  for (const Pod& pod : snapshot.waiting) {
    post_in_batches(event::PodPending{PodId(statuses_.size()), pod});
    statuses_.push_back({State::kWaiting});
  }
  post_event(event::UseRestored{snapshot.recent_use});
  post_event(event::BudgetsRestored{snapshot.budget_use});
  restore_learned_workload();
  engine_.step(now_, std::exchange(events_, {}), 0);
}

void DryRun::post_event(Event event) {
  if (auto* changed = std::get_if<event::NodeChanged>(&event)) {
    changed->node = without_kubelet_lag(std::move(changed->node));
  }
  events_.push_back(std::move(event));
}

void DryRun::restore_learned_workload() {
  if (snapshot_->learned) post_event(event::MixRestored{*snapshot_->learned});
}

void DryRun::apply_action(const Action& action) {
  std::visit(
      Overloaded{[this](const action::Bind& bind) {
                   statuses_[bind.pod.index()] = {State::kRunning};
                   bound_.push_back(bind.pod);
                   post_event(event::BindSucceeded{bind.pod});
                 },
                 [this](const action::Wait& wait) { statuses_[wait.pod.index()].why = wait.why; },
                 [this](const action::Evict& one) { evict(one.pod, cause_in_words(one)); },
                 [this](const action::Warn& warn) {
                   if (warn.at && is_a_preemption(warn.eviction.cause)) {
                     notices_end_at_ = std::max(notices_end_at_, *warn.at);
                   }
                 },
                 [this](const action::Release& release) { remove(release.pod); },
                 [this](const action::Deallocate& one) { release_claim(one.claim, one.users); }},
      action);
}

void DryRun::run_cycles() {
  do {
    for (const Action& action : engine_.step(now_, std::exchange(events_, {}))) {
      apply_action(action);
    }
  } while (!events_.empty() || engine_.next_step_at() == now_);
}

void DryRun::apply_changes() {
  engine_.step(now_, std::exchange(events_, {}), 0);
  engine_.report();  // This brings the quota and the gangs up to date.
  planning_->refresh_scores();
}

void DryRun::end_victims() {
  for (const PodId id : std::exchange(terminating_, {})) {
    const SchedulingPolicy& scheduling = *constraints_of(id).scheduling;
    if (status_of(id).state == State::kGone) continue;
    remove(id);
    if (scheduling.controller.kind.empty()) continue;
    const PodId replacement = submit(pod_of(id));
    statuses_[id.index()].replacement = replacement;
  }
}

void DryRun::run_until_stable() {
  // Pods that are already terminating exit first.
  for (std::size_t i = 0; i < snapshot_->running.size(); ++i) {
    if (statuses_[i].state == State::kRunning && snapshot_->running[i].constraints->terminating) {
      remove(PodId(i));
    }
  }
  run_cycles();
  for (int round = 0; round < kMaxRounds; ++round) {
    end_victims();
    run_cycles();
    now_ += kRound;
    run_cycles();
    if (terminating_.empty() && notices_end_at_ <= now_) return;
    advance_to(notices_end_at_ - kRound);
  }
}

PodId DryRun::submit(Pod pod, std::optional<Millis> created) {
  const PodId id(statuses_.size());
  pod.created = created.value_or(now_);
  statuses_.push_back({State::kWaiting});
  post_event(event::PodPending{id, submitted_.emplace_back(std::move(pod))});
  return id;
}

void DryRun::remove(PodId id) {
  if (const auto location = bound_pod_of(id) != nullptr ? location_of(id) : std::nullopt) {
    engine_.forget_gpu_holder(location->node, constraints_of(id).uid);
  }
  statuses_[id.index()].state = State::kGone;
  post_event(event::PodRemoved{id});
  for (const ResourceClaimUse& use : constraints_of(id).resource_claims) {
    if (use.is_real()) release_claim(use.claim, {constraints_of(id).uid});
  }
}

void DryRun::release_claim(const std::string& name, const std::vector<std::string>& users) {
  const auto* stored = engine_.object_store().find<ResourceClaim>(name);
  if (stored == nullptr || !stored->allocation) return;
  ResourceClaim& claim = released_claims_.try_emplace(name, *stored).first->second;
  for (const std::string& uid : users) std::erase(claim.users, uid);
  if (claim.users.empty() && !claim.has_other_users) claim.allocation.reset();
  post_event(event::ObjectChanged{claim});
}

void DryRun::evict(PodId id, std::string why) {
  statuses_[id.index()].evicted_for = std::move(why);
  terminating_.push_back(id);
}

const BoundPod* DryRun::bound_pod_of(PodId id) const {
  return id.index() < snapshot_->running.size() ? &snapshot_->running[id.index()] : nullptr;
}

const Pod& DryRun::pending_pod_of(PodId id) const {
  const std::size_t position = id.index() - snapshot_->running.size();
  const std::size_t waiting = snapshot_->waiting.size();
  return position < waiting ? snapshot_->waiting[position] : submitted_[position - waiting];
}

Pod DryRun::pod_of(PodId id) const {
  return id.index() < statuses_.size() - submitted_.size() ? as_recreated(*snapshot_, id)
                                                           : pending_pod_of(id);
}

const Request& DryRun::request_of(PodId id) const {
  // Only the engine knows how many GPUs a pod's ResourceClaims amount to.
  if (!constraints_of(id).resource_claims.empty()) {
    if (const Pod* waiting = planning_->find_waiting(id)) return waiting->request;
    if (planning_->is_bound(id)) return planning_->request_of(id);
  }
  return bound_pod_of(id) != nullptr ? bound_pod_of(id)->request : pending_pod_of(id).request;
}

MilliGpu DryRun::gpu_amount_of(PodId id) const {
  const Request& request = request_of(id);
  if (const std::optional<BookingRef> location = location_of(id)) {
    const Booking& booking = *ledger().find_booking(location->node, id);
    return std::ranges::any_of(booking.gpus, &GpuAllocation::is_on_demand) ? booking.total_gpu()
                                                                           : request.total_gpu();
  }
  if (!request.pool.is_mig_profile() && !request.is_isolated()) return request.total_gpu();
  MilliGpu amount;
  for (const Request& part : request.by_gpu_part()) amount += ledger().shape_of(part).gpu.total();
  return amount;
}

const PodConstraints& DryRun::constraints_of(PodId id) const {
  return bound_pod_of(id) != nullptr ? *bound_pod_of(id)->constraints
                                     : *pending_pod_of(id).constraints;
}

std::string DryRun::name_of(PodId id) const {
  const BoundPod* bound = bound_pod_of(id);
  return namespaced_name(constraints_of(id).name_space,
                         bound != nullptr ? bound->name : pending_pod_of(id).name);
}

std::optional<PodId> DryRun::find_by_uid(const std::string& uid) const {
  for (std::size_t i = 0; i < statuses_.size(); ++i) {
    if (constraints_of(PodId(i)).uid == uid) return PodId(i);
  }
  return std::nullopt;
}

std::optional<BookingRef> DryRun::location_of(PodId id) const {
  const auto node =
      planning_->is_bound(id) ? ledger().find_node(planning_->node_of(id)) : std::nullopt;
  if (!node || ledger().find_booking(*node, id) == nullptr) return std::nullopt;
  return BookingRef{*node, id};
}

std::optional<PodId> find_pod_in(const Snapshot& snapshot, const std::string& name_space,
                                 const std::string& name) {
  std::optional<PodId> found;
  std::size_t id = 0;
  const auto consider = [&](const auto& pod) {
    if (pod.name == name && pod.constraints->name_space == name_space &&
        (!found || !pod.constraints->scheduling->reservation)) {
      found = PodId(id);
    }
    ++id;
  };
  std::ranges::for_each(snapshot.running, consider);
  std::ranges::for_each(snapshot.waiting, consider);
  return found;
}

Pod as_recreated(const BoundPod& pod) {
  return {pod.name,  pod.request, pod.priority,
          pod.since, {},          with_synthetic_claims(pod.constraints)};
}

Pod as_recreated(const Snapshot& snapshot, PodId id) {
  if (id.index() < snapshot.running.size()) return as_recreated(snapshot.running[id.index()]);
  Pod pod = snapshot.waiting[id.index() - snapshot.running.size()];
  pod.nominated_node.clear();
  pod.constraints = with_synthetic_claims(pod.constraints);
  return pod;
}

Snapshot with_pods_unbound(Snapshot snapshot,
                           const std::function<bool(const BoundPod&)>& is_chosen) {
  std::erase_if(snapshot.running, [&](const BoundPod& pod) {
    if (pod.constraints->scheduling->lifespan == Lifespan::kPartOfNode || !is_chosen(pod)) {
      return false;
    }
    if (!pod.constraints->terminating) snapshot.waiting.push_back(as_recreated(pod));
    return true;
  });
  for (Node& node : snapshot.nodes) node.holders.reset();
  std::set<std::string> staying;
  for (const BoundPod& pod : snapshot.running) staying.insert(pod.constraints->uid);
  for (ClusterObject& cluster_object : snapshot.objects) {
    auto* claim = std::get_if<ResourceClaim>(&cluster_object);
    if (claim == nullptr) continue;
    std::erase_if(claim->users,
                  [&staying](const std::string& uid) { return !staying.contains(uid); });
    if (claim->users.empty() && !claim->has_other_users) claim->allocation.reset();
  }
  snapshot.settings.keep_room_after.reset();
  return snapshot;
}

std::string indexes_of(const Node& node, GpuSet gpus) {
  std::vector<int> indexes;
  for (const std::size_t gpu : gpus) indexes.push_back(node.gpus[gpu].index);
  return absl::StrJoin(indexes, "|");
}

}  // namespace kerf
