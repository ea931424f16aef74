#include "node/inventory/health.h"

#include <gtest/gtest.h>

#include "node/gpu/nvidia/nvml_backend.h"

namespace kerf::test {
namespace {

TEST(Health, AGpuReturnsAfterPassingWithoutABreakAndLaterAfterEachRelapse) {
  const Millis recovery(100);
  Health health(Faults{{"a", "remembered"}});
  EXPECT_FALSE(health.pass("a", Millis(1000), recovery));
  EXPECT_FALSE(health.fail("a", "again", Millis(1050)));
  EXPECT_FALSE(health.pass("a", Millis(1100), recovery));
  EXPECT_TRUE(health.pass("a", Millis(1200), recovery));

  EXPECT_TRUE(health.fail("a", "relapse", Millis(2000)));
  EXPECT_FALSE(health.pass("a", Millis(2000), recovery));
  EXPECT_FALSE(health.pass("a", Millis(2199), recovery));
  EXPECT_TRUE(health.pass("a", Millis(2200), recovery));
}

TEST(Health, XidsCountAsFaultsAsNvidiasVariablesSay) {
  EXPECT_TRUE(is_gpu_fault(xid_event("a", 79), {}));
  for (const std::uint64_t xid : {13U, 31U, 43U, 45U, 68U, 109U}) {
    EXPECT_FALSE(is_gpu_fault(xid_event("a", xid), {}));
  }
  EXPECT_FALSE(is_gpu_fault(xid_event("a", 79), {.disabled_checks = {"79"}}));
  EXPECT_FALSE(is_gpu_fault(xid_event("a", 79), {.disabled_checks = {"xids"}}));
  EXPECT_TRUE(
      is_gpu_fault(xid_event("a", 13), {.disabled_checks = {"all"}, .enabled_checks = {"13"}}));
}

}  // namespace
}  // namespace kerf::test
