#include "model/tier_rules.h"

#include <gmock/gmock.h>

namespace kerf::test {
namespace {

using testing::ElementsAre;

TEST(Tiers, BatchGetsWhatTheOthersLeaveBelowTheThresholds) {
  const Load node{MilliCpu(10'000), Bytes(1000)};
  EXPECT_EQ(batch_capacity(node, {MilliCpu(2000), Bytes(700)}, {}), Load{MilliCpu(4000)});
  EXPECT_EQ(batch_cpu_budget(node, MilliCpu(2000), {}), MilliCpu(4500));
  EXPECT_EQ(batch_cpu_budget(node, MilliCpu(9000), {}), MilliCpu());
}

TEST(Tiers, MidGetsTheRequestLessThePeakAndATenth) {
  EXPECT_EQ(mid_capacity_of({MilliCpu(4000), Bytes(100)}, {MilliCpu(1000), Bytes(95)}),
            Load{MilliCpu(2900)});
}

TEST(Tiers, WhatOneDoesNotWantGoesToTheOthers) {
  const std::vector wants{MilliCpu(5000), MilliCpu(100), MilliCpu(700)};
  EXPECT_THAT(divide_fairly(MilliCpu(1300), wants),
              ElementsAre(MilliCpu(600), MilliCpu(100), MilliCpu(600)));
  EXPECT_EQ(divide_fairly(MilliCpu(9000), wants), wants);
}

TEST(Tiers, BatchGoesFirstThenTheLowerPriorityThenTheLarger) {
  const std::vector<Evictable> pods{{Tier::kMid, -5, Bytes(300)},
                                    {Tier::kBatch, 1, Bytes(50)},
                                    {Tier::kBatch, 0, Bytes(10)},
                                    {Tier::kBatch, 0, Bytes(30)}};
  const auto victims = [&pods](std::int64_t used) {
    return to_evict_for_memory(pods, Bytes(used), Bytes(1000), {});
  };
  EXPECT_THAT(victims(850), ElementsAre());
  EXPECT_THAT(victims(851), ElementsAre(3));
  EXPECT_THAT(victims(900), ElementsAre(3, 2, 1));
  EXPECT_THAT(victims(990), ElementsAre(3, 2, 1, 0));
}

}  // namespace
}  // namespace kerf::test
