#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

TEST(Gangs, StartOnlyOnceAllMembersExistAndHoldNothingUntilThen) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.apply(P("g").gang("g", 3).times(2));
  EXPECT_EQ(cluster.reason("g-0"), Reason::kGangIncomplete);
  EXPECT_THAT(cluster.state("g-1"), HasSubstr("needs 3 pods"));
  cluster.wait(600);
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 4);
  cluster.apply(P("g-2").gang("g", 3));
  EXPECT_EQ(cluster.running("g"), 3);
}

TEST(Gangs, OfTwoThatEachNeedOverHalfTheClusterOneRunsAndTheOtherHoldsNothing) {
  TeamCluster cluster({GpuNode("a", 4), GpuNode("b", 4)});
  std::vector<std::string> interleaved;
  for (std::size_t i = 0; i < 5; ++i) {
    for (const char* name : {"x", "y"}) interleaved.push_back(P(name).gang(name, 5).times(5)[i]);
  }
  cluster.apply(interleaved);
  EXPECT_EQ(cluster.running("x"), 5);
  EXPECT_EQ(cluster.running("y"), 0);
  EXPECT_EQ(cluster.reason("y-4"), Reason::kGangLacksRoom);

  // Even as the backfill head, the gang holds no free room: the other gang's room is all that it
  // needs.
  cluster.wait(600);
  cluster.apply(P("small").times(3));
  EXPECT_EQ(cluster.running("small"), 3);
  cluster.end("x");
  EXPECT_EQ(cluster.running("y"), 5);
}

TEST(Gangs, AreOfSharesToo) {
  TeamCluster cluster({GpuNode("a", 2)});
  cluster.apply(P("too-many").share(600).gang("x", 3).times(3));
  EXPECT_EQ(cluster.reason("too-many-0"), Reason::kGangTooLarge);
  cluster.apply(P("g").share(300).gang("g", 6).times(6));
  EXPECT_EQ(cluster.running("g"), 6);
}

TEST(Gangs, MembersAboveTheSizeFollowAsRoomAllows) {
  TeamCluster cluster({GpuNode("a", 4), P("other").yaml()});
  cluster.apply(P("g").gang("g", 2).times(5));
  EXPECT_EQ(cluster.running("g"), 3);
  EXPECT_EQ(cluster.reason("g-4"), Reason::kGpuFull);
  cluster.end("other");
  EXPECT_EQ(cluster.running("g"), 4);
}

TEST(Gangs, AMemberThatFitsNowhereIsReplacedByOneAboveTheSize) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.apply({P("g-0").gpus(8).gang("g", 2).yaml(), P("g-1").gang("g", 2).yaml(),
                 P("g-2").gang("g", 2).yaml()});
  EXPECT_EQ(cluster.running("g"), 2);
  EXPECT_EQ(cluster.reason("g-0"), Reason::kTooLarge);
}

// Two of a gang's three members fail. Returns how many members run after each of three
// replacements.
std::vector<int> RunningAsReplacementsCome(const std::string& policy) {
  const auto member = [&](const std::string& name) {
    return P(name).gang("g", 3).note("kerf.dev/gang-policy: " + policy);
  };
  TeamCluster cluster({GpuNode("a", 8)});
  cluster.apply(member("g").times(3));
  cluster.end("g-0");
  cluster.end("g-1");
  std::vector<int> running;
  for (const char* name : {"g-3", "g-4", "g-5"}) {
    cluster.apply(member(name));
    running.push_back(cluster.running("g"));
    cluster.change_leader();
    EXPECT_EQ(cluster.running("g"), running.back());
  }
  cluster.wait(600);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  return running;
}

TEST(Gangs, AReplacementFollowsTheMatchPolicy) {
  EXPECT_THAT(RunningAsReplacementsCome("once-satisfied"), ElementsAre(2, 3, 4));
  EXPECT_THAT(RunningAsReplacementsCome("waiting-and-running"), ElementsAre(1, 3, 4));
  EXPECT_THAT(RunningAsReplacementsCome("only-waiting"), ElementsAre(1, 1, 4));
}

TEST(Gangs, StartTogetherAgainOnceAllHaveGone) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.apply(P("g").gang("g", 2).times(2));
  cluster.end("g");
  cluster.apply(P("again").gang("g", 2));
  EXPECT_EQ(cluster.running("again"), 0);
}

