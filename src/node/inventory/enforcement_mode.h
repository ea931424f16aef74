#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

class GpuBackend;

// Below --mps-root, for the control daemon that serves shares.
inline constexpr const char* kSharesMpsFolder = "shares";

// How the node holds containers to their shares. The library goes with the other two means, since
// the driver does not share out time and MPS does not add up a container's processes.
struct Enforcement {
  EnforcementMode mode = EnforcementMode::kOff;
  bool has_library = false;
  std::vector<std::string> warnings;

  bool operator==(const Enforcement&) const = default;
};

std::string_view name_of(EnforcementMode mode);

// Each fails with the reason why the node does not offer that means.
Result<> check_driver_limits(const AgentConfig& config, const GpuBackend* backend);
Result<> check_mps(const AgentConfig& config);

// The one that the config asks for, or else the strongest.
Enforcement choose_enforcement(const AgentConfig& config, const Result<>& driver,
                               const Result<>& library);

}  // namespace kerf
