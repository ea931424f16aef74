#include "node/gpu/pcie_root.h"

#include <filesystem>

namespace kerf {

std::string find_pcie_root(std::string bus_id, const std::string& sysfs) {
  while (bus_id.starts_with('0') && bus_id.find(':') > 4) bus_id.erase(0, 1);
  std::error_code ignored;
  // The link's target looks like ../../../devices/pci0000:00/0000:00:01.0/0000:01:00.0.
  const auto device = std::filesystem::read_symlink(sysfs + "/bus/pci/devices/" + bus_id, ignored);
  for (const auto& part : device) {
    const std::string name = part.string();
    if (name.starts_with("pci") && name.find(':') != std::string::npos) return name;
  }
  return {};
}

}  // namespace kerf