TEST(Gangs, AFailedBindIsRetriedAndNobodyTakesItsRoomMeanwhile) {
  TeamCluster cluster({GpuNode("a", 3)});
  cluster.refuse_binds_of({"g-1"});
  cluster.apply(P("g").gang("g", 3).times(3));
  cluster.apply(P("other"));
  cluster.wait(5);
  EXPECT_EQ(cluster.running("g"), 2);
  cluster.refuse_binds_of({});
  cluster.wait(600);
  EXPECT_EQ(cluster.running("g"), 3);
  EXPECT_EQ(cluster.running("other"), 0);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Gangs, AreRolledBackIfABindKeepsFailing) {
  TeamCluster cluster({GpuNode("a", 3)});
  cluster.refuse_binds_of({"g-1"});
  cluster.apply(P("g").gang("g", 3).note("kerf.dev/gang-timeout: 100s").times(3));
  cluster.wait(99);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.wait(30);
  EXPECT_THAT(cluster.evicted(), ElementsAre("g-0", "g-2"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.reason("g-1"), Reason::kGangIncomplete);
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 3);
}

TEST(Gangs, AreNotRolledBackIfASpareMemberRunsInPlaceOfOneWhoseBindFails) {
  TeamCluster cluster({GpuNode("a", 3)});
  cluster.refuse_binds_of({"g-0"});
  cluster.apply(P("g").gang("g", 2).times(3));
  cluster.wait(300);
  EXPECT_EQ(cluster.running("g"), 2);
  EXPECT_THAT(cluster.evicted(), IsEmpty());
}

TEST(Gangs, ANewLeaderCompletesAHalfStartedOneBeforeAnythingElse) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.delay_binds_of({"g-2", "g-3"});
  cluster.apply(P("g").gang("g", 4).times(4));
  cluster.apply(P("urgent").priority(9).with("preemptionPolicy: Never"));
  cluster.delay_binds_of({});
  cluster.change_leader();
  EXPECT_EQ(cluster.running("g"), 4);
  EXPECT_EQ(cluster.running("urgent"), 0);
}

TEST(Gangs, ANewLeaderRollsBackWhatItCannotComplete) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.delay_binds_of({"g-2", "g-3"});
  cluster.apply(P("g").gang("g", 4).times(4));
  cluster.apply(P("intruder").with("nodeName: a"));
  cluster.delay_binds_of({});
  cluster.change_leader();
  EXPECT_EQ(cluster.running("g"), 2);
  cluster.wait(31);
  EXPECT_THAT(cluster.evicted(), ElementsAre("g-0", "g-1"));
}

TEST(Gangs, ANewLeaderFindsAStartWhoseOnlyBoundMemberWasRetriedAlone) {
  TeamCluster cluster({GpuNode("a", 2)});
  cluster.delay_binds_of({"g-0"});
  cluster.refuse_binds_of({"g-1"});
  cluster.apply(P("g").gang("g", 2).times(2));
  cluster.refuse_binds_of({});
  cluster.wait(5);
  ASSERT_TRUE(cluster.has_a_node("g-1"));
  cluster.apply(P("intruder").with("nodeName: a"));
  cluster.delay_binds_of({});
  cluster.change_leader();
  cluster.wait(31);
  EXPECT_THAT(cluster.evicted(), ElementsAre("g-1"));
}

TEST(Gangs, ANewLeaderFindsAStartOfWhichOnlyASpareMemberWasBound) {
  TeamCluster cluster({GpuNode("a", 3)});
  cluster.delay_binds_of({"g-0", "g-1"});
  cluster.apply(P("g").gang("g", 2).times(3));
  ASSERT_TRUE(cluster.has_a_node("g-2"));
  cluster.apply(P("intruder").with("nodeName: a").times(2));
  cluster.delay_binds_of({});
  cluster.change_leader();
  cluster.wait(31);
  EXPECT_THAT(cluster.evicted(), ElementsAre("g-2"));
}

TEST(Gangs, AMemberThatIsLostDuringTheStartDoesNotCountTowardIt) {
  TeamCluster cluster({GpuNode("a", 3)});
  cluster.refuse_binds_of({"g-2"});
  cluster.apply(P("g").gang("g", 3).times(3));
  cluster.fail("g-0");
  cluster.refuse_binds_of({});
  cluster.wait(60);
  EXPECT_EQ(cluster.running("g"), 0);
  EXPECT_THAT(cluster.evicted(), ElementsAre("g-1"));
}

