#include "node/inventory/open_backend.h"

#include <algorithm>

#include "node/config/host_paths.h"
#include "node/gpu/amd/amd_backend.h"
#include "node/gpu/amd/amd_discovery.h"
#include "node/gpu/amd/sysfs.h"
#include "node/gpu/nvidia/nvml_backend.h"

namespace kerf {
namespace {

// This finds a card also before its driver is installed. Class 0x03 is that of display controllers.
bool has_nvidia_card(const std::string& sysfs_root) {
  const std::string devices = sysfs_root + "/bus/pci/devices/";
  return std::ranges::any_of(sysfs::names_in(devices), [&devices](const std::string& address) {
    return sysfs::text_of(devices + address + "/vendor") == "0x10de" &&
           sysfs::text_of(devices + address + "/class").starts_with("0x03");
  });
}

}  // namespace

// A machine with NVIDIA's cards may also have AMD's graphics in its CPU.
GpuVendor vendor_to_serve(const AgentConfig& config) {
  if (!config.emulate.empty()) return GpuVendor::kNvidia;
  if (config.gpu_vendor) return *config.gpu_vendor;
  return has_amd_gpus(config.sysfs_root) && !has_nvidia_card(config.sysfs_root)
             ? GpuVendor::kAmd
             : GpuVendor::kNvidia;
}

Result<std::unique_ptr<GpuBackend>> open_gpu_backend(const AgentConfig& config) {
  if (!config.emulate.empty()) return open_emulated_nvml_backend(config.emulate);
  if (vendor_to_serve(config) == GpuVendor::kAmd) return open_amd_backend(config.sysfs_root);
  return open_nvml_backend(driver_roots(config).seen_by_agent);
}

}  // namespace kerf
