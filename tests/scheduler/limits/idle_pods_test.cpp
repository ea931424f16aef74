#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The agent of the node "n" reports that these pods have been idle for so many seconds.
void Measure(TeamCluster& cluster, const std::vector<std::pair<std::string, int>>& idle,
             Millis age = Millis()) {
  NodeLoad load{.name = "n", .measured_at = cluster.now() - age};
  for (const auto& [name, seconds] : idle) {
    load.pods.push_back(
        {cluster.pod(name).constraints->uid, {}, GpuUse{.idle = Millis(1000) * seconds}});
  }
  cluster.tell(event::ObjectChanged{load});
}

TeamCluster WithANotebook(const std::string& action) {
  return TeamCluster(
      {GpuNode("n", 2), AQueue("b", ""),
       AQueue("a", "guarantee: {nvidia.com/gpu: 2}, idle: {after: 1h, action: " + action + "}"),
       P("notebook").in("a").priority(5).yaml(), P("busy").in("a").yaml()});
}

TEST(IdlePods, AreWarnedAndEvictedIfALaterMeasurementStillShowsThemIdle) {
  TeamCluster cluster = WithANotebook("Evict");
  Measure(cluster, {{"notebook", 3599}, {"busy", 0}});
  EXPECT_EQ(cluster.seconds_of_notice("notebook"), std::nullopt);
  Measure(cluster, {{"notebook", 3600}, {"busy", 0}});
  EXPECT_EQ(cluster.seconds_of_notice("notebook"), 300);
  cluster.wait(400);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  Measure(cluster, {{"notebook", 4000}, {"busy", 0}});
  EXPECT_THAT(cluster.evicted(), ElementsAre("notebook"));
  EXPECT_EQ(cluster.cause_of("notebook"), EvictionCause::kIdle);
}

TEST(IdlePods, UseOrAMissingOrStaleMeasurementWithdrawsTheWarning) {
  TeamCluster cluster = WithANotebook("Evict");
  const std::vector<std::function<void()>> changes = {
      [&] { Measure(cluster, {{"notebook", 0}}); }, [&] { Measure(cluster, {}); },
      [&] { Measure(cluster, {{"notebook", 9000}}, kLoadExpiry); },
      [&] { cluster.tell(event::ObjectRemoved{NodeLoad{"n"}}); }};
  for (const auto& change : changes) {
    Measure(cluster, {{"notebook", 3600}});
    ASSERT_EQ(cluster.seconds_of_notice("notebook"), 300);
    cluster.wait(600);
    change();
    EXPECT_EQ(cluster.seconds_of_notice("notebook"), std::nullopt);
  }
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(IdlePods, UnderPreemptFirstGoOnlyForAJobButWhateverItsRights) {
  TeamCluster cluster = WithANotebook("PreemptFirst");
  Measure(cluster, {{"notebook", 3600}});
  cluster.wait(300);
  Measure(cluster, {{"notebook", 3900}});
  cluster.wait(60);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.apply(P("job").in("b").times(2));
  EXPECT_THAT(cluster.evicted(), ElementsAre("notebook"));
  EXPECT_EQ(cluster.cause_of("notebook"), EvictionCause::kIdlePreempted);
}

TEST(IdlePods, GoBeforePodsOfLowerPriority) {
  TeamCluster cluster = WithANotebook("PreemptFirst");
  Measure(cluster, {{"notebook", 3600}});
  cluster.wait(300);
  Measure(cluster, {{"notebook", 3900}});
  cluster.apply(P("urgent").in("a").priority(9));
  EXPECT_THAT(cluster.evicted(), ElementsAre("notebook"));
}

TEST(IdlePods, AGangIsIdleOnlyIfAllItsMembersAre) {
  TeamCluster cluster({GpuNode("n", 2), AQueue("a", "idle: {after: 1h, action: Evict}")});
  cluster.apply(P("member").in("a").gang("g", 2).times(2));
  Measure(cluster, {{"member-0", 3600}, {"member-1", 0}});
  EXPECT_EQ(cluster.seconds_of_notice("member-0"), std::nullopt);
  Measure(cluster, {{"member-0", 7200}, {"member-1", 3600}});
  cluster.wait(300);
  Measure(cluster, {{"member-0", 7500}, {"member-1", 3900}});
  EXPECT_THAT(cluster.evicted(), ElementsAre("member-0", "member-1"));
}

}  // namespace
}  // namespace kerf::test
