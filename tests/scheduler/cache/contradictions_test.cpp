#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/agent_nodes.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

// A pod that is already bound to the node "a", with this share of one GPU.
std::string BoundShare(const std::string& name, int milli, const std::string& uuid) {
  return P(name)
      .share(milli)
      .with("nodeName: a")
      .note(fmt::format(
          R"(kerf.dev/gpus: '{{"version":1,"containers":{{"main":[{{"uuid":"{}","milli":{}}}]}}}}')",
          uuid, milli))
      .yaml();
}

TEST(Contradictions, AGangTakesAReservationBesideAPodWhoseGpuHasVanished) {
  TeamCluster cluster({AgentNode("a", {"x", "y", "z"}, 3), BoundShare("orphan", 550, "z"),
                       ReservationFor("fit", "r", "kerf.dev/gpu-milli: 520", "gpus: [y]")});
  cluster.apply({AgentNode("a", {"x", "y"}, 2)});
  cluster.apply(P("fit").share(450).label("app: fit").gang("fit", 3).times(3));
  EXPECT_EQ(cluster.running("fit"), 3);
  EXPECT_EQ(cluster.free_gpu(), MilliGpu(2000 - 550 - (3 * 450)));
  cluster.change_leader();
  EXPECT_THAT(cluster.engine().report().node_problems, IsEmpty());
}

TEST(Contradictions, AGuessLeavesReservedRoomToItsOwner) {
  TeamCluster cluster({AgentNode("a", {"x", "y", "z"}, 3), BoundShare("orphan", 700, "z"),
                       ReservationFor("own", "r", "kerf.dev/gpu-milli: 800", "gpus: [x]")});
  cluster.apply({AgentNode("a", {"x", "y"}, 2)});
  cluster.apply(P("other").share(800));
  cluster.apply(P("owner").share(800).label("app: own"));
  EXPECT_THAT(cluster.state("other"), StartsWith("waits"));
  EXPECT_EQ(cluster.state("owner"), "a:0");
}

TEST(Contradictions, AnOverbookedGpuIsReportedAndItsNeighbourIsStillUsed) {
  TeamCluster cluster({AgentNode("a", {"x", "y"}, 1), BoundShare("one", 700, "x"),
                       BoundShare("two", 600, "x"), P("new").share(100).yaml()});
  EXPECT_EQ(cluster.state("new"), "a:1");
  EXPECT_THAT(cluster.engine().report().node_problems,
              ElementsAre(AllOf(Field(&NodeProblem::node, "a"),
                                Field(&NodeProblem::message, HasSubstr("all of GPU 0,")))));
  cluster.end("two");
  EXPECT_THAT(cluster.engine().report().node_problems, IsEmpty());
}

TEST(Contradictions, ANodeThatShrinksBelowItsPodsTakesNothingUntilSomeEnd) {
  TeamCluster cluster({AgentNode("a", {"x"}, 1)}, {.policy = "best-fit", .count_nodes = true});
  cluster.apply(P("busy").asking("cpu: 5").times(2));
  cluster.apply({AgentNode("a", {"x"}, 1, 0, "", 7), P("light").share(100).yaml()});
  EXPECT_THAT(cluster.state("light"), HasSubstr("1 overbooked"));
  EXPECT_THAT(cluster.engine().report().node_problems,
              ElementsAre(Field(&NodeProblem::message, HasSubstr("3000m CPU more than it has"))));
  cluster.end("busy-0");
  EXPECT_EQ(cluster.state("light"), "a:0");
}

TEST(Contradictions, RoomKeptBeneathAVictimIsNoOverbooking) {
  TeamCluster cluster({GpuNode("a", 1), P("low").asking("cpu: 60, nvidia.com/gpu: 1").yaml()});
  cluster.apply(P("high").asking("cpu: 60, nvidia.com/gpu: 1").priority(1));
  EXPECT_EQ(cluster.reason("high"), Reason::kPreempting);
  EXPECT_THAT(cluster.engine().report().node_problems, IsEmpty());
}

TEST(Contradictions, AGangThatSharesAClaimMayPreemptAGang) {
  TeamCluster cluster({GpuNode("a", 1), GpuSlice("a", 1), AClass("gpu", "gpu.kerf.dev"),
                       AClaim("common", Exactly("gpu"))});
  cluster.apply(P("low").asking("cpu: 30").gang("low", 2).times(2));
  cluster.apply(
      P("high").claiming("common").asking("cpu: 30").priority(1).gang("high", 2).times(2));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("high"), 2);
}

}  // namespace
}  // namespace kerf::test
