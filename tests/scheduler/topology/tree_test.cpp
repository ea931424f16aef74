#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "scheduler/planning_context.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/racks.h"

namespace kerf::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// Two blocks. Each has a rack called r1 and one called r2: a and b in the first, c and d in the
// second. Only d has three nodes.
std::vector<std::string> TwoBlocks(const std::string& block = "block",
                                   const std::string& rack = "rack") {
  std::vector<std::string> nodes;
  for (const std::string name : {"a0", "a1", "b0", "b1", "c0", "c1", "d0", "d1", "d2"}) {
    const int position = name.front() - 'a';
    nodes.push_back(GpuNode(
        name, 1, fmt::format("{}: x{}, {}: r{}", block, position / 2, rack, 1 + (position % 2))));
  }
  return nodes;
}

std::string AnObject(const std::string& version, const std::string& kind, const std::string& name,
                     const std::string& spec) {
  return fmt::format("apiVersion: {}\nkind: {}\nmetadata: {{name: {}}}\nspec: {{{}}}", version,
                     kind, name, spec);
}

std::string ATopology(const std::string& version = "kerf.dev/v1alpha1") {
  return AnObject(version, "Topology", "tree",
                  "levels: [{nodeLabel: block}, {nodeLabel: rack, alias: narrow}]");
}

std::string AHyperNode(const std::string& name, int tier, const std::string& members) {
  return AnObject("topology.volcano.sh/v1alpha1", "HyperNode", name,
                  fmt::format("tier: {0}, tierName: t{0}, members: [{1}]", tier, members));
}

std::string Child(const std::string& name) {
  return fmt::format("{{type: HyperNode, selector: {{exactMatch: {{name: {}}}}}}}, ", name);
}

std::vector<std::string> HyperNodesOfTwoBlocks() {
  return {AHyperNode("ra", 1,
                     "{type: Node, selector: {exactMatch: {name: a0}}}, "
                     "{type: Node, selector: {exactMatch: {name: a1}}}"),
          AHyperNode("rb", 1, "{type: Node, selector: {regexMatch: {pattern: '^b'}}}"),
          AHyperNode("rc", 1, "{type: Node, selector: {regexMatch: {pattern: 'c[01]'}}}"),
          AHyperNode("rd", 1,
                     "{type: Node, selector: {labelMatch: {matchLabels: {block: x1, rack: r2}}}}"),
          AHyperNode("x0", 2, Child("ra") + Child("rb")),
          AHyperNode("x1", 2, Child("rc") + Child("rd"))};
}

std::string AKoordinatorTree(const std::string& parent_of_blocks = "") {
  return AnObject(
      "scheduling.koordinator.sh/v1alpha1", "ClusterNetworkTopology", "default",
      fmt::format("networkTopologySpec: ["
                  "{{topologyLayer: NodeTopologyLayer, parentTopologyLayer: Rack}}, "
                  "{{topologyLayer: Rack, parentTopologyLayer: Block, labelKey: [other, rack]}}, "
                  "{{topologyLayer: Block, parentTopologyLayer: '{}', labelKey: [block]}}]",
                  parent_of_blocks));
}

std::vector<std::string> LevelsOf(TeamCluster& cluster) {
  std::vector<std::string> names;
  for (const Topology::Level& level : cluster.engine().planning().topology().levels()) {
    names.push_back(level.names.front());
  }
  return names;
}

TEST(Tree, AGangWithNoRuleTakesTheNarrowestDomainWhateverDescribesTheTree) {
  const std::vector<std::vector<std::string>> descriptions = {{ATopology()},
                                                              {ATopology("kueue.x-k8s.io/v1beta2")},
                                                              {ATopology("kai.scheduler/v1alpha1")},
                                                              {AKoordinatorTree()},
                                                              HyperNodesOfTwoBlocks()};
  for (const std::vector<std::string>& objects : descriptions) {
    SCOPED_TRACE(objects.front());
    TeamCluster cluster(TwoBlocks());
    cluster.apply(objects);
    for (const std::string expected : {"aa", "ddd", "aabb", "dddcc", "dddccaa", "dddccaabb"}) {
      const auto size = static_cast<int>(expected.size());
      cluster.apply(Ranked(P("g"), size));
      EXPECT_EQ(RacksByRank(cluster, "g", size), expected);
      cluster.end("g");
    }
    EXPECT_THAT(cluster.engine().report().topology_problems, IsEmpty());
  }
}

