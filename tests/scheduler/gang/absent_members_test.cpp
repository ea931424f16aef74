#include <gmock/gmock.h>

#include "support/scheduler/workload_yaml.h"

// Room for the members that a gang does not have yet: those of a later stage, and replacements.

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(StagedStarts, OneLeaderStartsAndTheRoomOfItsWorkersIsKept) {
  TeamCluster cluster({GpuNode("a", 4), ALeaderWorkerSet("s", 2, "LeaderReady")});
  cluster.apply({OfGroup("s", 0, 0).yaml(), OfGroup("s", 1, 0).yaml(), P("other").times(2)[0],
                 P("other").times(2)[1]});
  EXPECT_EQ(cluster.running("s-0"), 1);
  EXPECT_EQ(cluster.running("s-1"), 0);
  EXPECT_EQ(cluster.running("other"), 1);
  cluster.change_leader();
  cluster.apply(OfGroup("s", 0, 1));
  EXPECT_EQ(cluster.running("s-0"), 2);
  cluster.apply(OfGroup("s", 0, 2));
  EXPECT_EQ(cluster.running("s-0"), 3);
  EXPECT_EQ(cluster.running("other"), 1);

  cluster.end("s-0");
  EXPECT_EQ(cluster.running("s-1"), 1);
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
}

TEST(StagedStarts, TheRoomIsGivenUpAfterTheTimeoutOrWithTheLeader) {
  for (const bool leader_ends : {false, true}) {
    TeamCluster cluster(
        {GpuNode("a", 3), ALeaderWorkerSet("s", 2, "LeaderReady"), OfGroup("s", 0, 0).yaml()});
    cluster.apply(P("other").gpus(2));
    cluster.wait(599);
    EXPECT_EQ(cluster.running("other"), 0);
    if (leader_ends) {
      cluster.end("s");
    } else {
      cluster.wait(1);
    }
    EXPECT_EQ(cluster.running("other"), 1);
    EXPECT_THAT(cluster.evicted(), IsEmpty());
  }
}

TEST(StagedStarts, ALeaderPreemptsForItsWorkersAndYieldsTheirRoomToAHigherPriority) {
  TeamCluster cluster({GpuNode("a", 3), ALeaderWorkerSet("s", 2, "LeaderReady")});
  cluster.apply(P("batch").times(3));
  cluster.apply(OfGroup("s", 0, 0).priority(5));
  EXPECT_EQ(cluster.evicted().size(), 3U);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("s"), 1);
  cluster.apply(P("equal").priority(5));
  EXPECT_EQ(cluster.running("equal"), 0);
  cluster.apply(P("urgent").priority(9));
  EXPECT_EQ(cluster.running("urgent"), 1);
  EXPECT_EQ(cluster.running("s"), 1);
}

TEST(StagedStarts, ADriverWithoutGpusWaitsForRoomForItsExecutor) {
  TeamCluster cluster(
      {GpuNode("a", 1), P("other").yaml(),
       AnOwner("sparkoperator.k8s.io/v1beta2", "SparkApplication", "s",
               "executor: {instances: 3, gpu: {name: nvidia.com/gpu, quantity: 1}}")});
  cluster.apply(
      P("driver").asking("cpu: 1").label("sparkoperator.k8s.io/app-name: s, spark-role: driver"));
  EXPECT_EQ(cluster.running("driver"), 0);
  cluster.end("other");
  EXPECT_EQ(cluster.running("driver"), 1);
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
}

TEST(StagedStarts, WorkersStartWithoutTheLauncherThatWaitsForThem) {
  TeamCluster cluster(
      {GpuNode("a", 2),
       AnOwner(
           "kubeflow.org/v2beta1", "MPIJob", "m",
           fmt::format("launcherCreationPolicy: WaitForWorkersReady, mpiReplicaSpecs: {{Launcher: "
                       "{{template: {}}}, Worker: {{replicas: 2, template: {}}}}}",
                       ATemplate(0), ATemplate(1)))});
  const PodYaml worker = P("m")
                             .owned_by("MPIJob", "m", "kubeflow.org/v2beta1")
                             .label("training.kubeflow.org/job-role: worker");
  cluster.apply(worker.times(1));
  EXPECT_EQ(cluster.running("m"), 0);
  cluster.apply(worker.times(2));
  EXPECT_EQ(cluster.running("m"), 2);
  cluster.apply(P("greedy").asking("cpu: 64"));
  EXPECT_EQ(cluster.running("greedy"), 0);
}

