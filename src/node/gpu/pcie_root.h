#pragma once

#include <string>

namespace kerf {

// The root complex above a PCI device, such as "pci0000:00", or empty if sysfs does not say.
// `bus_id` is in lower case, and may have NVML's eight digits for the domain.
std::string find_pcie_root(std::string bus_id, const std::string& sysfs = "/sys");

}  // namespace kerf