TEST(Gangs, OneThatCanNeverFitSaysSoAndBlocksNobody) {
  TeamCluster cluster({GpuNode("a", 4), GpuNode("b", 4)});
  cluster.apply(P("g").gpus(3).gang("g", 3).times(3));
  EXPECT_THAT(cluster.state("g-2"),
              HasSubstr("Can never fit. The gang \"default/g\" needs 3 pods"));
  cluster.wait(600);
  cluster.apply(P("small").times(8));
  EXPECT_EQ(cluster.running("small"), 8);
  cluster.end("small");
  cluster.apply({GpuNode("c", 4)});
  EXPECT_EQ(cluster.running("g"), 3);
}

TEST(Gangs, SayWhenTheirTimeoutHasPassedAndStillStart) {
  TeamCluster cluster({GpuNode("a", 4)});
  cluster.apply(P("g-0").gang("g", 2).note("kerf.dev/gang-timeout: 1m"));
  cluster.wait(59);
  EXPECT_EQ(cluster.reason("g-0"), Reason::kGangIncomplete);
  cluster.wait(1);
  EXPECT_EQ(cluster.reason("g-0"), Reason::kGangTimedOut);
  cluster.apply(P("g-1").gang("g", 2));
  EXPECT_EQ(cluster.running("g"), 2);
}

TEST(Gangs, NameTheMemberThatIsHeld) {
  TeamCluster cluster({GpuNode("a", 4), AQueue("here", "")});
  cluster.apply(
      {P("g-0").gang("g", 2).in("nowhere").yaml(), P("g-1").gang("g", 2).in("here").yaml()});
  EXPECT_THAT(cluster.state("g-0"), HasSubstr("There is no queue \"nowhere\""));
  EXPECT_THAT(cluster.state("g-1"), HasSubstr("The pod \"g-0\" cannot be scheduled"));
  cluster.apply({AQueue("nowhere", "")});
  EXPECT_EQ(cluster.running("g"), 2);
}

TEST(Gangs, OfAGroupStartTogether) {
  TeamCluster cluster({GpuNode("a", 4), P("other").yaml()});
  cluster.apply(P("x").gang("x", 2).note("kerf.dev/gang-group: 'x, y'").times(2));
  EXPECT_THAT(cluster.state("x-0"), HasSubstr("must start together with the gang \"default/y\""));
  cluster.apply(P("y")
                    .gang("y", 2)
                    .note(R"(gang.scheduling.koordinator.sh/groups: '["default/x","default/y"]')")
                    .times(2));
  EXPECT_EQ(cluster.running("x") + cluster.running("y"), 0);
  cluster.end("other");
  EXPECT_EQ(cluster.running("x") + cluster.running("y"), 4);
}

TEST(Gangs, CannotBeDrawnIntoAGroupByAnother) {
  TeamCluster cluster({GpuNode("a", 4), P("x").gang("x", 2).note("kerf.dev/gang-group: y").yaml()});
  cluster.apply(P("y").gang("y", 2).times(2));
  EXPECT_EQ(cluster.running("y"), 2);
}

std::vector<std::string> Racks() {
  return {GpuNode("a1", 2, "rack: a"), GpuNode("a2", 2, "rack: a"), GpuNode("a3", 2, "rack: a"),
          GpuNode("b1", 2, "rack: b"), GpuNode("b2", 2, "rack: b"), GpuNode("c1", 2, "rack: c"),
          GpuNode("none", 2)};
}

TEST(Gangs, TakeTheTightestDomainOfARequiredLevelAndStayInIt) {
  TeamCluster cluster(Racks());
  const auto member = [](const char* name, const char* gang, int size) {
    return P(name).gpus(2).gang(gang, size).note("kerf.dev/gang-topology: rack");
  };
  cluster.apply(member("g", "g", 2).times(2));
  EXPECT_THAT(cluster.nodes_of("g"), ElementsAre("b1", "b2"));
  cluster.apply(member("extra", "g", 2));
  EXPECT_THAT(cluster.state("extra"), HasSubstr("within one \"rack\""));
  cluster.end("g-0");
  EXPECT_THAT(cluster.nodes_of("extra"), ElementsAre(testing::StartsWith("b")));
  cluster.apply(member("large", "large", 4).times(4));
  EXPECT_EQ(cluster.reason("large-0"), Reason::kGangTooLarge);
}

