#include <gtest/gtest.h>

#include "scheduler/scoring/mix_learner.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {
namespace {

using Actions = std::vector<std::string>;
using namespace event;

PodBound Running(std::size_t id, const Pod& pod, std::vector<std::string> gpu_uuids = {}) {
  return {PodId(id), {"a", pod.request, std::move(gpu_uuids)}};
}

TEST(SchedulingCycle, GoesByPriorityThenAgeThenName) {
  TestCluster cluster({ANode("a")});
  EXPECT_EQ(
      cluster.step({PodPending{PodId(0), {.name = "b", .created = Millis(2)}},
                    PodPending{PodId(1), {.name = "a", .created = Millis(2)}},
                    PodPending{PodId(2), {.name = "z", .created = Millis(1)}},
                    PodPending{PodId(3), {.name = "z", .priority = 1, .created = Millis(3)}}}),
      (Actions{"3 a:", "2 a:", "1 a:", "0 a:"}));
}

TEST(Waiting, APodStartsWhenRoomIsFreedAndIsNotToldTheSameTwice) {
  TestCluster cluster({ANode("a").with_gpus(1)});
  cluster.run({APod().share(500), APod().share(500)});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), WaitsBecause(Reason::kGpuFull));
  EXPECT_EQ(cluster.step({PodRemoved{PodId(0)}}), Actions{});
  EXPECT_EQ(cluster.step({PodRemoved{PodId(1)}}), Actions{"2 a:0"});
}

TEST(Waiting, APodStartsWhenItsNodeJoins) {
  TestCluster cluster({});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), WaitsBecause(Reason::kNoSuchModel));
  EXPECT_EQ(cluster.step({NodeChanged{ANode("a").with_gpus(1)}}), Actions{"0 a:0"});
}

TEST(Waiting, AHeldPodWaitsHoweverMuchRoomThereIs) {
  TestCluster cluster({ANode("a")});
  EXPECT_EQ(cluster.submit({.hold = Hold{Reason::kUnsupported}}),
            WaitsBecause(Reason::kUnsupported));
  EXPECT_EQ(cluster.step({NodeChanged{ANode("b")}}), Actions{});
  EXPECT_EQ(cluster.step({PodPending{PodId(0), Pod()}}), Actions{"0 a:"});
}

TEST(Binds, AFailedOneFreesItsRoomAndIsTriedAgainLater) {
  TestCluster cluster({ANode("a").with_gpus(1)});
  cluster.run({APod().gpus(1)});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), WaitsBecause(Reason::kGpuFull));
  EXPECT_EQ(cluster.step({BindFailed{PodId(0)}}), Actions{"1 a:0"});
  EXPECT_EQ(cluster.engine().next_step_at(), Millis(250));
  EXPECT_EQ(cluster.step({PodRemoved{PodId(1)}}, Millis(249)), Actions{});
  EXPECT_EQ(cluster.step({}, Millis(250)), Actions{"0 a:0"});
}

TEST(Binds, APodDeletedDuringItsBindLeaksNothing) {
  TestCluster cluster({ANode("a").with_gpus(1)});
  cluster.run({APod().gpus(1)});
  cluster.step({PodRemoved{PodId(0)}, BindSucceeded{PodId(0)}, BindFailed{PodId(0)}});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {0}));
}

TEST(Binds, AStaleEventDoesNotPlaceAPodTwice) {
  TestCluster cluster({ANode("a").with_gpus(2)});
  cluster.run({APod().gpus(1)});
  const PodPending stale{PodId(0), APod().gpus(1)};
  EXPECT_EQ(cluster.step({stale}), Actions{});
  EXPECT_EQ(cluster.step({BindSucceeded{PodId(0)}, stale, BindFailed{PodId(0)}}), Actions{});
  EXPECT_EQ(cluster.submit(APod().gpus(2)), WaitsBecause(Reason::kGpuFull));
}

TEST(Binds, TheApiServerOverrulesWhatWasAssumed) {
  TestCluster cluster({ANode("a").with_gpus(2)});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {0}));
  cluster.step({Running(0, APod().gpus(1), {"GPU-1"}), BindFailed{PodId(0)}});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {0}));
  EXPECT_EQ(cluster.submit(APod().gpus(1)), WaitsBecause(Reason::kGpuFull));
}

