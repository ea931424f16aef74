#include "node/inventory/enforcement_mode.h"

#include <array>

#include <fmt/format.h>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/mps.h"
#include "node/usage/cgroups.h"

namespace kerf {

std::string_view name_of(EnforcementMode mode) {
  constexpr std::array kNames = {"auto", "driver", "mps", "library", "off"};
  return kNames.at(static_cast<std::size_t>(mode));
}

bool has_enforcement(const GpuBackend* backend) {
  return backend == nullptr || backend->discovery().vendor() == GpuVendor::kNvidia;
}

Result<> check_driver_limits(const AgentConfig& config, const GpuBackend* backend) {
  if (backend == nullptr) return failed("there is no driver");
  const std::string& root = config.colocation.cgroup_root;
  for (const Device& gpu : backend->discovery().gpus) {
    if (!gpu.mig_enabled && !backend->can_limit_memory(gpu.uuid, root)) {
      return failed("the driver has no limits per cgroup for GPU {}", gpu.index);
    }
  }
  const Cgroups cgroups(root);
  if (cgroups.version() != 2) return failed("{} is not of cgroup v2", root);
  if (cgroups.find_pods().empty()) return failed("{} has no pod's cgroup", root);
  return {};
}

Result<> check_mps(const AgentConfig& config) {
  if (config.mps_root.empty()) return failed("--mps-root is not given");
  return check_mps_daemon(config, kSharesMpsFolder);
}

Enforcement choose_enforcement(const AgentConfig& config, const Result<>& driver,
                               const Result<>& library) {
  if (config.enforce == EnforcementMode::kOff) return {};
  Enforcement chosen{.has_library = library.has_value()};
  if (!library) {
    chosen.warnings.push_back("libkerf-limit.so cannot be given to containers: " +
                              library.error().message);
  }
  const std::array<std::pair<EnforcementMode, Result<>>, 3> weakest_first = {
      {{EnforcementMode::kLibrary, library},
       {EnforcementMode::kMps, check_mps(config)},
       {EnforcementMode::kDriver, driver}}};
  for (const auto& [mode, offered] : weakest_first) {
    const bool is_asked_for = config.enforce == mode;
    if (offered && (is_asked_for || config.enforce == EnforcementMode::kAuto ||
                    mode == EnforcementMode::kLibrary)) {
      chosen.mode = mode;
    }
    if (!offered && is_asked_for) {
      chosen.warnings.push_back(
          fmt::format("--enforce {} is not in force: {}", name_of(mode), offered.error().message));
    }
  }
  return chosen;
}

}  // namespace kerf