TEST(Gangs, AWaitingMemberFollowsTheNodeOfTheOthersOutOfItsDomain) {
  for (const bool is_deleted : {true, false}) {
    TeamCluster cluster({GpuNode("a", 2, "rack: a")});
    cluster.apply(P("g").gang("g", 2).note("kerf.dev/gang-topology: rack").times(3));
    cluster.apply({GpuNode("b", 1, "rack: b")});
    ASSERT_FALSE(cluster.has_a_node("g-2"));
    if (is_deleted) {
      cluster.tell(event::NodeRemoved{"a"});
    } else {
      cluster.apply({GpuNode("a", 2, "rack: b")});
    }
    EXPECT_THAT(cluster.nodes_of("g-2"), ElementsAre("b")) << is_deleted;
  }
}

TEST(Gangs, SpreadOverTheFewestDomainsOfAPreferredLevel) {
  TeamCluster cluster(Racks());
  const auto gang = [](int size) {
    return P("g")
        .gpus(2)
        .gang("g", size)
        .note("kerf.dev/gang-preferred-topology: rack")
        .times(size);
  };
  cluster.apply(gang(2));
  EXPECT_THAT(cluster.nodes_of("g"), ElementsAre("b1", "b2"));
  cluster.end("g");
  cluster.apply(gang(5));
  EXPECT_THAT(cluster.nodes_of("g"), ElementsAre("a1", "a2", "a3", "b1", "b2"));
  cluster.end("g");
  cluster.apply(gang(7));
  EXPECT_EQ(cluster.running("g"), 7);
}

TEST(Gangs, KeepToOneModelEvenOnMixedNodes) {
  TeamCluster cluster({GpuNode("a", 2, "", "T4|A100"), GpuNode("b", 3, "", "A100|T4|A100")});
  const auto gang = [](const char* name, int size) {
    return P(name).gang(name, size).note("kerf.dev/gang-one-model: true").times(size);
  };
  cluster.apply(gang("four", 4));
  EXPECT_THAT(cluster.state("four-0"), AllOf(HasSubstr("never"), HasSubstr("on one GPU model")));
  cluster.apply(gang("g", 3));
  EXPECT_THAT((std::set{cluster.state("g-0"), cluster.state("g-1"), cluster.state("g-2")}),
              ElementsAre("a:1", "b:0", "b:2"));
}

TEST(Gangs, HonourEachOthersAntiAffinity) {
  TeamCluster cluster({GpuNode("a", 4), GpuNode("b", 4)});
  cluster.apply(
      P("g")
          .gang("g", 3)
          .with("affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
                "[{topologyKey: "
                "kubernetes.io/hostname, labelSelector: {matchLabels: {kerf.dev/gang: g}}}]}}")
          .times(3));
  EXPECT_EQ(cluster.running("g"), 0);
  cluster.apply({GpuNode("c", 1)});
  EXPECT_THAT(cluster.nodes_of("g"), ElementsAre("a", "b", "c"));
}

std::string APodGroup(const std::string& api, const std::string& spec) {
  return fmt::format("apiVersion: {}\nkind: PodGroup\nmetadata: {{name: g}}\nspec: {{{}}}", api,
                     spec);
}

TEST(Gangs, AreReadInEveryDialect) {
  const std::vector<std::pair<PodYaml, std::string>> dialects = {
      {P("g").note("gang.scheduling.koordinator.sh/name: g, "
                   "gang.scheduling.koordinator.sh/min-available: '3'"),
       ""},
      {P("g").label("pod-group.scheduling.sigs.k8s.io/name: g, "
                    "pod-group.scheduling.sigs.k8s.io/min-available: '3'"),
       ""},
      {P("g").label("scheduling.x-k8s.io/pod-group: g"), "scheduling.x-k8s.io/v1alpha1"},
      {P("g").label("pod-group.scheduling.sigs.k8s.io: g"), "scheduling.sigs.k8s.io/v1alpha1"},
      {P("g").note("scheduling.k8s.io/group-name: g"), "scheduling.volcano.sh/v1beta1"},
      {P("g").note("pod-group-name: g"), "scheduling.run.ai/v2alpha2"}};
  for (const auto& [member, api] : dialects) {
    SCOPED_TRACE(member.yaml());
    TeamCluster cluster({GpuNode("a", 4)});
    cluster.apply(member.times(2));
    if (!api.empty()) {
      EXPECT_THAT(cluster.state("g-0"), HasSubstr("has no PodGroup"));
      cluster.apply({APodGroup(api, "minMember: 3")});
    }
    EXPECT_THAT(cluster.state("g-0"), HasSubstr("needs 3 pods"));
    cluster.apply(member.times(3));
    EXPECT_EQ(cluster.running("g"), 3);
  }
}

