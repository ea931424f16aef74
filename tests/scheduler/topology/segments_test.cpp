#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/random.h"
#include "k8s/dialects/gang_codec.h"
#include "support/scheduler/racks.h"
#include "support/scheduler/workload_yaml.h"

namespace kerf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

bool AreWhole(const std::string& racks, int segment_size) {
  const auto size = static_cast<std::size_t>(segment_size);
  for (std::size_t rank = 0; rank < racks.size(); ++rank) {
    if (racks[rank] == '.' || racks[rank] != racks[rank - (rank % size)]) return false;
  }
  return true;
}

TEST(Ranks, ConsecutiveOnesShareANode) {
  TeamCluster cluster({GpuNode("a", 4), GpuNode("b", 4), GpuNode("c", 4)}, {"random"});
  cluster.apply(Ranked(P("g"), 12));
  EXPECT_TRUE(AreWhole(RacksByRank(cluster, "g", 12), 4)) << RacksByRank(cluster, "g", 12);
}

TEST(Ranks, AReplacementGoesBesideItsNeighboursIfItsNodeHasGone) {
  TeamCluster cluster(RacksOf({3, 3, 1}));
  cluster.apply(P("other").with("nodeName: b2"));
  cluster.apply(Ranked(P("g"), 5));
  ASSERT_EQ(RacksByRank(cluster, "g", 5), "aaabb");
  cluster.end("other");
  cluster.tell(event::NodeRemoved{*cluster.nodes_of("g-3").begin()});
  cluster.fail("g-3");
  cluster.apply(P("again").gang("g", 5).label("kerf.dev/rank: '3'"));
  EXPECT_THAT(cluster.nodes_of("again"), ElementsAre("b2"));
}

TEST(Segments, StayInOneDomainInEveryDialect) {
  for (const std::string& rule : {
           InSegmentsOf(2, "rack"),
           std::string("kai.scheduler/segment-size: '2', "
                       "kai.scheduler/segment-topology-required-placement: rack"),
           std::string("kueue.x-k8s.io/podset-slice-size: '2', "
                       "kueue.x-k8s.io/podset-slice-required-topology: rack"),
           std::string("kueue.x-k8s.io/podset-slice-required-topology-constraints: "
                       R"('[{"topology": "rack", "size": 2}]')"),
           std::string("gang.scheduling.koordinator.sh/network-topology-spec: "
                       R"('{"gatherStrategy": [{"layer": "rack", "podCountMultiple": 2}]}')"),
       }) {
    SCOPED_TRACE(rule);
    TeamCluster cluster(RacksOf({3, 1, 2}, 1, "rack"));
    cluster.apply(P("other").with("nodeName: c0"));
    cluster.apply(Ranked(P("g").note(rule), 4));
    EXPECT_THAT(cluster.state("g-0"), HasSubstr("each segment of 2 pods within one \"rack\""));
    cluster.end("other");
    EXPECT_EQ(RacksByRank(cluster, "g", 4), "ccaa");
  }
}

TEST(Segments, NestInsideLargerOnes) {
  TeamCluster cluster(RacksOf({3, 2}, 3));
  cluster.apply(Ranked(P("g").note("kueue.x-k8s.io/podset-slice-required-topology-constraints: "
                                   R"('[{"topology": "kubernetes.io/hostname", "size": 2}, )"
                                   R"({"topology": "nvidia.com/gpu.clique", "size": 4}]')"),
                       8));
  EXPECT_EQ(RacksByRank(cluster, "g", 8), "aaaabbbb");
  for (int rank = 0; rank < 8; rank += 2) {
    EXPECT_EQ(cluster.nodes_of(fmt::format("g-{}", rank)),
              cluster.nodes_of(fmt::format("g-{}", rank + 1)));
  }
}

TEST(Segments, APreferredOneDoesNotKeepTheGangWaiting) {
  TeamCluster cluster(RacksOf({1, 2, 1}, 1, "rack"));
  cluster.apply(Ranked(P("g").note("kerf.dev/gang-segment-size: '2', "
                                   "kerf.dev/gang-segment-preferred-topology: rack"),
                       4));
  EXPECT_EQ(RacksByRank(cluster, "g", 4), "bbac");
}

TEST(Segments, AReplacementWaitsForItsOwnSegmentsDomain) {
  TeamCluster cluster(RacksOf({2, 2, 1}));
  const PodYaml member = P("g").note(InSegmentsOf(2));
  cluster.apply(Ranked(member, 4));
  ASSERT_EQ(RacksByRank(cluster, "g", 4), "aabb");
  cluster.tell(event::NodeRemoved{*cluster.nodes_of("g-2").begin()});
  cluster.fail("g-2");
  cluster.apply({Ranked(member, 4)[1]});
  EXPECT_EQ(RacksByRank(cluster, "g", 4), "aa.b");
  cluster.apply({GpuNode("b9", 1, "nvidia.com/gpu.clique: b")});
  EXPECT_EQ(RacksByRank(cluster, "g", 4), "aabb");
}

