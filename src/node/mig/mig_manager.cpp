#include "node/mig/mig_manager.h"

#include <algorithm>

#include "base/containers.h"

namespace kerf {
namespace {

// The longest chain is to destroy what is half made, switch MIG on, create, and clear up a failure.
constexpr int kMaxPasses = 5;

}  // namespace

std::vector<std::string> MigManager::reconcile(const Discovery& known, const MigDemand& demand,
                                               const OpenSession& open, Millis now) {
  std::vector<std::string> failures;
  observe(known, demand);
  if (next_steps(annotated(known, now), demand, now).empty()) return failures;
  // Others may have changed the GPUs since `known` was read, so each pass starts with a new
  // session.
  for (int pass = 0;; ++pass) {
    const Result<Session> session = open();
    if (!session || session->driver == nullptr) return failures;
    observe(*session->discovery, demand);
    const Discovery current = annotated(*session->discovery, now);
    const std::vector<Step> steps = next_steps(current, demand, now);
    if (steps.empty() || pass == kMaxPasses) return failures;
    for (const Step& step : steps) {
      const Result<> outcome = carry_out(step, *session->driver);
      if (outcome) continue;
      if (auto message = note_failure(step, outcome.error(), now)) {
        failures.push_back(std::move(*message));
      }
    }
  }
}

void MigManager::observe(const Discovery& discovery, const MigDemand& demand) {
  records_.observe(discovery);
  std::erase_if(records_.by_placement, [&demand](const auto& entry) {
    return entry.second.state == MigRecord::State::kGone && demand.is_complete &&
           !demand.placements.contains(entry.first);
  });
  for (const Device& gpu : discovery.gpus) {
    if (gpu.mig_enabled) {
      asked_products_.insert(gpu.product);
      continue;
    }
    to_switch_off_.erase(gpu.uuid);
    if (failures_.contains(gpu.uuid)) failures_[gpu.uuid].stays_on_until = Millis();
  }
  save_problem_.check(save(), "cannot record the MIG instances");
}

Result<> MigManager::save() {
  if (records_ == saved_) return {};
  KERF_TRY(records_.save(path_));
  saved_ = records_;
  return {};
}

Discovery MigManager::annotated(Discovery discovery, Millis now) const {
  records_.annotate(discovery);
  for (Device& gpu : discovery.gpus) {
    const FailureState* state = find_or_null(failures_, gpu.uuid);
    if (state == nullptr) continue;
    if (now < state->failed_until) gpu.mig_failure = state->failure;
    gpu.mig_mode_is_fixed |=
        gpu.mig_enabled && (state->stays_on_until != Millis() || !gpu.mig_failure.empty());
  }
  return discovery;
}

std::vector<std::string> MigManager::gpus_to_ask(const Discovery& known, Millis now) const {
  std::vector<std::string> gpus;
  for (const Device& gpu : annotated(known, now).gpus) {
    if (gpu.mig_capable && gpu.mig_profiles->empty() && !gpu.mig_mode_is_fixed &&
        gpu.mig_failure.empty() && !asked_products_.contains(gpu.product)) {
      gpus.push_back(gpu.uuid);
    }
  }
  return gpus;
}

bool MigManager::has_changed(const std::string& placement) const {
  const MigRecord* record = find_or_null(records_.by_placement, placement);
  return record != nullptr && record->has_changed;
}

std::vector<MigManager::Step> MigManager::next_steps(const Discovery& annotated,
                                                     const MigDemand& demand, Millis now) const {
  std::vector<Step> steps;
  for (const Device& gpu : annotated.gpus) {
    if (gpu.mig_capable) add_steps(gpu, demand, now, steps);
  }
  return steps;
}

// One pass takes steps of only one kind on a GPU, because each kind needs to see what the one
// before has done.
void MigManager::add_steps(const Device& gpu, const MigDemand& demand, Millis now,
                           std::vector<Step>& steps) const {
  const FailureState* known = find_or_null(failures_, gpu.uuid);
  const FailureState state = known != nullptr ? *known : FailureState();
  const std::size_t before = steps.size();
  std::set<std::string> missing;
  for (const std::string& id : demand.placements) {
    if (parent_uuid(id) == gpu.uuid) missing.insert(id);
  }
  for (const GpuInstance& instance : gpu.gpu_instances) {
    if (!instance.is_on_demand) continue;
    const std::string id = PlacementId{gpu.uuid, instance.profile, instance.start}.text();
    const bool is_half_made = records_.by_placement.at(id).state == MigRecord::State::kCreating;
    const bool is_unwanted = missing.erase(id) == 0 && demand.is_complete;
    if ((is_half_made || is_unwanted) && now >= state.next_destroy_at) {
      steps.push_back({Step::Kind::kDestroy, &gpu, id, instance.id});
    }
  }
  if (steps.size() > before) return;

  if (!gpu.mig_failure.empty()) missing.clear();
  const bool is_asked = demand.gpu_to_ask == gpu.uuid && gpu.mig_failure.empty() &&
                        !asked_products_.contains(gpu.product);
  if (!gpu.mig_enabled) {
    if (!missing.empty() || is_asked) steps.push_back({Step::Kind::kSwitchOn, &gpu});
    return;
  }
  for (const std::string& id : missing) steps.push_back({Step::Kind::kCreate, &gpu, id});
  const bool is_empty = missing.empty() && gpu.gpu_instances.empty() && gpu.mig_instances.empty();
  if (is_empty && demand.is_complete && (demand.is_dynamic || to_switch_off_.contains(gpu.uuid)) &&
      !gpu.needs_reset_for_mig() && now >= state.stays_on_until) {
    steps.push_back({Step::Kind::kSwitchOff, &gpu});
  }
}

Result<> MigManager::carry_out(const Step& step, MigDriver& driver) {
  const Device& gpu = *step.gpu;
  switch (step.kind) {
    case Step::Kind::kDestroy:
      KERF_TRY(driver.destroy(gpu.uuid, step.gpu_instance));
      to_switch_off_.insert(gpu.uuid);
      failures_[gpu.uuid].in_use_since.reset();
      return {};
    case Step::Kind::kSwitchOn:
      if (gpu.needs_reset_for_mig()) return failed("MIG is off, and switching it on needs a reset");
      return driver.set_mode(gpu.uuid, true);
    case Step::Kind::kSwitchOff:
      return driver.set_mode(gpu.uuid, false);
    case Step::Kind::kCreate:
      break;
  }
  // With a record, the agent would take an instance that is there already for its own.
  if (gpu.has_static_layout()) return failed("it has instances that the agent did not create");
  records_.by_placement[step.placement].state = MigRecord::State::kCreating;
  KERF_TRY(save());
  return driver.create(*PlacementId::parse(step.placement));
}

std::optional<std::string> MigManager::note_failure(const Step& step, const Error& error,
                                                    Millis now) {
  FailureState& state = failures_[step.gpu->uuid];
  const std::string gpu = fmt::format("GPU {} ({})", step.gpu->index, step.gpu->uuid);
  if (step.kind == Step::Kind::kSwitchOff) {
    const bool should_record =
        std::exchange(state.stays_on_until, now + kPauseAfterFailure) == Millis();
    if (!should_record) return std::nullopt;
    return fmt::format("{} takes only MIG instances for now: {}", gpu, error.message);
  }
  Millis pause = kPauseAfterFailure;
  if (step.kind == Step::Kind::kDestroy) {
    state.next_destroy_at = now + kBetweenDestroyAttempts;
    if (!state.in_use_since) state.in_use_since = now;
    if (now - *state.in_use_since < kPatienceWithUse) return std::nullopt;
    pause = kPatienceWithUse;
  }
  const bool should_record = std::exchange(state.failed_until, now + pause) <= now;
  state.failure = error.message;
  if (!should_record) return std::nullopt;
  return fmt::format("{} takes no new MIG instance for now: {}", gpu, error.message);
}

}  // namespace kerf