TEST(StagedStarts, MinResourcesKeepRoomForPodsOfWhichNothingElseIsKnown) {
  const auto group = [](const std::string& name) {
    return AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", name,
                   "minMember: 1, minResources: {nvidia.com/gpu: 3}");
  };
  const auto member = [](const std::string& name, const std::string& role) {
    return P(name + '-' + role).note("scheduling.k8s.io/group-name: " + name);
  };
  TeamCluster cluster({GpuNode("a", 4), group("x"), group("y"), member("x", "leader").yaml(),
                       member("y", "leader").yaml()});
  EXPECT_EQ(cluster.running("y"), 0);
  cluster.apply(member("x", "worker").gpus(2));
  EXPECT_EQ(cluster.running("x"), 2);
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu);
}

TEST(StagedStarts, MinResourcesThatTheClusterCannotHoldAreIgnored) {
  TeamCluster cluster(
      {GpuNode("a", 2), AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", "x",
                                "minMember: 2, minResources: {nvidia.com/gpu: 3}")});
  cluster.apply(P("x").note("scheduling.k8s.io/group-name: x").times(2));
  EXPECT_EQ(cluster.running("x"), 2);
}

TEST(StagedStarts, WhatAHigherPriorityLeavesOfTheRoomIsKept) {
  TeamCluster cluster(
      {GpuNode("a", 3), ALeaderWorkerSet("s", 2, "LeaderReady"), OfGroup("s", 0, 0).yaml()});
  cluster.apply(P("other"));
  cluster.apply(P("urgent").priority(9));
  cluster.wait(1);
  EXPECT_EQ(cluster.running("urgent"), 1);
  EXPECT_EQ(cluster.running("other"), 0);
}

TEST(StagedStarts, AVolcanoTaskThatDependsOnAnotherIsNotWaitedFor) {
  TeamCluster cluster(
      {GpuNode("a", 3),
       AnOwner("batch.volcano.sh/v1alpha1", "Job", "v",
               fmt::format("minAvailable: 3, tasks: [{{name: first, replicas: 1, template: {0}}}, "
                           "{{name: then, "
                           "replicas: 2, dependsOn: {{name: [first]}}, template: {0}}}]",
                           ATemplate(1))),
       AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", "v-1",
               "minMember: 3, minTaskMember: {first: 1, then: 2}")});
  cluster.apply(P("first")
                    .owned_by("Job", "v", "batch.volcano.sh/v1alpha1")
                    .label("volcano.sh/task-spec: first")
                    .note("scheduling.k8s.io/group-name: v-1"));
  EXPECT_EQ(cluster.running("first"), 1);
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
}

TEST(Recovery, AReplacementGetsTheLostMembersRoom) {
  TeamCluster cluster({GpuNode("a", 2)});
  cluster.apply(P("g").gang("g", 2).times(2));
  cluster.apply(P("notebook"));
  cluster.fail("g-1");
  cluster.wait(10);
  EXPECT_EQ(cluster.running("notebook"), 0);
  cluster.apply(P("g-2").gang("g", 2));
  cluster.wait(600);
  EXPECT_EQ(cluster.running("g"), 2);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Recovery, AGangThatIsNotWholeInTimeIsEvictedAndKeepsItsPlaceInLine) {
  TeamCluster cluster(
      {GpuNode("a", 3), AnIndexedJob("j", 3, "creationTimestamp: '1970-01-01T00:00:01Z'")});
  cluster.wait(10);
  cluster.apply(OfJob("j").times(3));
  cluster.apply(P("rival").gpus(3));
  cluster.fail("j-0");
  // The Job controller may be backing off.
  cluster.wait(599);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("j-1", "j-2"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("rival"), 1);
  cluster.apply(P("later").gpus(3));
  cluster.wait(1);
  cluster.apply(P("again").owned_by("Job", "j", "batch/v1").times(3));
  cluster.end("rival");
  EXPECT_EQ(cluster.running("again"), 3);
}

TEST(Recovery, AReplacementThatIsDeletedWhileItWaitsLeavesTheRoomToTheNext) {
  TeamCluster cluster({GpuNode("a", 2), AnIndexedJob("j", 2)});
  cluster.apply(OfJob("j").times(2));
  cluster.apply(P("notebook"));
  cluster.fail("j-0");
  cluster.apply(P("j-2").owned_by("Job", "j", "batch/v1").with("nodeSelector: {zone: nowhere}"));
  cluster.end("j-2");
  cluster.wait(120);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  EXPECT_EQ(cluster.running("notebook"), 0);
  cluster.apply(P("j-3").owned_by("Job", "j", "batch/v1"));
  EXPECT_EQ(cluster.running("j"), 2);
}