TEST(Segments, FaultyOnesGetAReasonAndHoldNobodyUp) {
  const std::vector<std::pair<std::string, std::string>> rules_and_reasons = {
      {InSegmentsOf(4),
       "Can never fit. The gang \"default/g\" needs 4 pods to start together, "
       "with each segment of 4 pods within one"},
      {InSegmentsOf(2, "rakc"), "no node has the label or level \"rakc\""},
      {"kerf.dev/gang-segment-size: '2'", "gang-segment-topology\"] is missing"},
      {InSegmentsOf(0), "gang-segment-size"},
      {InSegmentsOf(3) + ", kueue.x-k8s.io/podset-slice-size: '2', "
                         "kueue.x-k8s.io/podset-slice-required-topology: kubernetes.io/hostname",
       "overlaps another rule"}};
  for (const auto& [rule, reason] : rules_and_reasons) {
    TeamCluster cluster(RacksOf({3, 3}));
    cluster.apply(Ranked(P("g").note(rule), 4));
    EXPECT_THAT(cluster.state("g-0"), HasSubstr(reason));
    cluster.wait(600);
    cluster.apply(P("small").times(6));
    EXPECT_EQ(cluster.running("small"), 6);
  }
}

TEST(Segments, CountAPyTorchJobsMasterAsRankZero) {
  TeamCluster cluster(RacksOf({2, 2}));
  cluster.apply({AnOwner("kubeflow.org/v1", "PyTorchJob", "t",
                         fmt::format("pytorchReplicaSpecs: {{Master: {{template: {0}}}, "
                                     "Worker: {{replicas: 3, template: {0}}}}}",
                                     ATemplate(1)),
                         fmt::format("annotations: {{{}}}", InSegmentsOf(2)))});
  for (const int rank : {3, 1, 2, 0}) {
    cluster.apply(P(fmt::format("t-{}", rank))
                      .owned_by("PyTorchJob", "t", "kubeflow.org/v1")
                      .label(fmt::format("training.kubeflow.org/replica-type: {}, "
                                         "training.kubeflow.org/replica-index: '{}'",
                                         rank == 0 ? "master" : "worker", std::max(rank - 1, 0))));
  }
  EXPECT_EQ(RacksByRank(cluster, "t", 4), "aabb");
}

TEST(Segments, CountAJobSetsRanksAcrossItsJobs) {
  TeamCluster cluster(RacksOf({2, 2}));
  cluster.apply({AnOwner("jobset.x-k8s.io/v1alpha2", "JobSet", "s",
                         fmt::format("replicatedJobs: [{{name: w, replicas: 2, template: {{spec: "
                                     "{{parallelism: 2, completions: 2, template: {}}}}}}}]",
                                     ATemplate(1)),
                         fmt::format("annotations: {{{}}}", InSegmentsOf(2)))});
  for (const int rank : {0, 2, 1, 3}) {
    cluster.apply(P(fmt::format("s-{}", rank))
                      .owned_by("JobSet", "s", "jobset.x-k8s.io/v1alpha2")
                      .label(fmt::format("jobset.sigs.k8s.io/replicatedjob-name: w, "
                                         "jobset.sigs.k8s.io/job-index: '{}', "
                                         "batch.kubernetes.io/job-completion-index: '{}'",
                                         rank / 2, rank % 2)));
  }
  EXPECT_EQ(RacksByRank(cluster, "s", 4), "aabb");
}

TEST(Segments, AreKeptForWorkersThatDoNotExistYet) {
  TeamCluster cluster(RacksOf({2, 1, 2}, 1, "rack"));
  cluster.apply({ALeaderWorkerSet("s", 3, "LeaderReady")});
  const auto member = [](int index) {
    return OfGroup("s", 0, index)
        .owned_by("StatefulSet", "s", "apps/v1")
        .note(InSegmentsOf(2, "rack"));
  };
  cluster.apply(member(0));
  cluster.apply(P("other").times(2));
  EXPECT_THAT(cluster.nodes_of("other"), ElementsAre("b0"));
  for (const int index : {3, 1, 2}) cluster.apply(member(index));
  EXPECT_EQ(RacksByRank(cluster, "s-0", 4), "aacc");
}

TEST(Segments, OfTheLargestSizeAreFilledInTheOrderOfTheirDomains) {
  TeamCluster cluster(RacksOf({1, 1, 1, 1, 1, 1, 1, 2}));
  const auto member = [](const std::string& name) {
    return P(name).gang("g", 2).note(InSegmentsOf(static_cast<int>(kMaxGangSize)));
  };
  for (char rack = 'a'; rack <= 'h'; ++rack) {
    cluster.apply(member(fmt::format("on-{}", rack)).with(fmt::format("nodeName: {}0", rack)));
  }
  cluster.apply({GpuNode("a1", 1, "nvidia.com/gpu.clique: a")});
  cluster.apply(member("last"));
  EXPECT_THAT(cluster.nodes_of("last"), ElementsAre("a1"));
}

