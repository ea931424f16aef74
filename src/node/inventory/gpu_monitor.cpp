#include "node/inventory/gpu_monitor.h"

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "model/limits.h"
#include "node/inventory/open_backend.h"

namespace kerf {

std::string current_boot_id() {
  return std::string(trimmed(read_file("/proc/sys/kernel/random/boot_id").value_or("")));
}

GpuMonitor::GpuMonitor(std::string state_path)
    : state_path_(std::move(state_path)),
      boot_id_(current_boot_id()),
      saved_(load_state(state_path_)),
      rebooted_(saved_.boot_id != boot_id_),
      discovery_{.gpus = saved_.gpus},
      health_(saved_.faults) {}

void GpuMonitor::close(const AgentConfig& config) {
  apply_fault_events(config);
  backend_.reset();
}

Result<> GpuMonitor::reopen(const AgentConfig& config) {
  close(config);
  next_reopening_ = steady_now() + std::clamp(config.recovery_time, Millis(1000), Millis(30'000));
  backend_ = KERF_TRY(open_gpu_backend(config));
  merge_discovery(backend_->discovery());
  return {};
}

void GpuMonitor::merge_discovery(Discovery found) {
  if (found.problems != discovery_.problems) {
    for (const std::string& problem : found.problems) changes_.push_back({false, problem});
  }
  const bool keep_missing = !std::exchange(rebooted_, false) || !found.problems.empty();
  for (Device& known : discovery_.gpus) {
    if (std::ranges::count(found.gpus, known.uuid, &Device::uuid) > 0) continue;
    if (!keep_missing || found.gpus.size() == kMaxGpusPerNode) continue;
    // An agent serves one vendor. If that has changed, it forgets the GPUs of the other.
    if (!found.gpus.empty() && known.vendor() != found.vendor()) continue;
    while (std::ranges::count(found.gpus, known.index, &Device::index) > 0) ++known.index;
    known.minor_number.reset();  // Its device node may belong to another GPU by now.
    found.gpus.push_back(std::move(known));
  }
  std::ranges::sort(found.gpus, {}, &Device::index);
  discovery_ = std::move(found);
  for (const auto& [uuid, reason] : Faults(faults())) {
    if (name_of(uuid).empty()) health_.forget(uuid);
  }
}

std::vector<HealthChange> GpuMonitor::check(const AgentConfig& config) {
  apply_fault_events(config);
  bool all_respond = backend_ && discovery_.problems.empty();
  bool awaits_fabric = false;
  for (const Device& gpu : discovery_.gpus) {
    all_respond &= check_gpu(gpu, config);
    awaits_fabric |= gpu.clique == "";
  }
  save();
  if ((!all_respond || awaits_fabric) && steady_now() >= next_reopening_) {
    open_problem_.check(reopen(config), "waiting for the driver");
  }
  return std::exchange(changes_, {});
}

void GpuMonitor::apply_fault_events(const AgentConfig& config) {
  if (!backend_) return;
  for (const FaultEvent& event : backend_->take_fault_events()) {
    if (is_gpu_fault(event, config)) fail(event.uuid, event.name);
  }
}

bool GpuMonitor::check_gpu(const Device& gpu, const AgentConfig& config) {
  const bool present =
      backend_ && std::ranges::count(backend_->discovery().gpus, gpu.uuid, &Device::uuid) > 0;
  const bool unchecked = present && config.disabled_checks.contains("all");
  auto problem = backend_ ? backend_->probe(gpu.uuid) : "the driver does not start";
  if (unchecked) problem.reset();
  if (problem) fail(gpu.uuid, *problem);

  std::vector<std::string> uuids = {gpu.uuid};
  for (const MigInstance& instance : gpu.mig_instances) uuids.push_back(instance.uuid);
  for (const std::string& uuid : uuids) {
    if (!faults().contains(uuid)) continue;
    if (problem || (!unchecked && backend_->awaits_reset(gpu.uuid))) {
      health_.restart_recovery(uuid);
    } else if (health_.pass(uuid, steady_now(), config.recovery_time)) {
      changes_.push_back({true, name_of(uuid) + " is healthy again"});
    }
  }
  return !problem;
}

void GpuMonitor::fail(const std::string& uuid, const std::string& reason) {
  if (health_.fail(uuid, reason, steady_now())) {
    changes_.push_back({false, name_of(uuid) + " is unhealthy: " + reason});
  }
}

std::string GpuMonitor::name_of(const std::string& uuid) const {
  for (const Device& gpu : discovery_.gpus) {
    if (gpu.uuid == uuid) return fmt::format("GPU {} ({}, {})", gpu.index, gpu.product, uuid);
    for (const MigInstance& instance : gpu.mig_instances) {
      if (instance.uuid == uuid) {
        return fmt::format("MIG instance {}:{} ({})", gpu.index, instance.index, uuid);
      }
    }
  }
  return {};
}

void GpuMonitor::save() {
  // The old boot id is kept until the driver has answered once, because only then is it known which
  // GPUs this boot has.
  SavedState state{rebooted_ ? saved_.boot_id : boot_id_, discovery_.gpus, faults()};
  if (state == saved_) return;
  if (save_problem_.check(save_state(state_path_, state),
                          "faults will be forgotten on a restart")) {
    saved_ = std::move(state);
  }
}

}  // namespace kerf
