#include "node/selfcheck/device_checks.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "base/file.h"
#include "node/config/host_paths.h"
#include "node/inventory/open_backend.h"

namespace kerf {
namespace {

using Verdict = Finding::Verdict;

Finding finding_of(std::string subject, const Result<std::string>& outcome) {
  return {std::move(subject), outcome ? Verdict::kPassed : Verdict::kFailed,
          outcome ? *outcome : outcome.error().message};
}

Finding describe_profiles(const Device& gpu) {
  std::vector<std::string> all;
  for (const MigProfile& profile : *gpu.mig_profiles) {
    std::vector<int> starts(profile.placements.size());
    std::ranges::transform(profile.placements, starts.begin(), &MigPlacement::start);
    all.push_back(fmt::format("{} at {}", profile.name, fmt::join(starts, ",")));
  }
  if (!all.empty()) {
    return {"MIG profiles", Verdict::kPassed, fmt::format("{}", fmt::join(all, "; "))};
  }
  return gpu.mig_enabled
             ? Finding{"MIG profiles", Verdict::kFailed, "the driver lists none that Kerf can use"}
             : Finding{"MIG profiles", Verdict::kNotTried,
                       "the driver lists none while MIG is off"};
}

// Each step has a session of its own, as in the agent.
class MigTrial {
 public:
  MigTrial(const AgentConfig& config, std::string uuid)
      : config_(&config), uuid_(std::move(uuid)) {}

  Result<Device> look() {
    backend_.reset();
    backend_ = KERF_TRY(open_gpu_backend(*config_));
    const Device* gpu = backend_->discovery().find(uuid_);
    if (gpu == nullptr) return failed("the driver no longer finds the GPU");
    return *gpu;
  }

  Result<std::string> switch_mode(bool is_on) {
    KERF_TRY(look());
    KERF_TRY(backend_->mig_driver()->set_mode(uuid_, is_on));
    if (KERF_TRY(look()).mig_enabled != is_on) return failed("the mode has not changed");
    return "switched without a reset";
  }

  Result<std::string> create_two() {
    const MigProfiles profiles = *KERF_TRY(look()).mig_profiles;
    if (profiles.empty()) return failed("the driver lists no profile that Kerf can use");
    const MigPlacement& first = best_placement(profiles, profiles.front(), 0);
    std::string made = KERF_TRY(create(profiles.front(), first.start));
    for (const MigProfile& profile : std::views::reverse(profiles)) {
      if (profile.copies_beside(first.slices) == 0) continue;
      return made + ", and " +
             KERF_TRY(create(profile, best_placement(profiles, profile, first.slices).start));
    }
    return made;
  }

  Result<std::string> destroy_all() {
    const Device gpu = KERF_TRY(look());
    for (const GpuInstance& instance : gpu.gpu_instances) {
      if (std::ranges::count(made_, PlacementId{uuid_, instance.profile, instance.start}) == 0) {
        continue;
      }
      KERF_TRY(backend_->mig_driver()->destroy(uuid_, instance.id));
    }
    if (!KERF_TRY(look()).gpu_instances.empty()) return failed("the GPU still has instances");
    return "none is left";
  }

 private:
  Result<std::string> create(const MigProfile& profile, int start) {
    KERF_TRY(backend_->mig_driver()->create(
        made_.emplace_back(PlacementId{uuid_, profile.name, start})));
    if (KERF_TRY(look()).mig_instances.size() != made_.size()) {
      return failed("{} was created, but the driver does not list it", profile.name);
    }
    return fmt::format("{} at {}", profile.name, start);
  }

  const AgentConfig* config_;
  std::string uuid_;
  std::unique_ptr<GpuBackend> backend_;
  std::vector<PlacementId> made_;
};

// Returns why nothing is changed, or nothing if the trial may run.
std::optional<std::string> obstacle_to_trial(const Device& gpu, bool may_change) {
  if (!may_change) return "give --change-mig to create and destroy some on this GPU";
  if (!gpu.gpu_instances.empty() || !gpu.mig_instances.empty()) {
    return "the GPU has instances already";
  }
  if (!gpu.mig_enabled && gpu.needs_reset_for_mig()) {
    return "MIG is off, and switching it on needs a reset";
  }
  return std::nullopt;
}

}  // namespace

std::vector<Finding> check_amd_gpu(const NodeInventory& inventory, const Device& gpu) {
  std::vector<DeviceNode> nodes = inventory.nodes.control;
  std::ranges::copy(inventory.nodes.by_uuid.at(gpu.uuid), std::back_inserter(nodes));
  std::vector<std::string> all;
  std::vector<std::string> missing;
  const AgentConfig& config = inventory.config;
  for (const DeviceNode& node : nodes) {
    all.push_back(node.host_path);
    if (!path_exists(config.host_root.empty() ? node.host_path
                                              : seen_on_host(config, node.host_path))) {
      missing.push_back(node.host_path);
    }
  }
  const auto linked =
      std::ranges::count_if(gpu.links, [](const auto& one) { return one.second.nvlinks > 0; });
  return {missing.empty()
              ? Finding{"device nodes", Verdict::kPassed, fmt::format("{}", fmt::join(all, ", "))}
              : Finding{"device nodes", Verdict::kFailed,
                        fmt::format("the host has no {}", fmt::join(missing, " or "))},
          {"size", gpu.memory > Bytes() ? Verdict::kPassed : Verdict::kFailed,
           fmt::format("{} MiB and {} compute units, with XGMI to {} of the other GPUs",
                       whole_mebibytes(gpu.memory), gpu.amd->compute_units, linked)},
          {"limits", Verdict::kNotTried,
           "a share of an AMD GPU is booked, and only the watchdog checks it"}};
}

std::vector<Finding> check_mig(const AgentConfig& config, const Device& gpu, bool may_change) {
  if (const auto obstacle = obstacle_to_trial(gpu, may_change)) {
    return {describe_profiles(gpu), {"MIG instances", Verdict::kNotTried, *obstacle}};
  }
  MigTrial trial(config, gpu.uuid);
  std::vector<Finding> findings;
  if (!gpu.mig_enabled) {
    findings.push_back(finding_of("MIG on", trial.switch_mode(true)));
    if (findings.back().verdict == Verdict::kFailed) return findings;
  }
  findings.push_back(describe_profiles(trial.look().value_or(gpu)));
  findings.push_back(finding_of("MIG instances", trial.create_two()));
  findings.push_back(finding_of("MIG removal", trial.destroy_all()));
  if (!gpu.mig_enabled) findings.push_back(finding_of("MIG off", trial.switch_mode(false)));
  return findings;
}

}  // namespace kerf