TEST(Tree, FollowsFromEachCloudsLabels) {
  for (const auto& [block, rack] :
       {std::pair("cloud.google.com/gce-topology-block", "cloud.google.com/gce-topology-subblock"),
        {"topology.k8s.aws/network-node-layer-2", "topology.k8s.aws/network-node-layer-3"},
        {"oci.oraclecloud.com/rdma.network_block_id", "oci.oraclecloud.com/rdma.local_block_id"},
        {"fabric.topograph.run/tier-1", "fabric.topograph.run/tier-0"},
        {"topology.kubernetes.io/zone", "ib/torset"}}) {
    TeamCluster cluster(TwoBlocks(block, rack));
    EXPECT_THAT(LevelsOf(cluster), ElementsAre(block, rack));
    cluster.apply(Ranked(P("g"), 4));
    EXPECT_EQ(RacksByRank(cluster, "g", 4), "aabb");
  }
}

TEST(Tree, PutsCliquesAboveOrBelowTheSwitchesAsTheLabelsNest) {
  const std::string leaf = "network.topology.nvidia.com/leaf";
  const std::string clique = "nvidia.com/gpu.clique";
  const auto nodes = [](const std::string& wide, const std::string& narrow) {
    return std::vector{GpuNode("a", 1, fmt::format("{}: w, {}: n1", wide, narrow)),
                       GpuNode("b", 1, fmt::format("{}: w, {}: n2", wide, narrow))};
  };
  TeamCluster under_one_switch(nodes(leaf, clique));
  EXPECT_THAT(LevelsOf(under_one_switch), ElementsAre(leaf, clique));
  TeamCluster across_switches(nodes(clique, leaf));
  EXPECT_THAT(LevelsOf(across_switches), ElementsAre(clique, leaf));
}

TEST(Tree, KnowsADomainByItsWholePath) {
  TeamCluster cluster(TwoBlocks());
  cluster.apply({ATopology()});
  cluster.apply(Ranked(P("g").note("kerf.dev/gang-topology: narrow"), 4));
  EXPECT_EQ(cluster.reason("g-0"), Reason::kGangTooLarge);
  // Without the block, the two racks called r1 are one domain.
  cluster.apply({AnObject("kerf.dev/v1alpha1", "Topology", "tree",
                          "levels: [{nodeLabel: rack, alias: narrow}]")});
  EXPECT_EQ(RacksByRank(cluster, "g", 4), "aacc");
}

TEST(Tree, LevelsCombineInEveryDialect) {
  const auto a_group = [](const std::string& version, const std::string& spec) {
    return AnObject(version, "PodGroup", "g", "minMember: 5, " + spec);
  };
  const std::string volcano = "scheduling.volcano.sh/v1beta1";
  const std::vector<std::pair<std::string, std::string>> annotations_and_groups = {
      {"kerf.dev/gang-topology: block, kerf.dev/gang-preferred-topology: rack", ""},
      {"kai.scheduler/topology-required-placement: block", ""},
      {"kueue.x-k8s.io/podset-required-topology: block", ""},
      {R"(gang.scheduling.koordinator.sh/network-topology-spec: '{"gatherStrategy": [
          {"layer": "Rack", "strategy": "PreferGather"},
          {"layer": "Block", "strategy": "MustGather"}]}')",
       ""},
      {"a: b", a_group(volcano, "networkTopology: {highestTierAllowed: 2}")},
      {"a: b", a_group(volcano, "networkTopology: {mode: hard, highestTierName: t2}")},
      {"a: b", a_group("scheduling.run.ai/v2alpha2",
                       "topologyConstraint: {requiredTopologyLevel: block, "
                       "preferredTopologyLevel: narrow}")}};
  for (const auto& [annotation, group] : annotations_and_groups) {
    SCOPED_TRACE(annotation + group);
    TeamCluster cluster(TwoBlocks());
    cluster.apply({ATopology(), AKoordinatorTree()});
    cluster.apply(HyperNodesOfTwoBlocks());
    if (!group.empty()) cluster.apply({group});
    cluster.apply(P("other").with("nodeName: d2"));
    cluster.apply(Ranked(P("g").note(annotation), 5));
    EXPECT_EQ(cluster.reason("g-0"), Reason::kGangLacksRoom);
    cluster.end("other");
    EXPECT_EQ(RacksByRank(cluster, "g", 5), "dddcc");
  }
}

