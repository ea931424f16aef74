#include "scheduler/scoring/preferences.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

// Four nodes with two GPUs each. The nodes a and b are in the zone x, and c and d in y.
TeamCluster FourNodes(const std::string& policy = "kerf") {
  return TeamCluster({GpuNode("a", 2, "host: a, zone: x"), GpuNode("b", 2, "host: b, zone: x"),
                      GpuNode("c", 2, "host: c, zone: y"), GpuNode("d", 2, "host: d, zone: y")},
                     {policy});
}

std::string PodWish(const std::string& kind, const std::string& app) {
  return kind +
         ": {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, podAffinityTerm: " +
         "{topologyKey: host, labelSelector: {matchLabels: {app: " + app + "}}}}]}";
}

std::string NodeWish(const std::string& key, const std::string& value, int weight) {
  return fmt::format(
      "{{weight: {}, preference: {{matchExpressions: [{{key: {}, operator: In, values: [{}]}}]}}}}",
      weight, key, value);
}

std::string NodeWishes(const std::string& wishes) {
  return "nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [" + wishes + "]}";
}

std::string SoftSpread(const std::string& key, int max_skew) {
  return fmt::format(
      "topologySpreadConstraints: [{{topologyKey: {}, maxSkew: {}, whenUnsatisfiable: "
      "ScheduleAnyway, "
      "labelSelector: {{matchLabels: {{app: web}}}}}}]",
      key, max_skew);
}

PodYaml Replica() { return P("web").share(250).label("app: web"); }

TEST(Preferences, ReplicasThatAskToBeApartGetANodeEachUnderEveryPolicy) {
  for (const std::string& policy : live_policy_names()) {
    for (const std::string& wish :
         {"affinity: {" + PodWish("podAntiAffinity", "web") + "}", SoftSpread("host", 1)}) {
      TeamCluster cluster = FourNodes(policy);
      cluster.apply(Replica().with(wish).times(4));
      EXPECT_THAT(cluster.nodes_of("web"), SizeIs(4)) << policy << ", " << wish;
    }
  }
}

TEST(Preferences, ReplicasWithoutAWishShareOneGpu) {
  TeamCluster cluster = FourNodes();
  cluster.apply(Replica().times(4));
  for (const char* name : {"web-0", "web-1", "web-2", "web-3"}) {
    EXPECT_EQ(cluster.state(name), "a:0");
  }
}

TEST(Preferences, AWishThatCannotBeMetKeepsNoPodWaiting) {
  TeamCluster cluster = FourNodes();
  cluster.apply(Replica().with("affinity: {" + PodWish("podAntiAffinity", "web") + "}").times(32));
  EXPECT_EQ(cluster.running("web"), 32);
}

TEST(Preferences, PackingChoosesAmongTheNodesThatMeetTheWish) {
  TeamCluster cluster = FourNodes("best-fit");
  cluster.apply(P("tightest").share(750).with("nodeSelector: {host: a}"));
  cluster.apply(P("tight").share(500).with("nodeSelector: {host: d}"));
  cluster.apply(Replica().with("affinity: {" + NodeWishes(NodeWish("zone", "y", 1)) + "}"));
  EXPECT_EQ(cluster.state("web"), "d:0");
}

TEST(Preferences, AFullNodeGivesWayToTheNextBest) {
  TeamCluster cluster = FourNodes();
  const std::string wishes =
      NodeWishes(NodeWish("host", "d", 50) + ", " + NodeWish("host", "b", 20));
  cluster.apply(P("job").gpus(2).with("affinity: {" + wishes + "}").times(3));
  EXPECT_EQ(cluster.state("job-0"), "d:0,1");
  EXPECT_EQ(cluster.state("job-1"), "b:0,1");
  EXPECT_EQ(cluster.state("job-2"), "a:0,1");
}

TEST(Preferences, PodAffinityDrawsAPodFromATighterNode) {
  TeamCluster cluster = FourNodes("best-fit");
  cluster.apply(P("tightest").share(750).with("nodeSelector: {host: a}"));
  cluster.apply(P("cache").asking("cpu: 1").label("app: cache").with("nodeSelector: {host: c}"));
  cluster.apply(Replica().with("affinity: {" + PodWish("podAffinity", "cache") + "}"));
  EXPECT_EQ(cluster.state("web"), "c:0");
}

