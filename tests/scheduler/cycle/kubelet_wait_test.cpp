// On a node with Kerf's agent, the kubelet's counts of GPUs limit no plan. They only delay a bind.

#include <string>

#include <gmock/gmock.h>

#include "support/scheduler/agent_nodes.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The node "a" has one GPU. A share of it is taken, and the kubelet's count reflects that.
class SharedGpu : public testing::Test {
 protected:
  SharedGpu() { cluster.apply({AgentNode("a", {"x"}, 0)}); }

  TeamCluster cluster{{AgentNode("a", {"x"}, 1), P("share").share(300).yaml()}};
};

TEST_F(SharedGpu, AWholeGpuPreemptsItAndIsBoundOnceTheKubeletHasCaughtUp) {
  cluster.apply(P("whole").priority(4));
  EXPECT_THAT(cluster.evicted(), ElementsAre("share"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.reason("whole"), Reason::kAwaitingKubelet);
  EXPECT_EQ(cluster.refusal("whole").nominated_node, "a");
  EXPECT_THAT(cluster.state("whole"),
              HasSubstr("its allocatable nvidia.com/gpu is 0, and has to reach 1."));
  cluster.apply({AgentNode("a", {"x"}, 1)});
  EXPECT_EQ(cluster.state("whole"), "a:0");
}

TEST_F(SharedGpu, TheRoomIsKeptThroughALongWaitANewLeaderAndAChangedNode) {
  cluster.apply(P("whole").priority(4));
  cluster.apply(P("again").share(300));
  cluster.end_the_evicted();
  cluster.change_leader();
  cluster.apply({AgentNode("a", {"x"}, 0, 0, "", 15)});
  EXPECT_THAT(cluster.state("whole"), Not(HasSubstr("agent")));
  cluster.wait(600);
  EXPECT_THAT(cluster.state("whole"), HasSubstr("Check that Kerf's agent runs"));
  EXPECT_EQ(cluster.running("again"), 0);
  cluster.apply({AgentNode("a", {"x"}, 1)});
  EXPECT_EQ(cluster.running("whole"), 1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("share"));
}

TEST_F(SharedGpu, AModelRequestPreemptsItToo) {
  cluster.apply(P("model").asking("nvidia.com/gpu-l4: 1").priority(4));
  cluster.end_the_evicted();
  cluster.apply({AgentNode("a", {"x"}, 1, 0)});
  EXPECT_EQ(cluster.reason("model"), Reason::kAwaitingKubelet);
  cluster.apply({AgentNode("a", {"x"}, 1, 1)});
  EXPECT_EQ(cluster.running("model"), 1);
}

TEST_F(SharedGpu, AQueueReclaimsItForAWholeGpu) {
  cluster.apply({AQueue("owed", "guarantee: {nvidia.com/gpu: 1}"), P("whole").in("owed").yaml()});
  EXPECT_THAT(cluster.evicted(), ElementsAre("share"));
}

TEST_F(SharedGpu, TheFirstJobInLineHasItKeptFromFurtherShares) {
  cluster.apply(P("whole"));
  cluster.wait(31);
  cluster.apply(P("later").share(300));
  cluster.end("share");
  cluster.wait(9);
  EXPECT_EQ(cluster.running("later"), 0);
  cluster.apply({AgentNode("a", {"x"}, 1)});
  EXPECT_EQ(cluster.running("whole"), 1);
}

TEST_F(SharedGpu, AHigherPriorityTakesOverTheWait) {
  cluster.apply(P("whole").priority(4));
  cluster.end_the_evicted();
  cluster.apply(P("boss").priority(5));
  cluster.apply({AgentNode("a", {"x"}, 1)});
  EXPECT_EQ(cluster.running("boss"), 1);
  EXPECT_EQ(cluster.reason("whole"), Reason::kGpuFull);
}

TEST(KubeletWait, AShareOrAnotherNamePreemptsAWholeGpu) {
  for (const char* limits : {"kerf.dev/gpu-milli: 300", "nvidia.com/gpu-l4: 1"}) {
    TeamCluster cluster({AgentNode("a", {"x"}, 1, 0), P("whole").yaml()});
    cluster.apply(P("high").asking(limits).priority(4));
    cluster.end_the_evicted();
    cluster.apply({AgentNode("a", {"x"}, 1, 1)});
    EXPECT_EQ(cluster.state("high"), "a:0") << limits;
  }
}

TEST(KubeletWait, AWholeGpuAndAClaimPreemptEachOther) {
  TeamCluster cluster({AgentNode("a", {"a-0"}, 0), GpuSlice("a", 1, "NVIDIA L4"),
                       AClass("gpu", "gpu.kerf.dev"), AClaim("low", Exactly("gpu")),
                       AClaim("top", Exactly("gpu")), P("low").claiming("low").yaml()});
  cluster.apply(P("whole").priority(4));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.reason("whole"), Reason::kAwaitingKubelet);
  cluster.apply({AgentNode("a", {"a-0"}, 1)});
  cluster.apply(P("top").claiming("top").priority(5));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("top"), 1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("low", "whole"));
}

