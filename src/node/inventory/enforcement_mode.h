#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "node/config/config.h"

namespace kerf {

class GpuBackend;

// The folder below --mps-root of the MPS control daemon that serves shares.
inline constexpr const char* kSharesMpsFolder = "shares";

// How the node limits containers to their shares. The limiter library is also used in the driver
// and MPS modes, because the driver does not divide GPU time and MPS does not add up the memory of
// a container's processes.
struct Enforcement {
  EnforcementMode mode = EnforcementMode::kOff;
  bool has_library = false;
  std::vector<std::string> warnings;

  bool operator==(const Enforcement&) const = default;
};

std::string_view name_of(EnforcementMode mode);

// Whether the node's vendor has any enforcement mode, which only NVIDIA has. It is true while there
// is no driver, so that `backend` is null.
bool has_enforcement(const GpuBackend* backend);

// Each of these checks fails with the reason why its mode is not available on the node. `backend`
// is null while there is no driver.
Result<> check_driver_limits(const AgentConfig& config, const GpuBackend* backend);
Result<> check_mps(const AgentConfig& config);

// Picks the mode that the config asks for, or the strongest available one if it says auto. If the
// requested mode is not available, it warns and falls back to the library. `driver` and `library`
// say whether those modes are available.
Enforcement choose_enforcement(const AgentConfig& config, const Result<>& driver,
                               const Result<>& library);

}  // namespace kerf
