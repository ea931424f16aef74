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

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

TEST(AllFeatures, UnderFaultsStaySafeAndMakeProgress) {
  const SeedRange seeds = FaultSeeds(500);
  const auto [passed, failure, tally] =
      FindFailure(seeds.count, [&seeds](std::uint64_t i) { return ScenarioOf(seeds.first + i); });
  ASSERT_FALSE(failure) << "Seed " << seeds.first + passed << ", shrunk:\n"
                        << StoryOf(Shrink(ScenarioOf(seeds.first + passed), failure->kind));
  if (seeds.count < 500) return;
  for (const std::uint64_t count :
       {tally.judged_evictions, tally.gang_binds, tally.claim_binds, tally.instance_binds,
        tally.tier_binds, tally.reservations_taken, tally.migrations, tally.kubelet_refusals,
        tally.leader_changes, tally.evictions_after_notice, tally.ends_by_limits}) {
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
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("urgent-1 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, APodWithoutGpusDoesNotEvictForAReservationThatItCannotTake) {
  const PodSpec reservation{
      .cores = 7, .gpus = 1, .is_reservation = true, .owner_app = "web", .is_reusable = true};
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 1}},
       {Millis(), change::Submit{"reservation", reservation}},
       {Millis(), change::Submit{"owner", {.cores = 4, .gpus = 1, .app = "web"}}},
       {Millis(15'000), change::Submit{"urgent", {.cores = 5, .priority = 1, .app = "web"}, 2}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(Not(HasSubstr("evicted")), HasSubstr("passes")));
}

TEST(AllFeatures, AReservationInAnotherDomainDoesNotOpenThatOfASpreadPreemptor) {
  using Kind = PodRule::Kind;
  const PodSpec web{
      .cores = 4, .gpus = 1, .milli = 200, .queue = "b", .app = "web", .is_service = true};
  const PodSpec spread{.cores = 6,
                       .gpus = 1,
                       .queue = "b",
                       .priority = 1,
                       .app = "web",
                       .rule = {Kind::kSpread, "web"}};
  const PodSpec apart{
      .gpus = 1, .queue = "a", .rule = {Kind::kAntiAffinity, "web"}, .run_seconds = 15};
  Scenario scenario{{{Millis(), change::AddNode{"node1", 2}},
                     {Millis(), change::AddNode{"node2", 1}},
                     {Millis(), change::AddQueue{"a", {2, 7}}},
                     {Millis(), change::AddQueue{"b", {0, 5}}},
                     {Millis(1000), change::Submit{"web", web, 3}},
                     {Millis(5000), change::Submit{"spread", spread}},
                     {Millis(1000), change::KillPod{"spread"}},
                     {Millis(), change::Submit{"apart", apart}}},
                    479206};
  scenario.options.keep_room_after = Millis(5000);
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("spread-2 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, APodThatASpreadPreemptorCountsOnIsNoVictim) {
  const PodSpec gang{.gpus = 1, .queue = "b", .gang = "low", .gang_size = 2};
  const PodSpec spread{.gpus = 1,
                       .queue = "b",
                       .gang = "spread",
                       .gang_size = 2,
                       .priority = 1,
                       .app = "web",
                       .rule = {PodRule::Kind::kSpread, "web"}};
  const Scenario scenario{{{Millis(), change::AddNode{"node1", 2}},
                           {Millis(), change::AddNode{"node2", 4}},
                           {Millis(), change::AddQueue{"b", {1, 2}}},
                           {Millis(), change::Submit{"web", {.gpus = 1, .app = "web"}}},
                           {Millis(), change::SetGpu{"node2", 0, GpuHealth::kVanished}},
                           {Millis(1000), change::Submit{"low", gang, 2}},
                           {Millis(4000), change::Submit{"spread", spread, 2}},
                           {Millis(), change::Submit{"large", {.gpus = 3, .priority = 1}}}},
                          465973};
  EXPECT_THAT(StoryOf(scenario), HasSubstr("passes"));
}

TEST(AllFeatures, EvictionsGoOnWhileABudgetLetsThemThroughOneAtATime) {
  const PodSpec share{.gpus = 1, .milli = 600, .guarded = true};
  const PodSpec claim{.gpus = 1, .milli = 400, .guarded = true, .by_claim = true};
  Scenario scenario{{{Millis(), change::AddNode{"node", 2}},
                     {Millis(5000), change::Submit{"share", share, 2}},
                     {Millis(1000), change::Submit{"urgent", {.gpus = 2, .priority = 1}}},
                     {Millis(), change::Submit{"claim", claim, 2}},
                     {Millis(10'800), change::SetBudget{0}},
                     {Millis(8200), change::SetBudget{1}}},
                    115027};
  scenario.options.min_run_time = Millis(10'000);
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("urgent-1 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, APreemptorThatLosesItsNominationAwaitsItsVictimsOnOtherNodes) {
  const PodSpec gang{.gpus = 2, .gang = "web", .gang_size = 2, .app = "web"};
  const PodSpec apart{
      .gpus = 1, .priority = 1, .rule = {PodRule::Kind::kAntiAffinity, "web", true}};
  const PodSpec later{.gpus = 1, .by_claim = true, .app = "web"};
  const Scenario scenario{{{Millis(), change::AddNode{"node1", 3}},
                           {Millis(), change::AddNode{"node2", 3}},
                           {Millis(), change::Submit{"web", gang, 2, 8}},
                           {Millis(15'000), change::Submit{"apart", apart}},
                           {Millis(2000), change::Submit{"later", later}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("apart-1 is bound"),
                                       Not(HasSubstr("later-1 is bound")), HasSubstr("passes")));
}

TEST(AllFeatures, AVictimThatRepelsAGangFromItsZoneIsNotReprieved) {
  const PodSpec apart{.gpus = 1, .milli = 600, .rule = {PodRule::Kind::kAntiAffinity, "web", true}};
  const PodSpec low{.gpus = 1, .milli = 500, .gang = "low", .gang_size = 2};
  const PodSpec web{
      .gpus = 1, .milli = 200, .gang = "web", .gang_size = 2, .priority = 1, .app = "web"};
  const Scenario scenario{
      {{Millis(), change::AddNode{"node1", 3}},
       {Millis(), change::AddNode{"node2", 2}},
       {Millis(), change::Submit{"apart", apart}},
       {Millis(), change::Submit{"high", {.gpus = 1, .milli = 200, .priority = 1}}},
       {Millis(9000), change::SetGpu{"node2", 0, GpuHealth::kVanished}},
       {Millis(), change::Submit{"low", low, 3}},
       {Millis(), change::Submit{"web", web, 2}}},
      587645};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("web-2 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, AGangWithAffinityToItselfFindsTheNodeThatHoldsAllOfIt) {
  const PodSpec gang{.gpus = 1,
                     .gang = "gang",
                     .gang_size = 2,
                     .app = "web",
                     .rule = {PodRule::Kind::kAffinity, "web"}};
  const Scenario scenario{{{Millis(), change::AddNode{"node1", 3}},
                           {Millis(), change::AddNode{"node2", 3}},
                           {Millis(), change::Submit{"other", {.gpus = 2, .only_node = "node1"}}},
                           {Millis(10'000), change::Submit{"gang", gang, 2}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("gang-2 is bound to node2"), HasSubstr("passes")));
}

TEST(AllFeatures, APodWithoutGpusDoesNotPassAReclaimOnInACircle) {
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 2}},
       {Millis(), change::AddQueue{"a", {3, 4}}},
       {Millis(), change::AddQueue{"b", {1, 7}}},
       {Millis(), change::Submit{"job4", {.cores = 7, .queue = "a", .priority = 1}}},
       {Millis(), change::Submit{"job5", {.cores = 3, .gpus = 1, .milli = 500, .queue = "b"}}},
       {Millis(), change::Submit{"job7", {.cores = 8, .gpus = 1, .queue = "a"}}},
       {Millis(), change::Submit{"job8", {.cores = 4, .gpus = 1, .queue = "b"}}}}};
  EXPECT_THAT(StoryOf(scenario), HasSubstr("passes"));
}

TEST(AllFeatures, AnEvictionThatABudgetHasDelayedEndsWithItsPreemptor) {
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 2}},
       {Millis(5000), change::Submit{"low", {.gpus = 1, .guarded = true}, 2, 8}},
       {Millis(1000), change::Submit{"urgent", {.gpus = 1, .priority = 1}, 2}},
       {Millis(200), change::Delete{"urgent"}},
       {Millis(), change::SetBudget{1}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("low-1 is evicted"),
                                       Not(HasSubstr("low-2 is evicted")), HasSubstr("passes")));
}

TEST(AllFeatures, AReclaimedReservationSatisfiesNoAffinity) {
  using enum PodRule::Kind;
  const PodSpec reservation{.gpus = 1, .is_reservation = true, .app = "web", .owner_app = "db"};
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 3}},
       {Millis(), change::AddQueue{"a", {2, 3}}},
       {Millis(), change::AddQueue{"b", {3, 4}}},
       {Millis(), change::Submit{"near", {.gpus = 1, .queue = "a", .rule = {kAffinity, "web"}}}},
       {Millis(), change::Submit{"reservation", reservation}},
       {Millis(27'000),
        change::Submit{"far", {.gpus = 1, .queue = "b", .rule = {kAntiAffinity, "web"}}}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("is Reclaimed"), Not(HasSubstr("near-1 is bound")),
                                       HasSubstr("passes")));
}

TEST(AllFeatures, NobodyEvictsThePodThatAPreemptorHasToBeNear) {
  const PodSpec near{.gpus = 1, .queue = "b", .rule = {PodRule::Kind::kAffinity, "web"}};
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 2}},
       {Millis(), change::AddQueue{"a", {0, 2}}},
       {Millis(), change::AddQueue{"b", {2, 6}}},
       {Millis(5000), change::Submit{"near", near}},
       {Millis(), change::Submit{"high", {.gpus = 1, .milli = 400, .queue = "a", .priority = 1}}},
       {Millis(4000), change::Submit{"web", {.gpus = 1, .queue = "a", .app = "web"}}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("near-1 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, AGangPassesOverAReservationThatWouldStrandIt) {
  const PodSpec member{.gpus = 1,
                       .gang = "gang",
                       .gang_size = 2,
                       .app = "web",
                       .rule = {PodRule::Kind::kAffinity, "web"}};
  const PodSpec room{.gpus = 1, .is_reservation = true, .only_node = "small", .owner_app = "web"};
  const Scenario scenario{{{Millis(), change::AddNode{"large", 2}},
                           {Millis(), change::AddNode{"small", 1}},
                           {Millis(), change::Submit{"room", room}},
                           {Millis(10'000), change::Submit{"gang", member, 2}}}};
  EXPECT_THAT(StoryOf(scenario), HasSubstr("gang-1 is bound to large"));
}

TEST(AllFeatures, QueuesWhoseGuaranteesDoNotFitSideBySideDoNotTakeTurns) {
  const auto gang = [](const char* name, int milli, const char* queue) {
    return PodSpec{.gpus = 1, .milli = milli, .queue = queue, .gang = name, .gang_size = 3};
  };
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 2}},
       {Millis(), change::AddQueue{"a", {3, 4}}},
       {Millis(), change::AddQueue{"b", {2, 4}}},
       {Millis(), change::Submit{"job8", gang("job8", 300, "b"), 3}},
       {Millis(), change::Submit{"job9", gang("job9", 400, "a"), 4}},
       {Millis(), change::Submit{"job10", {.gpus = 1, .milli = 700, .queue = "b"}}}}};
  EXPECT_THAT(StoryOf(scenario), HasSubstr("passes"));
}

TEST(AllFeatures, ALaterNominationDoesNotBreakTheSpreadOfAnEarlierOne) {
  const PodSpec wide{.gpus = 1, .queue = "a", .gang = "job6", .gang_size = 3, .priority = 1};
  const PodSpec spread{.gpus = 1,
                       .milli = 200,
                       .queue = "b",
                       .gang = "job13",
                       .gang_size = 3,
                       .app = "web",
                       .rule = {PodRule::Kind::kSpread, "web"}};
  const Scenario scenario{
      {{Millis(), change::AddNode{"node1", 1}},
       {Millis(), change::AddNode{"node2", 3}},
       {Millis(), change::AddQueue{"a", {2, 4}}},
       {Millis(), change::AddQueue{"b", {2, 5}}},
       {Millis(), change::Submit{"job6", wide, 4}},
       {Millis(), change::Submit{"job10", {.gpus = 1, .queue = "a", .app = "web"}, 2}},
       {Millis(), change::Submit{"job13", spread, 3}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("job13-1 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, AnOwnerTakesItsReservationOnceTheNodeIsBack) {
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 1}},
       {Millis(), change::Submit{"room", {.gpus = 1, .is_reservation = true, .owner_app = "web"}}},
       {Millis(16'000), change::SetNodePresent{"node", false}},
       {Millis(), change::Submit{"owner", {.gpus = 1, .app = "web"}}},
       {Millis(2000), change::SetNodePresent{"node", true}}}};
  EXPECT_THAT(StoryOf(scenario), HasSubstr("owner-1 is bound to node, GPU 0, on a reservation"));
}

TEST(AllFeatures, AShareThatTheKubeletWouldNeverAdmitHoldsNoRoom) {
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 3}},
       {Millis(), change::Submit{"old", {.gpus = 1, .milli = 700}, 3}},
       {Millis(10'000), change::SetGpu{"node", 0, GpuHealth::kVanished}},
       {Millis(20'000), change::Submit{"share", {.gpus = 1, .milli = 300, .host_port = true}}},
       {Millis(5000), change::Submit{"server", {.cores = 1, .host_port = true}}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("server-1 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, TwoPreemptorsDoNotTakeEachOthersWarnedVictimsInTurn) {
  const Scenario scenario{{{Millis(), change::AddNode{"node", 2}},
                           {Millis(), change::Submit{"low", {.gpus = 1, .notice_seconds = 12}, 2}},
                           {Millis(8000), change::Submit{"middle", {.gpus = 1, .priority = 1}}},
                           {Millis(1000), change::Submit{"high", {.gpus = 1, .priority = 2}}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("high-1 is bound"), HasSubstr("middle-1 is bound"),
                                       HasSubstr("passes")));
}

TEST(AllFeatures, NoJobPlansWithTheRoomThatAWarnedPodGivesBackToAReservation) {
  const PodSpec reservation{
      .gpus = 1, .is_reservation = true, .owner_app = "web", .is_reusable = true};
  const PodSpec taker{.gpus = 1, .queue = "a", .app = "web", .notice_seconds = 12};
  const PodRule alone{PodRule::Kind::kAntiAffinity, "web"};
  const PodSpec stranger{.gpus = 1, .queue = "b", .priority = 1, .rule = alone};
  const PodSpec owner{.gpus = 1, .queue = "b", .app = "web", .rule = alone};
  const Scenario scenario{{{Millis(), change::AddNode{"node", 2}},
                           {Millis(), change::AddQueue{"a", {0, 6}}},
                           {Millis(), change::AddQueue{"b", {1, 3}}},
                           {Millis(), change::Submit{"reservation", reservation}},
                           {Millis(8000), change::Submit{"taker", taker}},
                           {Millis(2000), change::Submit{"stranger", stranger}},
                           {Millis(), change::Submit{"owner", owner}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("taker-1 is evicted"), HasSubstr("passes")));
}

TEST(AllFeatures, AWarnedPodStaysIfItsPreemptorCanNoLongerUseTheNode) {
  const PodSpec low{.cores = 12, .gpus = 1, .notice_seconds = 12};
  const Scenario scenario{
      {{Millis(), change::AddNode{"node", 1}},
       {Millis(), change::Measure{"node", 1500}},
       {Millis(), change::Submit{"low", low}},
       {Millis(8000), change::Submit{"batch", {.cores = 7, .priority = 1, .batch_cpu = 600}}},
       {Millis(3000), change::Measure{"node", 0}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(Not(HasSubstr("evicted")), HasSubstr("passes")));
}

TEST(AllFeatures, NobodyIsEvictedBesideAWarnedPodThatItsBudgetThenKeeps) {
  const PodSpec warned{.gpus = 1, .guarded = true, .only_node = "a", .notice_seconds = 12};
  const PodSpec first{.gpus = 1, .milli = 500, .priority = 1, .only_node = "a"};
  const PodSpec pair{
      .gpus = 1, .milli = 400, .host_port = true, .gang = "pair", .gang_size = 2, .priority = 1};
  const Scenario scenario{{{Millis(), change::AddNode{"a", 1}},
                           {Millis(), change::AddNode{"b", 1}},
                           {Millis(), change::SetBudget{1}},
                           {Millis(), change::Submit{"warned", warned}},
                           {Millis(), change::Submit{"plain", {.gpus = 1, .only_node = "b"}}},
                           {Millis(10'000), change::Submit{"first", first}},
                           {Millis(3000), change::Submit{"pair", pair, 2}},
                           {Millis(3000), change::SetBudget{0}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(Not(HasSubstr("evicted")), HasSubstr("passes")));
}

TEST(AllFeatures, ANominatedPodsSpreadRuleComparesOnlyTheNodesThatItSelects) {
  const PodSpec borrower{
      .cores = 5, .gpus = 1, .queue = "a", .gang = "g", .gang_size = 2, .priority = 1};
  const PodSpec spread{.gpus = 1,
                       .queue = "a",
                       .app = "web",
                       .rule = {PodRule::Kind::kSpread, "web"},
                       .only_node = "large"};
  const PodSpec owner{.cores = 7, .gpus = 1, .milli = 500, .queue = "b", .app = "web"};
  const Scenario scenario{{{Millis(), change::AddNode{"small", 1}},
                           {Millis(), change::AddNode{"large", 2}},
                           {Millis(), change::SetCores{"small", 4}},
                           {Millis(), change::AddQueue{"a", {2, 6}}},
                           {Millis(), change::AddQueue{"b", {2, 5}}},
                           {Millis(), change::Submit{"borrower", borrower, 2}},
                           {Millis(), change::Submit{"spread", spread}},
                           {Millis(), change::Submit{"owner", owner}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("owner-1 is bound"), HasSubstr("passes")));
}

TEST(AllFeatures, ADatedReservationStartsWhenItsQuotaIsFreedOnAnotherNode) {
  const Scenario scenario{
      {{Millis(), change::AddNode{"small", 1}},
       {Millis(), change::AddNode{"large", 3}},
       {Millis(), change::AddQueue{"a", {0, 3, 40}}},
       {Millis(), change::Submit{"job", {.gpus = 1, .queue = "a", .only_node = "small"}}},
       {Millis(), change::Submit{"room",
                                 {.gpus = 3,
                                  .queue = "a",
                                  .is_reservation = true,
                                  .owner_app = "web",
                                  .begins_in_seconds = 20}}}}};
  EXPECT_THAT(StoryOf(scenario), AllOf(HasSubstr("room-1 is bound"), HasSubstr("passes")));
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