TEST(Gangs, NeedTheMinimumOfEachRole) {
  TeamCluster cluster({GpuNode("a", 2), APodGroup("scheduling.volcano.sh/v1beta1",
                                                  "minMember: 2, minTaskMember: {master: 1}")});
  cluster.apply(
      P("worker").note("scheduling.k8s.io/group-name: g, volcano.sh/task-spec: worker").times(3));
  EXPECT_THAT(cluster.state("worker-0"), HasSubstr("too few pods with the role \"master\""));
  cluster.apply(P("master").note("scheduling.k8s.io/group-name: g, volcano.sh/task-spec: master"));
  EXPECT_EQ(cluster.running("master"), 1);
  EXPECT_EQ(cluster.running("worker"), 1);
}

class GangsWithRoles : public testing::Test {
 protected:
  // Creates a master and two workers, of which the second is spare.
  void create_pods() {
    const std::string role = "scheduling.k8s.io/group-name: g, volcano.sh/task-spec: ";
    std::vector<std::string> pods = P("g").note(role + "worker").times(2);
    pods.push_back(P("g-master").note(role + "master").yaml());
    cluster_.apply(pods);
  }

  TeamCluster cluster_{{GpuNode("a", 3), APodGroup("scheduling.volcano.sh/v1beta1",
                                                   "minMember: 2, minTaskMember: {master: 1}")}};
};

TEST_F(GangsWithRoles, ASpareMemberIsRolledBackIfAllOtherBindsFail) {
  cluster_.refuse_binds_of({"g-master", "g-0"});
  create_pods();
  ASSERT_TRUE(cluster_.has_a_node("g-1"));
  cluster_.wait(130);
  EXPECT_THAT(cluster_.evicted(), ElementsAre("g-1"));
}

TEST_F(GangsWithRoles, ANewLeaderRollsBackASpareMemberThatRunsAlone) {
  cluster_.delay_binds_of({"g-master", "g-0"});
  create_pods();
  cluster_.apply(P("intruder").with("nodeName: a").times(2));
  cluster_.delay_binds_of({});
  cluster_.change_leader();
  cluster_.wait(31);
  EXPECT_THAT(cluster_.evicted(), ElementsAre("g-1"));
}

TEST_F(GangsWithRoles, ASpareWorkerStandsInForAWorker) {
  cluster_.refuse_binds_of({"g-0"});
  create_pods();
  cluster_.wait(300);
  EXPECT_EQ(cluster_.running("g"), 2);
  EXPECT_THAT(cluster_.evicted(), IsEmpty());
}

TEST_F(GangsWithRoles, ASpareWorkerDoesNotStandInForTheMaster) {
  cluster_.refuse_binds_of({"g-master"});
  create_pods();
  cluster_.wait(130);
  EXPECT_THAT(cluster_.evicted(), ElementsAre("g-0", "g-1"));
}

TEST(Gangs, AFaultyRuleIsNamedAndNeverIgnored) {
  TeamCluster cluster({GpuNode("a", 8), APodGroup("scheduling.volcano.sh/v1beta1",
                                                  "minMember: 1, networkTopology: {mode: firm}")});
  const std::vector<std::pair<PodYaml, std::string>> cases = {
      {P("a").gang("a", 0), "gang-size"},
      {P("b").note("kerf.dev/gang-size: 2"), "needs the label kerf.dev/gang"},
      {P("c").note("kerf.dev/gang: c"), "has to be a label"},
      {P("d").gang("d", 1).note("kerf.dev/gang-policy: all"), "not once-satisfied"},
      {P("e").gang("e", 1).note("kerf.dev/gang-timeout: 60"), "not a duration"},
      {P("f").gang("f", 1).note("kerf.dev/gang-group: '[1'"), "not a JSON list"},
      {P("g").note("scheduling.k8s.io/group-name: g"), "spec.networkTopology"}};
  for (const auto& [pod, words] : cases) {
    cluster.apply(pod);
    EXPECT_THAT(cluster.state(pod.name), HasSubstr(words));
  }
}

}  // namespace
}  // namespace kerf::test