TEST(Subgroups, OfALeaderWorkerSetEachTakeADomainOfTheirOwn) {
  TeamCluster cluster(RacksOf({3, 1, 2}, 1, "rack"));
  cluster.apply(
      {AnOwner("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "s",
               "leaderWorkerTemplate: {size: 4, subGroupPolicy: {subGroupSize: 2}, "
               "workerTemplate: " +
                   ATemplate(1) + "}",
               "annotations: {leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology: rack}")});
  cluster.apply(P("other").with("nodeName: c0"));
  for (int index = 0; index < 4; ++index) {
    // This is what the set's webhook adds to each pod.
    const std::string term = fmt::format(
        "{{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: rack, labelSelector: "
        "{{matchExpressions: [{{key: key, operator: Exists}}, {{key: key, operator: OP, values: "
        "[k{}]}}]}}}}]}}",
        index / 2);
    cluster.apply(
        OfGroup("s", 0, index)
            .label(fmt::format("leaderworkerset.sigs.k8s.io/subgroup-index: '{0}', key: k{0}",
                               index / 2))
            .with(fmt::format("affinity: {{podAffinity: {}, podAntiAffinity: {}}}",
                              absl::StrReplaceAll(term, {{"OP", "In"}}),
                              absl::StrReplaceAll(term, {{"OP", "NotIn"}}))));
  }
  EXPECT_EQ(cluster.running("s-0"), 0);
  cluster.end("other");
  EXPECT_THAT(RacksByRank(cluster, "s-0", 4), testing::AnyOf("aacc", "ccaa"));
}

TEST(Subgroups, OfAPodGangKeepSeveralPodGroupsInOneDomain) {
  TeamCluster cluster(RacksOf({2, 2}, 1, "rack"));
  cluster.apply({AnOwner(
      "scheduler.grove.io/v1alpha1", "PodGang", "g",
      "podgroups: [{name: lead, minReplicas: 1}, {name: work, minReplicas: 2}, "
      "{name: router, minReplicas: 1}], topologyConstraintGroupConfigs: [{name: decode, "
      "podGroupNames: [lead, work], topologyConstraint: {packConstraint: {required: rack}}}]")});
  const auto of_clique = [](const std::string& clique) {
    return P("g-" + clique).label("grove.io/podgang: g, grove.io/podclique: " + clique);
  };
  cluster.apply(of_clique("work").times(2));
  cluster.apply(of_clique("router"));
  EXPECT_THAT(cluster.state("g-router"), HasSubstr("not ready"));
  cluster.apply(of_clique("lead"));
  EXPECT_THAT(cluster.state("g-lead"), HasSubstr(R"("group decode" within one "rack")"));
  cluster.apply({GpuNode("b2", 1, "rack: b")});
  EXPECT_THAT(cluster.nodes_of("g-lead"), ElementsAre(testing::StartsWith("b")));
  EXPECT_THAT(cluster.nodes_of("g-work"),
              ElementsAre(testing::StartsWith("b"), testing::StartsWith("b")));
}

TEST(Segments, WithoutRanksALaterMemberFillsTheOneThatIsShort) {
  TeamCluster cluster(RacksOf({2, 1, 1}));
  const auto member = [](const std::string& name) {
    return P(name).gang("g", 4).note(InSegmentsOf(2));
  };
  for (const std::string node : {"a0", "a1", "b0"}) {
    cluster.apply(member("on-" + node).with("nodeName: " + node));
  }
  cluster.apply(member("last"));
  EXPECT_FALSE(cluster.has_a_node("last"));
  cluster.apply({GpuNode("b9", 1, "nvidia.com/gpu.clique: b")});
  EXPECT_THAT(cluster.nodes_of("last"), ElementsAre("b9"));
}

TEST(Segments, OneThatHasAPlacedMemberKeepsItsRoom) {
  TeamCluster cluster(RacksOf({19, 18, 18, 18}));
  const PodYaml member = P("g").note(InSegmentsOf(18));
  std::vector<std::string> members = Ranked(member, 72);
  members.pop_back();
  cluster.apply({Ranked(PodYaml(member).with("nodeName: a0"), 72).back()});
  cluster.apply(members);
  EXPECT_EQ(cluster.running("g"), 72);
}

