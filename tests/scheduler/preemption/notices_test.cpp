#include <optional>
#include <string>

#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

PodYaml WithNotice(const std::string& name, const std::string& notice) {
  return P(name).note("kerf.dev/eviction-notice: " + notice);
}

TEST(Notices, AVictimIsWarnedAndEvictedWhenItsNoticeHasPassed) {
  TeamCluster cluster({GpuNode("n", 1), WithNotice("low", "2m").yaml()});
  cluster.apply(P("urgent").priority(1));
  EXPECT_EQ(cluster.seconds_of_notice("low"), 120);
  cluster.wait(119);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("urgent"), 1);
}

TEST(Notices, AreCutToTheMaximum) {
  TeamCluster cluster({GpuNode("n", 1), WithNotice("low", "100h").yaml()});
  cluster.apply(P("urgent").priority(1));
  EXPECT_EQ(cluster.seconds_of_notice("low"), 600);
}

TEST(Notices, EndOnceEveryVictimHasSavedACheckpoint) {
  TeamCluster cluster(
      {GpuNode("n", 2), WithNotice("one", "5m").yaml(), WithNotice("two", "5m").yaml()});
  cluster.apply(P("urgent").gpus(2).priority(1));
  cluster.wait(10);
  cluster.save_checkpoint("one");
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.save_checkpoint("two");
  EXPECT_THAT(cluster.evicted(), ElementsAre("one", "two"));
}

TEST(Notices, AreWithdrawnIfThePreemptorNoLongerNeedsTheRoom) {
  TeamCluster cluster(
      {GpuNode("n", 2), WithNotice("low", "2m").yaml(), P("other").priority(1).yaml()});
  cluster.apply(P("urgent").priority(1));
  cluster.wait(10);
  cluster.end("other");
  cluster.wait(600);
  EXPECT_EQ(cluster.running("urgent"), 1);
  EXPECT_EQ(cluster.seconds_of_notice("low"), std::nullopt);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Notices, PassToAnotherJobOnlyIfItMayEvictTheVictimToo) {
  for (const int priority : {5, 8}) {
    TeamCluster cluster({GpuNode("n", 2), WithNotice("victim", "5m").gpus(2).priority(7).yaml()});
    cluster.apply(P("first").priority(10));
    cluster.apply(P("second").priority(priority));
    cluster.wait(100);
    cluster.end("first");
    EXPECT_EQ(cluster.seconds_of_notice("victim"),
              priority > 7 ? std::optional(200) : std::nullopt);
    cluster.wait(600);
    EXPECT_EQ(cluster.evicted().size(), priority > 7 ? 1 : 0);
  }
}

TEST(Notices, LeaveNoGangInHalf) {
  TeamCluster cluster({GpuNode("m", 1), GpuNode("n", 2)});
  cluster.apply(WithNotice("member", "5m").gang("g", 2).gpus(1).times(3));
  cluster.apply(P("first").gpus(2).priority(10));
  cluster.apply(P("second").priority(5));
  cluster.end("first");
  cluster.wait(600);
  EXPECT_THAT(cluster.evicted().size(), testing::AnyOf(1, 3));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("second"), 1);
}

TEST(Notices, AreNotCutShortByACheckpointInTheFuture) {
  TeamCluster cluster(
      {GpuNode("n", 1),
       WithNotice("low", "2m").note("kerf.dev/checkpointed-at: '2999-01-01T00:00:00Z'").yaml()});
  cluster.change_leader();
  cluster.apply(P("urgent").priority(1));
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Notices, DoNotStartAgainUnderANewLeader) {
  TeamCluster cluster({GpuNode("n", 1), WithNotice("low", "2m").yaml()});
  cluster.apply(P("urgent").priority(1));
  cluster.wait(100);
  cluster.change_leader();
  EXPECT_EQ(cluster.seconds_of_notice("low"), 20);
  cluster.wait(20);
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
}

TEST(Checkpoints, TheVictimWithTheLeastUnsavedWorkGoes) {
  TeamCluster cluster({GpuNode("n", 3), P("saved").gpus(2).yaml()});
  cluster.wait(3600);
  cluster.apply(P("young"));
  cluster.wait(600);
  cluster.save_checkpoint("saved");
  cluster.wait(60);
  cluster.apply(P("urgent").priority(1));
  EXPECT_THAT(cluster.evicted(), ElementsAre("saved"));
}

TEST(Checkpoints, CountOnlyAmongPodsOfEqualPriority) {
  TeamCluster cluster({GpuNode("n", 2), P("saved").priority(1).yaml(), P("unsaved").yaml()});
  cluster.wait(3600);
  cluster.save_checkpoint("saved");
  cluster.apply(P("urgent").priority(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("unsaved"));
}

}  // namespace
}  // namespace kerf::test
