#include <string>
#include <utility>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string AReservation(const std::string& limits, const std::string& spec = "",
                         const std::string& owners = "{labelSelector: {matchLabels: {app: vip}}}") {
  return fmt::format(
      "apiVersion: kerf.dev/v1alpha1\nkind: Reservation\nmetadata: {{name: r}}\n"
      "spec: {{owners: [{}], template: {{spec: {{containers: [{{name: main, resources: {{limits: "
      "{{{}}}}}}}]}}}}, {}}}",
      owners, limits, spec);
}

PodYaml Vip(const std::string& name) { return P(name).label("app: vip"); }

TEST(Reservations, KeepTheirRoomForAnOwnerWhoUsesThemUp) {
  TeamCluster cluster({GpuNode("a", 4), AReservation("nvidia.com/gpu: 2")});
  cluster.apply(P("other").priority(9).times(4));
  cluster.apply(Vip("foreign").of_namespace("else"));
  EXPECT_EQ(cluster.running("other") + cluster.running("foreign"), 2);
  cluster.change_leader();
  cluster.apply(Vip("vip"));
  EXPECT_EQ(cluster.state("vip"), "a:0");
  EXPECT_EQ(cluster.state("r"), "used");
  EXPECT_EQ(cluster.running("other"), 3);
}

TEST(Reservations, StayWholeIfTheirOwnerGoesBeforeItIsBound) {
  TeamCluster cluster({GpuNode("a", 3), AReservation("nvidia.com/gpu: 3")});
  cluster.apply(P("other").gpus(2));
  cluster.delay_binds_of({"vip"});
  cluster.apply(Vip("vip"));
  cluster.end("vip");
  EXPECT_EQ(cluster.running("other"), 0);
  cluster.apply(Vip("large").gpus(3));
  EXPECT_EQ(cluster.running("large"), 1);
}

TEST(Reservations, ThatAreUsedKeepTheirRoomUntilTheirEndIsStored) {
  TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1"), P("other").yaml()});
  cluster.delay_binds_of({"r"});
  cluster.apply(Vip("vip"));
  ASSERT_EQ(cluster.running("vip"), 1);
  cluster.end("vip");
  EXPECT_EQ(cluster.running("other"), 0);
  cluster.delay_binds_of({});
  cluster.change_leader();
  cluster.apply(Vip("next"));
  EXPECT_EQ(cluster.state("r"), "used");
  cluster.end("next");
  EXPECT_EQ(cluster.running("other"), 1);
}

TEST(Reservations, KnowOwnersByNameOrController) {
  for (const auto& [owner, pod] :
       {std::pair("{pod: vip}", P("vip")),
        {"{controller: {kind: Job, name: j}}", P("vip").owned_by("Job", "j")}}) {
    TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1", "", owner)});
    cluster.apply({P("other").owned_by("Job", "k").yaml(), pod.yaml()});
    EXPECT_EQ(cluster.running("vip"), 1) << owner;
  }
}

TEST(Reservations, OfAShareAreSharedAgainAndAgain) {
  TeamCluster cluster(
      {GpuNode("a", 1), AReservation("kerf.dev/gpu-milli: 600", "allocateOnce: false")});
  cluster.apply(P("other").share(400).times(2));
  cluster.apply(Vip("vip").share(250).times(3));
  EXPECT_EQ(cluster.running("other"), 1);
  EXPECT_EQ(cluster.running("vip"), 2);
  cluster.change_leader();
  cluster.end("vip-0");
  EXPECT_EQ(cluster.running("vip-2"), 1);
  cluster.end("vip");
  EXPECT_EQ(cluster.running("other"), 1);
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
}

TEST(Reservations, ThatAreReusableKeepAllButTheirOwnersFromPreemptingTheirPods) {
  TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1", "allocateOnce: false")});
  cluster.apply(Vip("modest"));
  cluster.apply(P("stranger").priority(5));
  EXPECT_EQ(cluster.evicted().size(), 0);
  cluster.apply(Vip("urgent").priority(5));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("urgent"), 1);
}

TEST(Reservations, ServeAGang) {
  TeamCluster cluster({GpuNode("a", 4), AReservation("nvidia.com/gpu: 3", "allocateOnce: false")});
  cluster.apply(Vip("g").gang("g", 4).times(4));
  EXPECT_EQ(cluster.running("g"), 4);
}