TEST(Preferences, ASpreadWithinItsMaxSkewIsMet) {
  TeamCluster cluster = FourNodes("best-fit");
  cluster.apply(Replica().with(SoftSpread("zone", 2)).times(3));
  EXPECT_EQ(cluster.state("web-1"), "a:0");
  EXPECT_EQ(cluster.state("web-2"), "c:0");
}

TEST(Preferences, ASoftTaintOutweighsNodeAffinityUnlessItIsTolerated) {
  ManifestCluster cluster({ManifestCluster::NodeYaml(
                               "a", "zone: x", "", "taints: [{key: k, effect: PreferNoSchedule}]"),
                           ManifestCluster::NodeYaml("b", "zone: y")});
  const std::string wish = "affinity: {" + NodeWishes(NodeWish("zone", "x", 100)) + "}";
  EXPECT_EQ(cluster.submit("p", wish), "b:");
  EXPECT_EQ(cluster.submit("q", wish + ", tolerations: [{key: k, operator: Exists}]"), "a:");
  EXPECT_EQ(cluster.submit("r", "nodeSelector: {zone: x}"), "a:");
}

TEST(Preferences, TheMembersOfAGangSpreadWithinTheirDomain) {
  TeamCluster cluster = FourNodes();
  cluster.apply(Replica()
                    .gang("web", 2)
                    .note("kerf.dev/gang-topology: zone")
                    .with(SoftSpread("host", 1))
                    .times(2));
  EXPECT_THAT(cluster.nodes_of("web"), ElementsAre("a", "b"));
}

TEST(Preferences, AGangThatFitsOnlyWithoutItsWishStartsAndEvictsNobody) {
  TeamCluster cluster({GpuNode("x", 4, "host: x"), GpuNode("y", 3, "host: y"),
                       GpuNode("z", 2, "host: z"),
                       P("batch").gpus(2).with("nodeSelector: {host: z}").yaml()});
  const auto member = [](const std::string& name, int gpus) {
    return P(name)
        .gpus(gpus)
        .priority(9)
        .gang("g", 3)
        .with("affinity: {" + NodeWishes(NodeWish("host", "x", 1)) + "}")
        .yaml();
  };
  cluster.apply({member("job-0", 3), member("job-1", 2), member("job-2", 2)});
  EXPECT_EQ(cluster.running("job"), 3);
  EXPECT_TRUE(cluster.evicted().empty());
}

RC_GTEST_PROP(Preferences, TiersListEachNodeOnceInTheOrderOfItsMissedWeights, ()) {
  const auto any_value = [] { return AnyOf<std::string>({"x", "y", "z"}); };
  Ledger ledger(NodeOrder::kAsAdded);
  for (int left = Between(1, 8); left > 0; --left) {
    ANode node("node-" + std::to_string(left));
    node.labels = Labels({{"rack", any_value()}, {"zone", any_value()}});
    ledger.put_node(node);
  }
  Affinity affinity;
  for (int left = Between(1, 4); left > 0; --left) {
    const Requirement wish{
        AnyOf<std::string>({"rack", "zone"}), Requirement::Operator::kIn, {any_value()}};
    affinity.preferred_nodes.push_back({{.labels = {{wish}}}, Between(1, 3)});
  }
  std::map<std::int64_t, std::vector<Rank>> by_missed_weight;
  for (const NodeId id : ledger.nodes().in_order()) {
    std::int64_t missed = 0;
    for (const auto& [term, weight] : affinity.preferred_nodes) {
      missed += term.matches("", ledger.node(id).labels) ? 0 : weight;
    }
    by_missed_weight[missed].push_back(ledger.nodes().rank_of(id));
  }

  const ObjectStore store;
  ClusterIndex index(ledger, store);
  const Pod pod{.constraints = Shared(PodConstraints{.affinity = Shared(affinity)})};
  Preferences(index, pod).for_each_tier(ledger.nodes().all(), [&](const NodeSet& tier) {
    RC_ASSERT(!by_missed_weight.empty());
    RC_ASSERT(tier.ranks() == by_missed_weight.extract(by_missed_weight.begin()).mapped());
    return false;
  });
  RC_ASSERT(by_missed_weight.empty());
}

}  // namespace
}  // namespace kerf::test
