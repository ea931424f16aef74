// Every pod that is placed later treats a nomination or reservation as the pod that it is held for.

#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/agent_nodes.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

std::string RequiredTerm(const std::string& kind, const std::string& app, const std::string& key) {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
      "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
      kind, key, app);
}

std::string AwayFrom(const std::string& app, const std::string& key = "kubernetes.io/hostname") {
  return RequiredTerm("podAntiAffinity", app, key);
}

std::string Beside(const std::string& app) { return RequiredTerm("podAffinity", app, "zone"); }

std::string SpreadOver(const std::string& app) {
  return fmt::format(
      "topologySpreadConstraints: [{{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: "
      "DoNotSchedule, labelSelector: {{matchLabels: {{app: {}}}}}}}]",
      app);
}

PodYaml Api(const std::string& name) { return P(name).label("app: api"); }

TEST(StandIns, ANomineeKeepsAwayTheReplacementOfItsVictim) {
  TeamCluster cluster({GpuNode("a", 4), Api("first").yaml()});
  cluster.apply(P("solo").priority(7).with(AwayFrom("api")));
  cluster.apply(Api("second"));
  EXPECT_THAT(cluster.state("second"), StartsWith("waits"));
  cluster.change_leader();
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("solo"), 1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("first"));
}

TEST(StandIns, ALaterPodAvoidsANomineeAndGoesOnceThatIsDeleted) {
  TeamCluster cluster({GpuNode("a", 2, "zone: east"), P("low").gpus(2).yaml()});
  cluster.apply({GpuNode("b", 1, "zone: east"), Api("high").gpus(2).priority(7).yaml()});
  cluster.apply(P("shy").with(AwayFrom("api", "zone")));
  EXPECT_THAT(cluster.state("shy"), StartsWith("waits"));
  cluster.end("high");
  EXPECT_EQ(cluster.state("shy"), "b:0");
}

TEST(StandIns, ANomineeSatisfiesNobodysAffinity) {
  TeamCluster cluster({GpuNode("a", 2, "zone: east"), P("low").gpus(2).yaml()});
  cluster.apply({GpuNode("b", 1, "zone: east"), Api("high").gpus(2).priority(7).yaml()});
  cluster.apply(P("client").with(Beside("api")));
  EXPECT_THAT(cluster.state("client"), StartsWith("waits"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.state("client"), "b:0");
}

TEST(StandIns, APodWithoutRulesMayNotUndoTheSpreadThatANomineeEvictedFor) {
  TeamCluster cluster({GpuNode("a", 4, "zone: east"), GpuNode("b", 0, "zone: west")});
  cluster.apply(Api("first"));
  cluster.apply(Api("even").priority(7).with(SpreadOver("api")));
  cluster.apply(Api("second"));
  EXPECT_THAT(cluster.state("second"), StartsWith("waits"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("even") + cluster.running("second"), 2);
  EXPECT_THAT(cluster.evicted(), ElementsAre("first"));
}

TEST(StandIns, ANomineeCountsInTheSpreadOfALaterPod) {
  TeamCluster cluster({GpuNode("a", 2, "zone: east"), P("low").gpus(2).yaml()});
  cluster.apply({GpuNode("b", 1, "zone: east"), GpuNode("c", 0, "zone: west"),
                 Api("high").gpus(2).priority(7).yaml()});
  cluster.apply(Api("even").with(SpreadOver("api")));
  EXPECT_THAT(cluster.state("even"), StartsWith("waits"));
}

TEST(StandIns, NoPodStartsANomineesGroupInAnotherZone) {
  TeamCluster cluster({GpuNode("a", 2, "zone: east"), Api("first").gpus(2).yaml()});
  cluster.apply({GpuNode("b", 1, "zone: west")});
  cluster.apply(Api("founder").gpus(2).priority(7).with(Beside("api")));
  cluster.apply(Api("second"));
  EXPECT_THAT(cluster.state("second"), StartsWith("waits"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.state("founder"), "a:0,1");
  EXPECT_EQ(cluster.state("second"), "b:0");
}

TEST(StandIns, ANomineeHoldsItsHostPort) {
  const auto serving = [](const std::string& name, int priority) {
    return fmt::format(
        "kind: Pod\nmetadata: {{name: {0}, uid: {0}}}\nspec: {{priority: {1}, containers: [{{name: "
        "main, ports: [{{hostPort: 9000}}], resources: {{limits: {{cpu: {2}}}}}}}]}}",
        name, priority, priority > 0 ? 40 : 1);
  };
  TeamCluster cluster({GpuNode("a", 0), P("low").asking("cpu: 30").yaml()});
  cluster.apply({serving("high", 7)});
  cluster.apply({serving("rival", 0)});
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("high"), 1);
  EXPECT_EQ(cluster.running("rival"), 0);
}

TEST(StandIns, TheFirstJobInLineIsNotStarvedByPodsThatItMustAvoid) {
  TeamCluster cluster(
      {GpuNode("a", 4), Api("first").yaml(), P("solo").with(AwayFrom("api")).yaml()});
  cluster.wait(31);
  cluster.apply({Api("second").yaml(), P("harmless").yaml()});
  EXPECT_EQ(cluster.running("second"), 0);
  EXPECT_EQ(cluster.running("harmless"), 1);
  cluster.end("first");
  EXPECT_EQ(cluster.running("solo"), 1);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(StandIns, AHigherPriorityPassesOverANomineesConstraints) {
  TeamCluster cluster({GpuNode("a", 4), Api("first").yaml()});
  cluster.apply(P("solo").priority(7).with(AwayFrom("api")));
  cluster.apply(Api("boss").priority(8));
  EXPECT_EQ(cluster.running("boss"), 1);
}

TEST(StandIns, AReservationHasItsTemplatesLabelsForAllButItsOwners) {
  const auto reservation = [](const std::string& name) {
    return ReservationFor("api", name, "nvidia.com/gpu: 1", "", "app: api");
  };
  TeamCluster cluster({GpuNode("a", 4), reservation("r"), reservation("s")});
  cluster.apply(P("shy").with(AwayFrom("api")));
  cluster.apply(Api("owner").with(AwayFrom("api")));
  EXPECT_EQ(cluster.running("shy"), 0);
  EXPECT_EQ(cluster.running("owner"), 1);
}

}  // namespace
}  // namespace kerf::test