TEST(Reservations, AreNotUsedUpByAnOwnerWithoutGpus) {
  TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1, cpu: 1")});
  cluster.apply(Vip("launcher").asking("cpu: 1"));
  EXPECT_EQ(cluster.state("r"), "a:0");
}

TEST(Reservations, ThatAreUnschedulableKeepTheirRoomAndTakeNoPod) {
  TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1", "unschedulable: true")});
  cluster.apply({P("other").yaml(), Vip("vip").yaml()});
  EXPECT_EQ(cluster.running("vip") + cluster.running("other"), 0);
  cluster.apply({AReservation("nvidia.com/gpu: 1")});
  EXPECT_EQ(cluster.running("vip"), 1);
}

TEST(Reservations, AndTheirPodsCountOnceInQuota) {
  TeamCluster cluster({GpuNode("a", 8), AQueue("default", "limit: {nvidia.com/gpu: 2, cpu: 4}"),
                       AReservation("nvidia.com/gpu: 2, cpu: 4", "allocateOnce: false")});
  cluster.apply(P("other"));
  EXPECT_EQ(cluster.reason("other"), Reason::kQueueAtLimit);
  for (const char* name : {"vip-0", "vip-1"}) {
    cluster.apply(Vip(name).asking("nvidia.com/gpu: 1, cpu: 1"));
    EXPECT_EQ(cluster.running(name), 1);
    EXPECT_THAT(
        cluster.queue("default").used,
        testing::ElementsAre(testing::Pair(testing::_, 2000), testing::Pair(testing::_, 4000)));
    EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 6);
  }
}

TEST(Reservations, LastADayByDefault) {
  TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1"), P("other").yaml()});
  cluster.wait((24 * 3600) - 1);
  EXPECT_EQ(cluster.running("other"), 0);
  cluster.wait(1);
  EXPECT_EQ(cluster.state("r"), "expired");
  EXPECT_EQ(cluster.running("other"), 1);
}

TEST(Reservations, FreeTheirRoomExactlyOnceWhenTheyEndWhileBeingPlacedOrUsed) {
  for (const char* under_way : {"r", "vip", "none"}) {
    for (const bool expires : {false, true}) {
      SCOPED_TRACE(fmt::format("{} {}", under_way, expires));
      TeamCluster cluster({GpuNode("a", 4)});
      cluster.delay_binds_of({under_way});
      cluster.apply({AReservation("nvidia.com/gpu: 3", "allocateOnce: false, lifetime: 1m")});
      cluster.apply(Vip("vip"));
      const PodId id = cluster.id_of("r");
      if (expires) cluster.wait(60);
      if (expires) {
        cluster.tell(event::BindSucceeded{id});
      } else {
        cluster.end("r");
      }
      EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 3);
      cluster.tell(event::BindFailed{id});
      cluster.end("r");
      cluster.wait(60);
      EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 3);
      cluster.end("vip");
      EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 4);
    }
  }
}

TEST(Reservations, AreNotUsedUpByABindThatFails) {
  TeamCluster cluster({GpuNode("a", 1), AReservation("nvidia.com/gpu: 1"), P("other").yaml()});
  cluster.refuse_binds_of({"vip"});
  cluster.apply(Vip("vip"));
  cluster.refuse_binds_of({});
  cluster.wait(5);
  EXPECT_EQ(cluster.running("vip"), 1);
}

TEST(Reservations, CannotHoldWhatAnotherQueueIsGuaranteed) {
  TeamCluster cluster({GpuNode("a", 2), AQueue("q", "guarantee: {nvidia.com/gpu: 1}"),
                       AReservation("nvidia.com/gpu: 2")});
  cluster.apply(P("owed").in("q"));
  EXPECT_EQ(cluster.state("r"), "reclaimed");
  EXPECT_EQ(cluster.running("owed"), 1);
}

TEST(Reservations, ThatAreInvalidNameTheCauseAndHoldNothing) {
  for (const auto& [object, words] :
       {std::pair(AReservation("kerf.dev/gpu-milli: 1500"), "kerf.dev/gpu-milli"),
        {AReservation(""), "asks for nothing"},
        {AReservation("nvidia.com/gpu: 1", "", "{}"), "names no pod"},
        {AReservation("nvidia.com/gpu: 1", "lifetime: 2d"), "not a duration"}}) {
    TeamCluster cluster({GpuNode("a", 1), object, P("other").yaml()});
    EXPECT_THAT(cluster.state("r"), HasSubstr(words));
    EXPECT_EQ(cluster.running("other"), 1);
  }
}

}  // namespace
}  // namespace kerf::test
