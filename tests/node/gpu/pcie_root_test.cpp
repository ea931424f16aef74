#include "node/gpu/pcie_root.h"

#include <filesystem>

#include <gtest/gtest.h>

#include "support/temp_folder.h"

namespace kerf {
namespace {

TEST(PcieRoot, IsWhereTheLinkInSysfsLeads) {
  const test::TempFolder sysfs;
  std::filesystem::create_directories(sysfs / "bus/pci/devices");
  std::filesystem::create_symlink("../../../devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0",
                                  sysfs / "bus/pci/devices/0000:3b:00.0");
  EXPECT_EQ(find_pcie_root("00000000:3b:00.0", sysfs / ""), "pci0000:3a");
  EXPECT_EQ(find_pcie_root("00000000:3c:00.0", sysfs / ""), "");
  EXPECT_EQ(find_pcie_root("", sysfs / ""), "");
}

}  // namespace
}  // namespace kerf
