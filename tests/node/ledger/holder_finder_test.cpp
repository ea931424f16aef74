#include "node/ledger/holder_finder.h"

#include <gmock/gmock.h>

namespace kerf {
namespace {

TEST(HolderFinder, LeavesOutAPodThatAnotherPluginGaveItsDevices) {
  const std::string gpu = "GPU-5d0c7a52-91be-4e0f-8a37-2c64f1b90d13";
  const auto held_by = [](const std::string& uid, const std::string& id) {
    return Holding{.resource = "nvidia.com/gpu", .device_id = id, .pod_uid = uid};
  };
  const GpuHolders holders = HolderFinder().find(
      {held_by("whole", gpu), held_by("replica", gpu + "::3"), held_by("of-hami", gpu + "-3")}, {});
  EXPECT_EQ(holders, (GpuHolders{{"whole", {gpu}}, {"replica", {}}}));
}

}  // namespace
}  // namespace kerf
