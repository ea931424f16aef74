#include <string>

#include <gmock/gmock.h>

#include "scheduler/defrag/defrag.h"
#include "support/scheduler/racks.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;
using testing::StartsWith;

void RunOn(TeamCluster& cluster, const std::string& node, const std::string& time) {
  cluster.apply(P("on-" + node).with("nodeName: " + node).lasting(time));
}

TEST(RackPacking, ALongJobGoesToARackThatIsBusyForLongAnyway) {
  TeamCluster cluster(RacksOf({4, 4, 4, 4}));
  cluster.apply(Ranked(P("large").note(kInOneRack).lasting("1h"), 4));
  ASSERT_EQ(RacksByRank(cluster, "large", 4), "aaaa");
  RunOn(cluster, "c0", "10m");
  RunOn(cluster, "c1", "10m");
  RunOn(cluster, "d0", "20h");
  cluster.apply(P("single").lasting("9h"));
  EXPECT_THAT(cluster.nodes_of("single"), ElementsAre(StartsWith("d")));
  cluster.apply(Ranked(P("pair").note(kInOneRack).lasting("9h"), 2));
  EXPECT_EQ(RacksByRank(cluster, "pair", 2), "dd");
}

TEST(RackPacking, WithoutRunTimesSinglePodsLeaveIdleRacksWhole) {
  TeamCluster cluster(RacksOf({2, 2, 2}));
  cluster.apply(Ranked(P("large"), 2));
  cluster.apply(P("on-c0").with("nodeName: c0"));
  cluster.apply(P("single"));
  EXPECT_THAT(cluster.nodes_of("single"), ElementsAre("c1"));
}

// Four racks of three nodes. One node of each is busy: for 1 hour in a, 2 in b, and 30 in c and d.
// Two gangs that need a whole rack wait.
class TwoLargeGangs : public testing::Test {
 protected:
  TwoLargeGangs() {
    RunOn(cluster_, "a0", "1h");
    RunOn(cluster_, "b0", "2h");
    RunOn(cluster_, "c0", "30h");
    RunOn(cluster_, "d0", "30h");
    cluster_.apply(Ranked(P("first").note(kInOneRack).lasting("8h"), 3));
    cluster_.apply(Ranked(P("second").note(kInOneRack).lasting("8h"), 3));
    cluster_.wait(60);
  }

  TeamCluster cluster_{RacksOf({3, 3, 3, 3})};
};

TEST_F(TwoLargeGangs, EachHasARackDrainedForIt) {
  EXPECT_EQ(cluster_.position_of("first-0")->expected_start, Millis(3'600'000));
  EXPECT_EQ(cluster_.position_of("second-0")->expected_start, Millis(7'200'000));
  for (const char* name : {"x", "y", "z"}) cluster_.apply(Ranked(P(name).lasting("9h"), 2));
  EXPECT_EQ(cluster_.running("x") + cluster_.running("y"), 4);
  EXPECT_EQ(cluster_.running("z"), 0);
  cluster_.apply(Ranked(P("brief").lasting("90m"), 2));
  EXPECT_EQ(RacksByRank(cluster_, "brief", 2), "bb");
  cluster_.end("brief");
  cluster_.end("on-b0");
  EXPECT_EQ(RacksByRank(cluster_, "second", 3), "bbb");
}

TEST_F(TwoLargeGangs, ASinglePodTakesTheSecondsRoomOnlyAsALastResortAndNeverTheFirsts) {
  cluster_.apply(P("few").lasting("9h").times(4));
  EXPECT_THAT(cluster_.nodes_of("few"), ElementsAre("c1", "c2", "d1", "d2"));
  cluster_.apply(P("more").lasting("9h").times(4));
  EXPECT_THAT(cluster_.nodes_of("more"), ElementsAre("b1", "b2"));
}

TEST(RackPacking, NoSecondRackIsDrainedForAnUnknownTime) {
  TeamCluster cluster(RacksOf({3, 3, 3, 3}));
  for (const std::string node : {"a0", "b0", "c0", "d0"}) {
    cluster.apply(P("on-" + node).with("nodeName: " + node));
  }
  for (const char* name : {"first", "second"}) cluster.apply(Ranked(P(name).note(kInOneRack), 3));
  cluster.wait(60);
  for (const char* name : {"x", "y", "z"}) cluster.apply(Ranked(P(name).lasting("1h"), 2));
  EXPECT_EQ(cluster.running("x") + cluster.running("y") + cluster.running("z"), 6);
}

TEST(RackPacking, DefragEmptiesTheRackWithTheFewestPodsIntoOneThatIsInUse) {
  TeamCluster cluster(RacksOf({3, 3, 3}));
  for (const std::string node : {"b0", "b1", "c0"}) {
    cluster.apply(P("on-" + node).with("nodeName: " + node).owned_by("ReplicaSet", "web"));
  }
  const DefragPlan plan = plan_defrag(cluster.engine().planning(), {.racks = true}, {}, 10);
  ASSERT_THAT(plan.steps, SizeIs(1));
  EXPECT_EQ(plan.steps.front().rack, "c");
  ASSERT_THAT(plan.steps.front().moves, SizeIs(1));
  EXPECT_EQ(cluster.engine().ledger().node(plan.steps.front().moves.front().to).name, "b2");
}

TEST(RackPacking, DefragMovesAGangAsAWholeIntoOneRackAndOnlyWithItsConsent) {
  const auto moves_of = [](const PodYaml& member) {
    TeamCluster cluster(RacksOf({2, 2, 4}));
    for (const std::string node : {"b0", "c0"}) {
      cluster.apply(P("on-" + node).with("nodeName: " + node));
    }
    cluster.apply(Ranked(PodYaml(member).note(kInOneRack), 2));
    EXPECT_EQ(RacksByRank(cluster, "g", 2), "aa");
    std::string racks;
    for (const DefragStep& step :
         plan_defrag(cluster.engine().planning(), {.racks = true}, {}, 10).steps) {
      for (const Move& move : step.moves) {
        EXPECT_EQ(move.gang_size, 2);
        racks += cluster.engine().ledger().node(move.to).name.front();
      }
    }
    return racks;
  };
  EXPECT_EQ(moves_of(P("g").owned_by("Job", "g").note("kerf.dev/movable: 'true'")), "cc");
  EXPECT_EQ(moves_of(P("g").owned_by("Job", "g")), "");
  EXPECT_EQ(moves_of(P("g").owned_by("ReplicaSet", "g")), "");
}

}  // namespace
}  // namespace kerf::test