TEST(Tree, APodThatKueueHasPlacedKeepsToKueuesChoice) {
  TeamCluster cluster(RacksOf({1, 1}, 1, "rack"));
  cluster.apply(Ranked(
      P("g").note("kueue.x-k8s.io/podset-required-topology: rack, kueue.x-k8s.io/workload: w"), 2));
  EXPECT_EQ(cluster.running("g"), 2);
}

TEST(Tree, DoesNotOverrideAWishToBeSpread) {
  TeamCluster cluster(RacksOf({2, 2}, 1, "topology.kubernetes.io/zone"));
  cluster.apply(
      Ranked(P("g").with("topologySpreadConstraints: [{maxSkew: 1, topologyKey: "
                         "topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway, "
                         "labelSelector: {matchLabels: {kerf.dev/gang: g}}}]"),
             2));
  EXPECT_EQ(RacksByRank(cluster, "g", 2), "ab");
}

TEST(Tree, DoesNotGatherAGangOntoNodesWithASoftTaint) {
  std::vector<std::string> nodes = RacksOf({0, 1, 1});
  for (const std::string name : {"a0", "a1"}) {
    nodes.push_back(fmt::format(
        "{{kind: Node, metadata: {{name: {}, labels: {{nvidia.com/gpu.clique: a}}}}, "
        "spec: {{taints: [{{key: k, effect: PreferNoSchedule}}]}}, "
        "status: {{allocatable: {{cpu: 64, memory: 64Gi, pods: 9, nvidia.com/gpu: 1}}}}}}",
        name));
  }
  TeamCluster cluster(nodes);
  cluster.apply(Ranked(P("g"), 2));
  EXPECT_EQ(RacksByRank(cluster, "g", 2), "bc");
}

TEST(Tree, OneThatGroupsNoNodeDoesNotHideTheOthers) {
  TeamCluster cluster(RacksOf({1, 2}));
  cluster.apply(
      {"{apiVersion: topology.volcano.sh/v1alpha1, kind: HyperNode, metadata: {name: old}, "
       "spec: {tier: 1, members: [{type: Node, selector: {exactMatch: {name: gone}}}]}}"});
  cluster.apply(Ranked(P("g"), 2));
  EXPECT_EQ(RacksByRank(cluster, "g", 2), "bb");
}

TEST(Tree, AMemberWithoutGpusMayStayOutsideIt) {
  for (const std::string rule : {kInOneRack, "a: b"}) {
    TeamCluster cluster(RacksOf({1, 2}));
    cluster.apply({GpuNode("cpus", 0)});
    cluster.apply(P("launcher").asking("cpu: 1").gang("g", 3).note(rule));
    cluster.apply(P("g").gang("g", 3).note(rule).times(2));
    EXPECT_EQ(RacksByRank(cluster, "g", 2), "bb");
    EXPECT_THAT(cluster.nodes_of("launcher"), ElementsAre("cpus"));
  }
}

TEST(Tree, ACycleIsReportedAndHarmsNoOtherDomain) {
  TeamCluster cluster(TwoBlocks());
  cluster.apply(HyperNodesOfTwoBlocks());
  cluster.apply({AHyperNode("loop1", 2, Child("loop2")), AHyperNode("loop2", 1, Child("loop1")),
                 AKoordinatorTree("NodeTopologyLayer")});
  EXPECT_THAT(
      cluster.engine().report().topology_problems,
      ElementsAre(AllOf(HasSubstr("\"loop2\" has the member \"loop1\""), HasSubstr("cycle")),
                  AllOf(HasSubstr("\"default\" is ignored"), HasSubstr("cycle"))));
  cluster.apply(Ranked(P("g"), 3));
  EXPECT_EQ(RacksByRank(cluster, "g", 3), "ddd");
}

TEST(Tree, AMisspeltOneIsReportedAlthoughEveryNodeHasItsHostLevel) {
  TeamCluster cluster(TwoBlocks());
  cluster.apply({AnObject("kerf.dev/v1alpha1", "Topology", "tree",
                          "levels: [{nodeLabel: rakc}, {nodeLabel: kubernetes.io/hostname}]")});
  EXPECT_THAT(cluster.engine().report().topology_problems, ElementsAre(HasSubstr("misspelt")));
}