TEST(KubeletWait, APodPrefersANodeThatIsReady) {
  TeamCluster cluster({AgentNode("a", {"x"}, 0), AgentNode("b", {"y", "z"}, 2), P("p").yaml()});
  EXPECT_EQ(cluster.state("p"), "b:0");
  cluster.apply(P("q").times(2));
  EXPECT_EQ(cluster.reason("q-1"), Reason::kAwaitingKubelet);
  cluster.end("p");
  EXPECT_EQ(cluster.state("q-1"), "b:0");
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu);
}

TEST(KubeletWait, AGangIsBoundOnlyWhenEveryKubeletWouldAdmitItsMembers) {
  TeamCluster cluster({AgentNode("a", {"x", "y"}, 1), AgentNode("b", {"z"}, 1)});
  cluster.apply(P("g").gang("g", 3).times(3));
  cluster.apply(P("late"));
  EXPECT_EQ(cluster.running("g") + cluster.running("late"), 0);
  cluster.apply({AgentNode("a", {"x", "y"}, 2)});
  EXPECT_EQ(cluster.running("g"), 3);
}

TEST(KubeletWait, AReservationNeedsNoKubeletAndItsOwnerWaitsForIt) {
  TeamCluster cluster({AgentNode("a", {"x"}, 0), AgentNode("b", {"y"}, 1),
                       ReservationFor("moved", "r", "nvidia.com/gpu: 1", "node: a")});
  EXPECT_EQ(cluster.state("r"), "a:0");
  cluster.apply(P("owner").label("app: moved"));
  EXPECT_EQ(cluster.reason("owner"), Reason::kAwaitingKubelet);
  cluster.apply({AgentNode("a", {"x"}, 1)});
  EXPECT_EQ(cluster.state("owner"), "a:0");
  EXPECT_EQ(cluster.state("r"), "used");
}

TEST(KubeletWait, AfterAMinuteAPodPreemptsElsewhereAndKeepsThatRoom) {
  TeamCluster cluster({AgentNode("b", {"y"}, 1), P("share").share(300).yaml()});
  cluster.apply(
      {AgentNode("a", {"x"}, 0), AgentNode("b", {"y"}, 0), P("whole").priority(4).yaml()});
  cluster.wait(59);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(1);
  EXPECT_THAT(cluster.evicted(), ElementsAre("share"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.refusal("whole").nominated_node, "b");
  cluster.apply({AgentNode("b", {"y"}, 1)});
  EXPECT_EQ(cluster.state("whole"), "b:0");
}

TEST(KubeletWait, APodOnAFaultyGpuDoesNotUseUpTheCountOfTheHealthyOnes) {
  TeamCluster cluster({AgentNode("a", {"x", "y"}, 2), P("unlucky").yaml()});
  cluster.apply({AgentNode("a", {"x", "y"}, 1, 0, "x"), P("next").yaml()});
  EXPECT_EQ(cluster.state("next"), "a:1");
}

}  // namespace
}  // namespace kerf::test