TEST(SchedulerCache, CountsPodsThatArriveBeforeTheirNode) {
  TestCluster cluster({});
  cluster.step({Running(9, APod().gpus(1), {"GPU-0"}), NodeChanged{ANode("a").with_gpus(2)}});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {1}));
}

TEST(SchedulerCache, AGuessMakesWayForAPodWhoseGpuIsKnown) {
  TestCluster cluster({ANode("a").with_gpus(3)});
  cluster.step({Running(8, APod().gpus(1)), Running(9, APod().share(300), {"GPU-0"})});
  EXPECT_EQ(cluster.submit(APod().gpus(2)), WaitsBecause(Reason::kGpuFull));
  EXPECT_EQ(cluster.submit(APod().share(700)), RunsOn("a", {0}));
}

TEST(SchedulerCache, ClaimingFewerGpusThanAskedForGainsNothing) {
  TestCluster cluster({ANode("a").with_gpus(2)});
  cluster.step({Running(9, APod().gpus(2), {"GPU-1", "GPU-elsewhere"})});
  EXPECT_EQ(cluster.submit(APod().share(1)), WaitsBecause(Reason::kGpuFull));
}

TEST(SchedulerCache, PodsFollowTheirGpusWhenARebootRenumbersThem) {
  Node node = ANode("a").with_gpus(2);
  TestCluster cluster({node});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {0}));
  std::swap(node.gpus[0].uuid, node.gpus[1].uuid);
  cluster.step({NodeRemoved{"a"}, NodeChanged{node}});
  EXPECT_EQ(cluster.submit(APod().gpus(1)), RunsOn("a", {0}));
}

TEST(SchedulerCache, ANodeMayShrinkBelowWhatItHolds) {
  TestCluster cluster({ANode("a").with_gpus(4)});
  cluster.run({APod().gpus(2).cores(30), APod().gpus(2).cores(30)});
  cluster.step({NodeChanged{ANode("a").cores(8).with_gpus(1)}, PodRemoved{PodId(0)}});
  EXPECT_EQ(cluster.submit(APod().share(1)), WaitsBecause(Reason::kGpuFull));
  EXPECT_EQ(cluster.step({PodRemoved{PodId(1)}}), Actions{"2 a:0"});
}

TEST(WorkloadMix, WithoutOneFgdLearnsFromThePodsItSees) {
  // A small share can open the idle GPU, or spoil the other GPU for the halves that keep coming.
  const auto small_share_goes = [](const Pod& usual) {
    TestCluster cluster({ANode("a").with_gpus(2)}, {"fgd"});
    for (std::size_t id = 100; id < 200; ++id) {
      cluster.step({PodBound{PodId(id), {"elsewhere", usual.request}}});
    }
    cluster.step({Running(99, APod().share(500), {"GPU-0"})});
    return cluster.submit(APod().share(100));
  };
  EXPECT_EQ(small_share_goes(APod().share(500)), RunsOn("a", {1}));
  EXPECT_EQ(small_share_goes(APod().gpus(1)), RunsOn("a", {0}));
}

TEST(WorkloadMix, EndlessVarietyForgetsTheRareAndKeepsTheCommon) {
  MixLearner learner;
  for (int i = 1; i <= 40'000; ++i) {
    learner.observe({.cpu = MilliCpu(i)});
    learner.observe({});
  }
  const WorkloadMix mix = learner.publish();
  EXPECT_LE(mix.size(), MixLearner::kMaxRequests);
  EXPECT_GT(mix.at({}), 10'000);
  EXPECT_FALSE(learner.is_due(4096));
}

TEST(WorkloadMix, WhatNoLongerComesIsSlowlyForgotten) {
  MixLearner learner;
  const Request old = APod().gpus(1).request;
  for (int i = 0; i < 512; ++i) learner.observe(old);
  const auto before = static_cast<double>(learner.mix().at(old));
  for (int i = 0; i < 2700; ++i) learner.observe({});
  EXPECT_NEAR(static_cast<double>(learner.mix().at(old)) / before, 0.5, 0.02);
}

}  // namespace
}  // namespace kerf::test
