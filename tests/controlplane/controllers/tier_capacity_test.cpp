#include "controlplane/controllers/tier_capacity.h"

#include <cstdint>
#include <optional>

#include <gtest/gtest.h>

namespace kerf::test {
namespace {

Reclaimed Batch(std::int64_t milli) { return {.batch = {MilliCpu(milli)}}; }

// The Node has had 1000m for a long time, and the engine has been given all of it.
class OneNodesTiers : public testing::Test {
 protected:
  OneNodesTiers() {
    capacity_.observe(Batch(1000), "1", Millis());
    capacity_.update_usable(Batch(1000), now_);
  }

  TierCapacity capacity_;
  Millis now_{60'000};
};

TEST_F(OneNodesTiers, AFallIsWrittenOnlyOnceTheEngineHasIt) {
  EXPECT_EQ(capacity_.start_write(Batch(200), Batch(0)), std::nullopt);
  EXPECT_EQ(capacity_.update_usable(Batch(200), now_), Batch(200));
  EXPECT_EQ(capacity_.start_write(Batch(200), Batch(300)), Batch(300));
}

TEST_F(OneNodesTiers, ARiseIsUsedOnlyOnceTheKubeletHasHadTimeToSeeIt) {
  EXPECT_EQ(capacity_.update_usable(Batch(1500), now_), Batch(1000));
  EXPECT_EQ(capacity_.start_write(Batch(1500), Batch(0)), Batch(1500));
  capacity_.observe(Batch(1500), "2", now_);
  const Millis seen = now_ + TierCapacity::kKubeletLag;
  EXPECT_EQ(capacity_.update_usable(Batch(1500), seen - Millis(1)), Batch(1000));
  EXPECT_EQ(capacity_.update_usable(Batch(1500), seen), Batch(1500));
}

TEST_F(OneNodesTiers, AWriteThatMayYetApplyLimitsTheEngineUntilTheNodeChanges) {
  capacity_.update_usable(Batch(200), now_);
  ASSERT_EQ(capacity_.start_write(Batch(200), Batch(0)), Batch(200));
  EXPECT_EQ(capacity_.update_usable(Batch(1000), now_), Batch(200));
  EXPECT_TRUE(capacity_.is_out_of_step(Batch(1000)));
  EXPECT_EQ(capacity_.start_write(Batch(1000), Batch(0)), Batch(200));
  capacity_.observe(Batch(1000), "2", now_);
  EXPECT_EQ(capacity_.update_usable(Batch(1000), now_), Batch(1000));
  EXPECT_FALSE(capacity_.is_out_of_step(Batch(1000)));
}

TEST_F(OneNodesTiers, APodThatBypassedTheSchedulerRaisesNothing) {
  EXPECT_EQ(capacity_.start_write(Batch(1000), Batch(5000)), std::nullopt);
}

}  // namespace
}  // namespace kerf::test
