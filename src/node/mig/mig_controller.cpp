#include "node/mig/mig_controller.h"

#include "base/clock.h"
#include "base/containers.h"

namespace kerf {

bool MigController::is_behind() const {
  return ledger_->lock().mig_holdings().held_placements() != placements_;
}

std::vector<std::string> MigController::do_round(const AgentConfig& config, bool knows_holders) {
  // This is read first, so that the placements are at least as new.
  const bool knows_pods = ledger_->lock().node_pods().was_ever_current;
  const bool is_dynamic = config.creates_mig_instances();
  const bool is_active =
      (is_dynamic || manager_.has_records()) && monitor_->mig_driver() != nullptr;
  const Discovery known = is_active ? monitor_->backend()->discovery() : Discovery();
  const NodeGpuLedger::MigWork work = ledger_->set_aside_for_mig(
      is_dynamic && knows_pods && knows_holders ? manager_.gpus_to_ask(known, steady_now())
                                                : std::vector<std::string>());
  placements_ = work.placements;
  if (!is_active) return {};
  const MigDemand demand{placements_, knows_pods, is_dynamic, work.idle_gpu};
  const auto open = [&]() -> Result<MigManager::Session> {
    KERF_TRY(monitor_->reopen(config));
    return MigManager::Session{&monitor_->backend()->discovery(), monitor_->mig_driver()};
  };
  return manager_.reconcile(known, demand, open, steady_now());
}

Discovery MigController::discovery() const {
  return manager_.annotated(monitor_->discovery(), steady_now());
}

// A pod that the kubelet has not admitted yet fails by itself. A claim's spec is written again for
// a new instance, but the kubelet never asks the device plugin again.
std::map<std::string, std::string> MigController::pods_without_instance() const {
  if (placements_.empty()) return {};
  const Discovery current = discovery();
  const NodeGpuLedger::Locked ledger = ledger_->lock();
  std::map<std::string, std::string> causes;
  for (const auto& [id, holder] : ledger.mig_holdings().held()) {
    const Device* gpu = current.find(parent_uuid(id));
    const AllocatedClaim* claim = find_or_null(ledger.prepared_claims(), holder);
    std::string cause;
    if (gpu != nullptr && !gpu->mig_failure.empty() && current.find_instance_at(id) == nullptr) {
      cause = fmt::format("its MIG instance could not be created on {}: {}", gpu->uuid,
                          gpu->mig_failure);
    } else if (claim == nullptr && manager_.has_changed(id)) {
      cause = "its MIG instance was lost, and the new one has another UUID or other device nodes";
    } else {
      continue;
    }
    for (const auto& [name, pod] : ledger.node_pods().pods) {
      const bool is_holder = claim != nullptr ? contains(pod->claims, claim->name)
                                              : pod->uid == holder && pod->started;
      if (is_holder && !pod->finished) causes.emplace(pod->uid, cause);
    }
  }
  return causes;
}

}  // namespace kerf
