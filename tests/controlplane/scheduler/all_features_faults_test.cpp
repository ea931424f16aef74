#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "base/error.h"
#include "support/fault_simulation/fault_seeds.h"
#include "support/fault_simulation/plain_scan.h"
#include "support/fault_simulation/shrink.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;

TEST(AllFeatures, UnderFaultsStaySafeAndMakeProgress) {
  const SeedRange seeds = FaultSeeds(500);
  const auto [passed, failure, tally] =
      FindFailure(seeds.count, [&seeds](std::uint64_t i) { return ScenarioOf(seeds.first + i); });
  ASSERT_FALSE(failure) << "Seed " << seeds.first + passed << ", shrunk:\n"
                        << StoryOf(Shrink(ScenarioOf(seeds.first + passed), failure->kind));
  if (seeds.count < 500) return;
  for (const std::uint64_t count :
       {tally.judged_evictions, tally.gang_binds, tally.claim_binds, tally.tier_binds,
        tally.reservations_taken, tally.migrations, tally.kubelet_refusals, tally.leader_changes}) {
    EXPECT_GT(count, seeds.count / 100) << "the faults leave too little to check";
  }
}

TEST(AllFeatures, APreemptorKeepsItsRoomWhenAnotherPodsGpuHasVanished) {
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 4}},
       {Millis(), change::Submit{"stranded", {.gpus = 1, .priority = 1}}},
       {Millis(), change::Submit{"low", {.gpus = 1}, 2}},
       {Millis(10'000), change::Submit{"reservation", {.gpus = 1, .is_reservation = true}}},
       {Millis(2000), change::SetGpu{"node", 0, GpuHealth::kVanished}},
       {Millis(10'000), change::Submit{"urgent", {.gpus = 2, .priority = 1}}}}};
  EXPECT_THAT(StoryOf(scenario),
              testing::AllOf(HasSubstr("urgent-1 is bound"), HasSubstr("passes")));
}

TEST(FaultSearch, FindsASchedulerThatDoesNotPreemptAndShrinksTheCase) {
  const auto without_preemption = [](std::uint64_t seed) {
    Scenario scenario = ScenarioOf(seed);
    scenario.options.preempts = false;
    scenario.has_network_faults = false;
    return scenario;
  };
  const SearchResult result = FindFailure(100, without_preemption);
  ASSERT_TRUE(result.failure);
  ASSERT_EQ(result.failure->kind, Failure::Kind::kStarved);
  const Scenario small = Shrink(without_preemption(result.passed), Failure::Kind::kStarved);
  EXPECT_LE(small.steps.size(), 6) << StoryOf(small);
  EXPECT_THAT(StoryOf(small), HasSubstr("could start, but waits"));
}

TEST(FaultSearch, ReportsACrashWithItsMessageAndItsSeed) {
  const SearchResult result = FindFailure(5, [](std::uint64_t index) {
    KERF_CHECK(index != 3);
    return Scenario();
  });
  ASSERT_TRUE(result.failure);
  EXPECT_EQ(result.passed, 3);
  EXPECT_EQ(result.failure->kind, Failure::Kind::kCrash);
  EXPECT_THAT(result.failure->message, HasSubstr("expected index != 3"));
}

// Two nodes in one zone. Each has one GPU, and a web pod takes 600 thousandths of the first.
class PlainScan : public testing::Test {
 protected:
  PlainScan() {
    for (const char* name : {"a", "b"}) {
      cluster_.nodes[name] = {.zone = "east", .gpus = {GpuHealth::kHealthy}, .is_there = true};
    }
    cluster_.pods["web"] = {
        .spec = {.gpus = 1, .milli = 600, .app = "web"}, .node = "a", .gpus = {0}};
  }

  bool must_start(PodSpec spec, int gang_size = 0) const {
    ClusterState cluster = cluster_;
    if (gang_size > 0) spec.gang = "gang";
    spec.gang_size = gang_size;
    for (int i = 0; i < std::max(gang_size, 1); ++i) cluster.pods[std::to_string(i)] = {spec};
    return PodThatMustStart(cluster).has_value();
  }

  ClusterState cluster_;
};

TEST_F(PlainScan, CountsTheRoomForAWholeGang) {
  EXPECT_TRUE(must_start({.gpus = 1, .milli = 400}, 3));
  EXPECT_FALSE(must_start({.gpus = 1, .milli = 400}, 4));
}

TEST_F(PlainScan, EvictsOnlyUnprotectedPodsOfLowerPriority) {
  EXPECT_FALSE(must_start({.gpus = 1, .only_node = "a"}));
  EXPECT_TRUE(must_start({.gpus = 1, .priority = 1, .only_node = "a"}));
  cluster_.pods["web"].spec.guarded = true;
  EXPECT_FALSE(must_start({.gpus = 1, .priority = 1, .only_node = "a"}));
}

TEST_F(PlainScan, HonoursRequiredRulesAndIgnoresPreferences) {
  using Kind = PodRule::Kind;
  EXPECT_TRUE(must_start({.rule = {Kind::kAntiAffinity, "web"}}));
  EXPECT_FALSE(must_start({.rule = {Kind::kAntiAffinity, "web", true}}));
  EXPECT_TRUE(must_start({.rule = {Kind::kAntiAffinity, "web", true, true}}));
  EXPECT_FALSE(must_start({.gpus = 1, .rule = {Kind::kAffinity, "web"}}));
  EXPECT_TRUE(must_start({.gpus = 1, .rule = {Kind::kAffinity, "web", true}}));
  cluster_.nodes["b"].gpus = {GpuHealth::kUnhealthy};
  EXPECT_TRUE(must_start({.gpus = 1, .milli = 400, .rule = {Kind::kSpread, "web"}}));
  EXPECT_FALSE(must_start({.gpus = 1, .milli = 400, .app = "web", .rule = {Kind::kSpread, "web"}}));
}

}  // namespace
}  // namespace kerf::test
