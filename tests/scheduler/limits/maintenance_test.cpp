#include <optional>
#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "k8s/fields/timestamp.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string TimeIn(const TeamCluster& cluster, int seconds) {
  return format_timestamp(cluster.now() + (Millis(1000) * seconds));
}

std::string AWindow(const TeamCluster& cluster, const std::string& nodes, int in_seconds,
                    const std::string& duration) {
  return fmt::format(
      "apiVersion: kerf.dev/v1alpha1\nkind: MaintenanceWindow\nmetadata: {{name: w}}\n"
      "spec: {{{}, startTime: '{}', duration: {}}}",
      nodes, TimeIn(cluster, in_seconds), duration);
}

std::string ADatedReservation(const TeamCluster& cluster, const std::string& name, int gpus,
                              int in_seconds) {
  return fmt::format(
      "apiVersion: kerf.dev/v1alpha1\nkind: Reservation\nmetadata: {{name: {}}}\n"
      "spec: {{startTime: '{}', lifetime: 1h, owners: [{{pod: owner}}], template: {{spec: "
      "{{containers: [{{name: c, resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]}}}}}}",
      name, TimeIn(cluster, in_seconds), gpus);
}

TEST(Maintenance, OnlyJobsThatWillBeOverStartBeforeAWindow) {
  TeamCluster cluster({GpuNode("n", 4, "rack: r1")});
  cluster.apply({AWindow(cluster, "nodeSelector: {matchLabels: {rack: r1}}", 7200, "1h")});
  cluster.apply({P("a-long").lasting("121m").yaml(), P("b-endless").yaml(),
                 P("c-short").lasting("2h").yaml()});
  EXPECT_EQ(cluster.running("c-short"), 1);
  EXPECT_EQ(cluster.running("a-long") + cluster.running("b-endless"), 0);
  cluster.wait(7000);
  cluster.end("c-short");
  cluster.wait(3799);
  EXPECT_EQ(cluster.running("a-long") + cluster.running("b-endless"), 0);
  cluster.wait(1);
  EXPECT_EQ(cluster.running("a-long") + cluster.running("b-endless"), 2);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Maintenance, WarnsThePodsThatRemainAndEvictsThemAtTheStart) {
  TeamCluster cluster(
      {GpuNode("n", 4), P("job").yaml(), P("daemon").owned_by("DaemonSet", "d").yaml()});
  cluster.apply({AWindow(cluster, "nodes: [n]", 7200, "1h")});
  cluster.wait(6900);
  EXPECT_EQ(cluster.seconds_of_notice("job"), 300);
  cluster.wait(299);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("job"));
  EXPECT_EQ(cluster.cause_of("job"), EvictionCause::kMaintenance);
}

TEST(Maintenance, ADeletedWindowWithdrawsItsWarningsAndOpensItsNodes) {
  TeamCluster cluster({GpuNode("n", 2), P("job").note("kerf.dev/eviction-notice: 2m").yaml()});
  cluster.apply({AWindow(cluster, "nodes: [n]", 0, "1h"), P("next").yaml()});
  EXPECT_EQ(cluster.seconds_of_notice("job"), 120);
  EXPECT_EQ(cluster.running("next"), 0);
  cluster.tell(event::ObjectRemoved{MaintenanceWindow{"w"}});
  cluster.wait(600);
  EXPECT_EQ(cluster.seconds_of_notice("job"), std::nullopt);
  EXPECT_EQ(cluster.running("next"), 1);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Maintenance, NobodyIsPreemptedOnANodeThatThePreemptorCouldNotUse) {
  TeamCluster cluster({GpuNode("n", 1), P("low").yaml()});
  cluster.apply({AWindow(cluster, "nodes: [n]", 7200, "1h"), P("long").priority(1).yaml()});
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.apply(P("short").priority(1).lasting("1h"));
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
}

TEST(DatedReservations, LendTheirRoomToJobsThatEndInTime) {
  TeamCluster cluster({GpuNode("n", 4)});
  cluster.apply({ADatedReservation(cluster, "demo", 3, 7200)});
  EXPECT_EQ(cluster.reason("demo"), Reason::kBeginsLater);
  cluster.apply(P("endless").times(2));
  cluster.apply(P("short").gpus(3).lasting("1h"));
  EXPECT_EQ(cluster.running("endless"), 1);
  EXPECT_EQ(cluster.running("short"), 1);
  cluster.wait(3600);
  cluster.end("short");
  cluster.change_leader();
  cluster.wait(3599);
  EXPECT_FALSE(cluster.has_a_node("demo"));
  cluster.wait(1);
  EXPECT_TRUE(cluster.has_a_node("demo"));
  EXPECT_EQ(cluster.running("endless"), 1);
  cluster.wait(3599);
  EXPECT_TRUE(cluster.has_a_node("demo"));
  cluster.wait(1);
  EXPECT_EQ(cluster.state("demo"), "expired");
}

TEST(DatedReservations, MoveToRoomThatWillBeFreeInTime) {
  TeamCluster cluster({GpuNode("m", 2), GpuNode("n", 2)});
  cluster.apply(P("old").gpus(2).times(2));
  cluster.apply({ADatedReservation(cluster, "demo", 2, 7200), P("next").gpus(2).yaml()});
  cluster.wait(60);
  cluster.end("old-1");
  cluster.wait(7200);
  EXPECT_TRUE(cluster.has_a_node("demo"));
  EXPECT_EQ(cluster.running("next"), 0);
}

TEST(DatedReservations, MoveToTheRoomOfAReservationThatExpires) {
  TeamCluster cluster({GpuNode("m", 2), GpuNode("n", 2)});
  cluster.apply(P("old").gpus(2));
  cluster.apply({ADatedReservation(cluster, "first", 2, 0)});
  cluster.apply({ADatedReservation(cluster, "second", 2, 7200), P("next").gpus(2).yaml()});
  cluster.wait(3600);
  EXPECT_EQ(cluster.state("first"), "expired");
  cluster.wait(3600);
  EXPECT_TRUE(cluster.has_a_node("second"));
  EXPECT_EQ(cluster.running("next"), 0);
}

TEST(DatedReservations, AreNotReclaimedForAFairShare) {
  TeamCluster cluster({GpuNode("n", 2), AQueue("default", ""), AQueue("b", "")},
                      {.policy = "best-fit", .preempts_for_fair_share = true});
  cluster.apply({ADatedReservation(cluster, "demo", 2, 7200)});
  cluster.apply(P("long").in("b"));
  cluster.wait(7300);
  EXPECT_TRUE(cluster.has_a_node("demo"));
  EXPECT_EQ(cluster.running("long"), 0);
}

TEST(DatedReservations, HoldNoMoreThanTheirQueuesLimit) {
  TeamCluster cluster(
      {GpuNode("n", 4), AQueue("default", "limit: {nvidia.com/gpu: 2}"), AQueue("b", "")});
  cluster.apply(
      {ADatedReservation(cluster, "one", 2, 7200), ADatedReservation(cluster, "two", 2, 9000)});
  cluster.apply(P("b").in("b").times(4));
  EXPECT_EQ(cluster.running("b"), 2);
}

}  // namespace
}  // namespace kerf::test