TEST(Subgroups, EachKeepsToADomainOfItsOwn) {
  for (const auto& [version, spec] :
       {std::pair("scheduling.run.ai/v2alpha2",
                  "subGroups: [{name: p0, minMember: 2, topologyConstraint: "
                  "{requiredTopologyLevel: 'tier 1'}}, {name: p1, minMember: 3, "
                  "topologyConstraint: {requiredTopologyLevel: 'tier 1'}}]"),
        {"scheduling.volcano.sh/v1beta1",
         "subGroupPolicy: [{name: p, subGroupSize: 2, minSubGroups: 2, matchLabelKeys: "
         "[kai.scheduler/subgroup-name], networkTopology: {highestTierAllowed: 1}}]"}}) {
    SCOPED_TRACE(version);
    TeamCluster cluster(RacksOf({1, 2, 3}, 1, "rack"));
    for (const char* rack : {"a", "b", "c"}) {
      cluster.apply({AnOwner("topology.volcano.sh/v1alpha1", "HyperNode", rack,
                             fmt::format("tier: 1, members: [{{type: Node, selector: {{regexMatch: "
                                         "{{pattern: '^{}'}}}}}}]",
                                         rack))});
    }
    cluster.apply({AnOwner(version, "PodGroup", "g", fmt::format("minMember: 5, {}", spec))});
    for (int i = 0; i < 5; ++i) {
      cluster.apply(P(fmt::format("g-{}", i))
                        .note("pod-group-name: g")
                        .label(fmt::format("kai.scheduler/subgroup-name: p{}", i < 2 ? 0 : 1)));
    }
    EXPECT_EQ(RacksByRank(cluster, "g", 5), "bbccc");
  }
}

TEST(Segments, PreemptionClearsTheCheapestDomains) {
  TeamCluster cluster(RacksOf({3, 3, 3}));
  for (const std::string node : {"a0", "a1", "a2", "b0", "c0", "c1"}) {
    cluster.apply(P("on-" + node).with("nodeName: " + node));
  }
  cluster.apply(Ranked(P("g").priority(1).note(InSegmentsOf(3)), 6));
  EXPECT_THAT(cluster.evicted(), ElementsAre("on-b0", "on-c0", "on-c1"));
  cluster.end_the_evicted();
  EXPECT_TRUE(AreWhole(RacksByRank(cluster, "g", 6), 3));
}

TEST(Segments, BackfillDrainsWholeDomains) {
  TeamCluster cluster(RacksOf({2, 2, 2}));
  cluster.apply(P("short").with("nodeName: a0").lasting("1h"));
  cluster.apply(P("long").with("nodeName: b0").lasting("9h"));
  cluster.apply(Ranked(P("g").note(InSegmentsOf(2)), 4));
  cluster.wait(60);
  cluster.apply(P("later").lasting("5h").times(2));
  EXPECT_THAT(cluster.nodes_of("later"), ElementsAre("b1"));
  cluster.end("short");
  EXPECT_EQ(RacksByRank(cluster, "g", 4), "aacc");
}

// Some nodes hold a pod that the gang may preempt, and some hold one that it may not.
TEST(Segments, StartExactlyIfTheRacksCouldHoldThem) {
  int started = 0;
  int preempted = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed, Random::Stream::kPodTypes);
    const auto between = [&random](int least, int most) {
      return least + static_cast<int>(random.below(static_cast<std::size_t>(most - least) + 1));
    };
    const int size = between(2, 4);
    const int segments = between(2, 3);
    const std::vector<int> racks = {between(1, 8), between(1, 8), between(1, 8), between(1, 8)};
    TeamCluster cluster(RacksOf(racks, 1, seed % 2 == 0 ? "rack" : "ib/torset"));
    int room = 0;
    for (std::size_t rack = 0; rack < racks.size(); ++rack) {
      int usable = 0;
      for (int i = 0; i < racks[rack]; ++i) {
        const std::string node = fmt::format("{}{}", "abcd"[rack], i);
        const int kind = between(0, 3);
        usable += kind < 3 ? 1 : 0;
        if (kind >= 2) cluster.apply(P("on-" + node).priority(kind - 2).with("nodeName: " + node));
      }
      room += usable / size;
    }
    const std::string rule = InSegmentsOf(size, seed % 2 == 0 ? "rack" : "ib/torset");
    cluster.apply(Ranked(P("g").priority(1).note(rule), size * segments));
    cluster.end_the_evicted();
    if (room >= segments) {
      EXPECT_TRUE(AreWhole(RacksByRank(cluster, "g", size * segments), size));
      ++(cluster.evicted().empty() ? started : preempted);
    } else {
      EXPECT_EQ(cluster.running("g"), 0);
      EXPECT_THAT(cluster.evicted(), IsEmpty());
    }
  }
  EXPECT_THAT((std::vector{started, preempted}),
              testing::Each(AllOf(testing::Gt(20), testing::Lt(100))));
}

}  // namespace
}  // namespace kerf::test