TEST(Tree, ANodeWithHalfItsLabelsIsReportedAndStillUsed) {
  TeamCluster cluster(TwoBlocks());
  cluster.apply({ATopology(), GpuNode("half", 1, "rack: r2"), GpuNode("outside", 1)});
  const std::vector<NodeProblem> problems = cluster.engine().report().node_problems;
  ASSERT_THAT(problems, SizeIs(1));
  EXPECT_EQ(problems.front().node, "half");
  EXPECT_THAT(problems.front().message, HasSubstr("has the label \"rack\" but lacks \"block\""));
  cluster.apply(Ranked(P("g").note("kerf.dev/gang-topology: rack"), 3));
  EXPECT_EQ(RacksByRank(cluster, "g", 3), "ddd");
  cluster.apply(Ranked(P("rest"), 8));
  EXPECT_EQ(cluster.running("rest"), 8);
}

class ComputeDomains : public testing::Test {
 protected:
  static std::vector<std::string> with_channels(std::vector<std::string> objects,
                                                const std::vector<std::string>& nodes) {
    const std::string driver = "compute-domain.nvidia.com";
    objects.push_back(AClass(std::string(kComputeDomainClass), driver));
    for (const std::string& node : nodes) {
      objects.push_back(ASlice(node, driver, "nodeName: " + node, "{name: channel-0}"));
    }
    return objects;
  }

  // The pod, and the claim that Kubernetes would make for it from the ComputeDomain's template.
  static std::vector<std::string> member(PodYaml pod) {
    pod.with("resourceClaims: [{name: c, resourceClaimTemplateName: channel}]");
    return {
        fmt::format("apiVersion: resource.k8s.io/v1\nkind: ResourceClaim\nmetadata: {{name: {0}, "
                    "ownerReferences: [{{uid: {0}, controller: true}}]}}\n"
                    "spec: {{devices: {{requests: [{1}]}}}}",
                    pod.name, Exactly(std::string(kComputeDomainClass))),
        fmt::format("{}\nstatus: {{resourceClaimStatuses: [{{name: c, resourceClaimName: {}}}]}}",
                    pod.yaml(), pod.name)};
  }
};

TEST_F(ComputeDomains, KeepPodsThatAreNoGangInOneClique) {
  TeamCluster cluster(with_channels(RacksOf({2, 2}), {"a0", "a1", "b0", "b1"}));
  cluster.apply(member(P("p-0").with("nodeSelector: {kubernetes.io/hostname: b1}")));
  cluster.apply(member(P("p-1")));
  cluster.apply(member(P("p-2")));
  EXPECT_EQ(RacksByRank(cluster, "p", 3), "bb.");
  EXPECT_THAT(cluster.state("p-2"), HasSubstr("the other pods of its ComputeDomain"));
}

TEST_F(ComputeDomains, AWaitingPodMovesOnWhenTheOthersNoLongerTieItToAClique) {
  for (const std::string change : {"end", "delete", "relabel"}) {
    TeamCluster cluster(with_channels(RacksOf({1, 1}), {"a0", "b0"}));
    cluster.apply(member(P("p-0").with("nodeSelector: {kubernetes.io/hostname: a0}")));
    cluster.apply(member(P("p-1").with("nodeSelector: {kubernetes.io/hostname: b0}")));
    ASSERT_FALSE(cluster.has_a_node("p-1"));
    if (change == "end") cluster.end("p-0");
    if (change == "delete") cluster.tell(event::NodeRemoved{"a0"});
    if (change == "relabel") cluster.apply({GpuNode("a0", 1, "nvidia.com/gpu.clique: b")});
    EXPECT_TRUE(cluster.has_a_node("p-1")) << change;
  }
}

TEST_F(ComputeDomains, KeepAGangInOneCliqueUnlessItHasARuleOfItsOwn) {
  for (const auto& [rule, running] :
       {std::pair<std::string, int>("a: b", 0), {InSegmentsOf(2), 4}}) {
    TeamCluster cluster(with_channels(RacksOf({2, 2}), {"a0", "a1", "b0", "b1"}));
    for (int i = 0; i < 4; ++i) {
      cluster.apply(member(P(fmt::format("g-{}", i)).gang("g", 4).note(rule)));
    }
    EXPECT_EQ(cluster.running("g"), running);
  }
}

TEST_F(ComputeDomains, ChangeNothingWhereNoNodeHasAClique) {
  TeamCluster cluster(with_channels(RacksOf({1, 1}, 1, "rack"), {"a0", "b0"}));
  for (const char* name : {"p-0", "p-1"}) cluster.apply(member(P(name)));
  EXPECT_EQ(cluster.running("p"), 2);
}

}  // namespace
}  // namespace kerf::test
