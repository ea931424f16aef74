#include "tools/explain/dry_run.h"

#include <algorithm>
#include <variant>

#include <fmt/format.h>

#include "base/overloaded.h"
#include "tools/explain/recorded_nodes.h"

namespace kerf {
namespace {

// Longer than the engine lets pass before it reviews who could preempt.
constexpr Millis kRound{2500};
constexpr int kMostRounds = 200;

EngineOptions for_a_trial(EngineOptions settings) {
  settings.count_nodes = false;
  settings.refresh_after.reset();
  return settings;
}

}  // namespace

Trial::Trial(const Snapshot& snapshot, EngineOptions settings)
    : snapshot_(&snapshot),
      engine_(for_a_trial(std::move(settings))),
      books_(&engine_.books()),
      now_(snapshot.taken_at) {
  // Room is kept for the first job only once the engine has seen it wait.
  if (const auto wait = books_->options.keep_room_after) {
    const auto is_ripe = [&](const Pod& pod) { return pod.created + *wait <= snapshot.taken_at; };
    if (std::ranges::any_of(snapshot.waiting, is_ripe)) now_ -= *wait;
  }
  const auto tell_in_batches = [this](Event event) {
    constexpr std::size_t kBatch = 256;
    tell(std::move(event));
    if (events_.size() == kBatch) engine_.step(now_, std::exchange(events_, {}), 0);
  };
  lives_.resize(snapshot.running.size());
  // The nodes come after their pods, so that each is booked once.
  for (std::size_t i = 0; i < snapshot.running.size(); ++i) {
    tell_in_batches(event::PodBound{PodId(i), snapshot.running[i]});
  }
  for (const Node& node : snapshot.nodes) tell_in_batches(event::NodeChanged{node});
  for (const Fact& fact : snapshot.facts) tell_in_batches(event::FactChanged{fact});
  for (const Pod& pod : snapshot.waiting) {
    tell_in_batches(event::PodPending{PodId(lives_.size()), pod});
    lives_.push_back({State::kWaiting});
  }
  tell(event::UseRestored{snapshot.recent_use});
  restore_lessons();
  engine_.step(now_, std::exchange(events_, {}), 0);
}

void Trial::tell(Event event) {
  if (auto* changed = std::get_if<event::NodeChanged>(&event)) {
    changed->node = with_a_prompt_kubelet(std::move(changed->node));
  }
  events_.push_back(std::move(event));
}

void Trial::restore_lessons() {
  if (snapshot_->lessons) tell(event::MixRestored{*snapshot_->lessons});
}

void Trial::take_note(const Action& action) {
  std::visit(
      Overloaded{[this](const action::Bind& bind) {
                   lives_[bind.pod.index()] = {State::kRunning};
                   tell(event::BindSucceeded{bind.pod});
                 },
                 [this](const action::Wait& wait) { lives_[wait.pod.index()].why = wait.why; },
                 [this](const action::Evict& evict) {
                   const bool is_rollback = evict.cause == action::Evict::Cause::kRollback;
                   lives_[evict.pod.index()].evicted_for =
                       is_rollback ? "its gang is half started" : "preempted for " + evict.for_whom;
                   leaving_.push_back(evict.pod);
                 },
                 [this](const action::Release& release) { remove(release.pod); },
                 [this](const action::Deallocate& one) { release_claim(one.claim, one.users); }},
      action);
}

void Trial::decide() {
  do {
    for (const Action& action : engine_.step(now_, std::exchange(events_, {}))) take_note(action);
  } while (!events_.empty() || engine_.next_step_at() == now_);
}

void Trial::catch_up() {
  decide();
  now_ = std::max(now_, snapshot_->taken_at);
  decide();
}

void Trial::settle() {
  // A pod that is ending will have ended by then.
  for (std::size_t i = 0; i < snapshot_->running.size(); ++i) {
    if (lives_[i].state == State::kRunning && snapshot_->running[i].traits->terminating) {
      remove(PodId(i));
    }
  }
  decide();
  for (int round = 0; round < kMostRounds; ++round) {
    for (const PodId id : std::exchange(leaving_, {})) {
      const Tenancy& tenancy = *traits_of(id).tenancy;
      if (life_of(id).state == State::kGone) continue;
      remove(id);
      if (tenancy.controller.kind.empty()) continue;
      const PodId replacement = submit(pod_of(id));
      lives_[id.index()].replacement = replacement;
    }
    decide();
    now_ += kRound;
    decide();
    if (leaving_.empty()) return;
  }
}

PodId Trial::submit(Pod pod, std::optional<Millis> created) {
  const PodId id(lives_.size());
  pod.created = created.value_or(now_);
  lives_.push_back({State::kWaiting});
  tell(event::PodPending{id, submitted_.emplace_back(std::move(pod))});
  return id;
}

void Trial::remove(PodId id) {
  if (const auto lodging = resident_of(id) != nullptr ? lodging_of(id) : std::nullopt) {
    books_->residents.forget_holder(lodging->node, traits_of(id).uid);
  }
  lives_[id.index()].state = State::kGone;
  tell(event::PodRemoved{id});
  for (const DeviceClaimUse& use : traits_of(id).device_claims) {
    if (use.is_real()) release_claim(use.claim, {traits_of(id).uid});
  }
}

void Trial::release_claim(const std::string& name, const std::vector<std::string>& users) {
  const auto* stored = engine_.catalog().find<DeviceClaim>(name);
  if (stored == nullptr || !stored->allocation) return;
  DeviceClaim& claim = released_claims_.try_emplace(name, *stored).first->second;
  for (const std::string& uid : users) std::erase(claim.users, uid);
  if (claim.users.empty() && !claim.has_other_users) claim.allocation.reset();
  tell(event::FactChanged{claim});
}

void Trial::evict(PodId id, std::string why) {
  lives_[id.index()].evicted_for = std::move(why);
  leaving_.push_back(id);
}

const Resident* Trial::resident_of(PodId id) const {
  return id.index() < snapshot_->running.size() ? &snapshot_->running[id.index()] : nullptr;
}

const Pod& Trial::newcomer(PodId id) const {
  const std::size_t position = id.index() - snapshot_->running.size();
  const std::size_t waiting = snapshot_->waiting.size();
  return position < waiting ? snapshot_->waiting[position] : submitted_[position - waiting];
}

Pod Trial::pod_of(PodId id) const {
  return id.index() < lives_.size() - submitted_.size() ? created_again(*snapshot_, id)
                                                        : newcomer(id);
}

const Request& Trial::request_of(PodId id) const {
  // Only the engine knows what claims come to.
  if (!traits_of(id).device_claims.empty()) {
    if (const Pod* waiting = books_->line.find(id)) return waiting->request;
    if (books_->residents.contains(id)) return books_->residents.request_of(id);
  }
  return resident_of(id) != nullptr ? resident_of(id)->request : newcomer(id).request;
}

const Traits& Trial::traits_of(PodId id) const {
  return resident_of(id) != nullptr ? *resident_of(id)->traits : *newcomer(id).traits;
}

const std::string& Trial::short_name_of(PodId id) const {
  return resident_of(id) != nullptr ? resident_of(id)->name : newcomer(id).name;
}

std::string Trial::name_of(PodId id) const {
  return traits_of(id).name_space + '/' + short_name_of(id);
}

std::optional<PodId> Trial::find_by_uid(const std::string& uid) const {
  for (std::size_t i = 0; i < lives_.size(); ++i) {
    if (traits_of(PodId(i)).uid == uid) return PodId(i);
  }
  return std::nullopt;
}

std::optional<Lodging> Trial::lodging_of(PodId id) const {
  const Residents& residents = books_->residents;
  const auto node =
      residents.contains(id) ? ledger().find_node(residents.node_of(id)) : std::nullopt;
  if (!node || ledger().find_booking(*node, id) == nullptr) return std::nullopt;
  return Lodging{*node, id};
}

std::optional<PodId> find_in(const Snapshot& snapshot, const std::string& name_space,
                             const std::string& name) {
  std::optional<PodId> found;
  std::size_t id = 0;
  const auto look_at = [&](const auto& pod) {
    if (pod.name == name && pod.traits->name_space == name_space &&
        (!found || !pod.traits->tenancy->reservation)) {
      found = PodId(id);
    }
    ++id;
  };
  std::ranges::for_each(snapshot.running, look_at);
  std::ranges::for_each(snapshot.waiting, look_at);
  return found;
}

Pod created_again(const Snapshot& snapshot, PodId id) {
  if (id.index() >= snapshot.running.size()) {
    Pod pod = snapshot.waiting[id.index() - snapshot.running.size()];
    pod.nominated_node.clear();
    pod.traits = with_new_claims(pod.traits);
    return pod;
  }
  const Resident& old = snapshot.running[id.index()];
  return {old.name, old.request, old.priority, old.since, {}, with_new_claims(old.traits)};
}

std::string indexes_of(const Node& node, GpuSet gpus) {
  std::vector<int> indexes;
  for (const std::size_t gpu : gpus) indexes.push_back(node.gpus[gpu].index);
  return fmt::format("{}", fmt::join(indexes, "|"));
}

}  // namespace kerf