TEST(Recovery, AGangThatWasEvictedForALossDoesNotStartInPart) {
  TeamCluster cluster({GpuNode("a", 1), GpuNode("b", 1), AnIndexedJob("j", 2)});
  cluster.apply(OfJob("j").times(2));
  cluster.tell(event::NodeRemoved{cluster.state("j-0").substr(0, 1)});
  cluster.fail("j-0");
  cluster.apply(P("j-2").owned_by("Job", "j", "batch/v1"));
  cluster.wait(30);
  cluster.end_the_evicted();
  cluster.apply(P("j-3").owned_by("Job", "j", "batch/v1"));
  cluster.wait(3600);
  EXPECT_EQ(cluster.running("j"), 0);
  cluster.apply({GpuNode("c", 1)});
  EXPECT_EQ(cluster.running("j"), 2);
}

TEST(Recovery, GoesOnAfterARestartOnceTheReplacementExists) {
  TeamCluster cluster({GpuNode("a", 2), AnIndexedJob("j", 2)});
  cluster.apply(OfJob("j").times(2));
  cluster.fail("j-0");
  cluster.apply(P("intruder").with("nodeName: a"));
  cluster.change_leader();
  cluster.wait(100);
  cluster.apply(P("j-2").owned_by("Job", "j", "batch/v1"));
  cluster.wait(29);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("j-1"));
}

TEST(Recovery, AGangThatIsFinishingOrScaledDownIsLeftAlone) {
  TeamCluster succeeds({GpuNode("a", 3)});
  succeeds.apply(P("g").gang("g", 3).times(3));
  succeeds.end("g-0");
  succeeds.fail("g-1");

  TeamCluster succeeds_later({GpuNode("a", 3)});
  succeeds_later.apply(P("g").gang("g", 3).times(3));
  succeeds_later.fail("g-0");
  succeeds_later.end("g-1");

  const auto set = [](int replicas) {
    return AnOwner("apps/v1", "ReplicaSet", "r",
                   fmt::format("replicas: {}, template: {}", replicas,
                               ATemplate(1, "", "labels: {kerf.dev/gang: g}")));
  };
  TeamCluster shrinks({GpuNode("a", 3), set(3)});
  shrinks.apply(P("g").gang("g", 3).owned_by("ReplicaSet", "r", "apps/v1").times(3));
  shrinks.fail("g-0");
  shrinks.fail("g-1");
  shrinks.apply({set(1)});

  for (TeamCluster* cluster : {&succeeds, &succeeds_later, &shrinks}) {
    EXPECT_EQ(cluster->free_gpu(), kWholeGpu * 2);
    cluster->wait(3600);
    EXPECT_THAT(cluster->evicted(), IsEmpty());
  }
}

TEST(Recovery, ASpareInTheGangsRackIsHeldOrClearedWhenANodeHasGone) {
  for (const bool is_spare_taken : {false, true}) {
    TeamCluster cluster({GpuNode("a", 1, "rack: x"), GpuNode("b", 1, "rack: x")});
    const auto member = [](const std::string& name) {
      return P(name).gang("g", 2).priority(5).note("kerf.dev/gang-topology: rack");
    };
    cluster.apply(member("g").times(2));
    cluster.apply({GpuNode("far", 1, "rack: y"), GpuNode("spare", 1, "rack: x")});
    if (is_spare_taken) cluster.apply(P("batch").with("nodeSelector: {rack: x}"));
    const std::string lost = cluster.state("g-1").substr(0, 1);
    cluster.tell(event::NodeRemoved{lost});
    cluster.fail("g-1");
    EXPECT_EQ(cluster.free_gpu(), kWholeGpu);
    cluster.apply(member("g-2"));
    // The victim may take longer to end than the gang's timeout.
    cluster.wait(60);
    cluster.end_the_evicted();
    EXPECT_EQ(cluster.state("g-2"), "spare:0");
    EXPECT_EQ(cluster.running("g"), 2);
  }
}

TEST(Recovery, ReplacementsThatCannotAllBePlacedHoldNothingNew) {
  TeamCluster cluster({GpuNode("a", 2), GpuNode("b", 1)});
  cluster.apply(P("g").gang("g", 3).times(3));
  cluster.tell(event::NodeRemoved{"a"});
  for (const char* name : {"g-0", "g-1", "g-2"}) {
    if (cluster.state(name).starts_with("a:")) cluster.fail(name);
  }
  cluster.apply({GpuNode("c", 1)});
  cluster.apply(P("g-3").gang("g", 3));
  EXPECT_THAT(cluster.state("g-3"), HasSubstr("needs 2 pods to start together"));
  cluster.wait(30);
  EXPECT_EQ(cluster.running("g"), 0);
}

}  // namespace
}  // namespace kerf::test
