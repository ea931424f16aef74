#pragma once

#include <string>

namespace kerf {

// Returns the root complex above a PCI device, such as "pci0000:00", or an empty string if sysfs
// does not say. `bus_id` is in lower case, and its domain may have eight digits, as NVML writes it.
std::string find_pcie_root(std::string bus_id, const std::string& sysfs = "/sys");

}  // namespace kerf
