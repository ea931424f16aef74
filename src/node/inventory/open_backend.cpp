#include "node/inventory/open_backend.h"

#include "node/config/host_paths.h"
#include "node/gpu/nvidia/nvml_backend.h"

namespace kerf {

Result<std::unique_ptr<GpuBackend>> open_gpu_backend(const AgentConfig& config) {
  if (!config.emulate.empty()) return open_emulated_nvml_backend(config.emulate);
  return open_nvml_backend(driver_roots(config).seen_by_agent);
}

}  // namespace kerf
