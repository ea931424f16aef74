#include <gmock/gmock.h>

#include "support/scheduler/manifest_cluster.h"

// These tests illustrate each constraint. tests/e2e/test_parity.py compares the rules with
// kube-scheduler's.
namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;

ManifestCluster TwoZones() {
  return ManifestCluster({ManifestCluster::NodeYaml("a", "zone: x, size: 1"),
                          ManifestCluster::NodeYaml("b", "zone: y, size: 2")});
}

std::string Rule(const std::string& kind, const std::string& app, const std::string& more = "") {
  return "affinity: {" + kind +
         ": {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, " +
         "labelSelector: {matchLabels: {app: " + app + "}}, " + more + "}]}}";
}

std::string Claiming(const std::string& claim) {
  return "volumes: [{persistentVolumeClaim: {claimName: " + claim + "}}]";
}

std::string ClaimYaml(const std::string& name, const std::string& more = "") {
  return "kind: PersistentVolumeClaim\nmetadata: {name: " + name +
         "}\nspec: {storageClassName: late, resources: {requests: {storage: 5Gi}}, " + more + "}";
}

TEST(NodeAffinity, ASelectorAndAnyOneTermMustHold) {
  ManifestCluster cluster = TwoZones();
  EXPECT_EQ(cluster.submit("p", "nodeSelector: {zone: y}"), "b:");
  EXPECT_THAT(cluster.submit("q", R"(nodeSelector: {zone: x}, affinity: {nodeAffinity: {
    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{},
      {matchExpressions: [{key: size, operator: Gt, values: [1]}]}]}}})"),
              EndsWith("Of 2 nodes: 2 outside its node selector or affinity."));
  EXPECT_THAT(cluster.apply(ManifestCluster::NodeYaml("a", "zone: x, size: 3")),
              ElementsAre("q a:"));
}

TEST(Nomination, TheNominatedNodeIsTriedFirst) {
  EXPECT_THAT(TwoZones().apply("{kind: Pod, metadata: {name: p}, status: {nominatedNodeName: b}}"),
              ElementsAre("p b:"));
}

TEST(CountedResources, AreSummedAndNamedWhenShort) {
  ManifestCluster cluster(
      {ManifestCluster::NodeYaml("a"), ManifestCluster::NodeYaml("b", "", "hugepages-2Mi: 6Mi")});
  EXPECT_EQ(cluster.submit("p", Limits("hugepages-2Mi: 4Mi")), "b:");
  EXPECT_THAT(cluster.submit("q", Limits("hugepages-2Mi: 4Mi")),
              EndsWith("2 short of hugepages-2Mi."));
  EXPECT_THAT(cluster.remove("p"), ElementsAre("q b:"));
}

TEST(HostPorts, ClashByNumberProtocolAndAddress) {
  ManifestCluster cluster({ManifestCluster::NodeYaml("a")});
  const auto port = [](const std::string& more) {
    return "containers: [{ports: [{hostPort: 80, " + more + "}]}]";
  };
  EXPECT_EQ(cluster.submit("p", port("hostIP: 10.0.0.1")), "a:");
  EXPECT_EQ(cluster.submit("q", port("hostIP: 10.0.0.2")), "a:");
  EXPECT_EQ(cluster.submit("r", port("protocol: UDP")), "a:");
  EXPECT_THAT(cluster.submit("s", port("")), EndsWith("1 with its host port in use."));
}

TEST(PodAffinity, APodFollowsItsPartnerAsSoonAsThatIsPlaced) {
  ManifestCluster cluster = TwoZones();
  EXPECT_THAT(cluster.submit("web", Rule("podAffinity", "db")),
              EndsWith("2 not matching its pod affinity."));
  EXPECT_THAT(
      cluster.apply(
          "{kind: Pod, metadata: {name: db, labels: {app: db}}, spec: {nodeSelector: {zone: y}}}"),
      ElementsAre("db b:", "web b:"));
}

TEST(PodAffinity, APlacedPodKeepsOthersAwayByTheirNamespacesLabels) {
  ManifestCluster cluster = TwoZones();
  cluster.apply("{kind: Namespace, metadata: {name: loud, labels: {noisy: yes}}}");
  cluster.submit("shy",
                 Rule("podAntiAffinity", "w", "namespaceSelector: {matchLabels: {noisy: yes}}"));
  EXPECT_EQ(cluster.submit("p", "", "labels: {app: w}"), "a:");
  EXPECT_THAT(cluster.submit("q", "nodeSelector: {zone: x}", "namespace: loud, labels: {app: w}"),
              EndsWith("1 ruled out by the anti-affinity of existing pods."));
  EXPECT_THAT(cluster.apply("{kind: Namespace, metadata: {name: loud}}"), ElementsAre("q a:"));
}

TEST(Volumes, AVolumeIsPromisedToOneClaimAndDecidesTheNode) {
  ManifestCluster cluster = TwoZones();
  EXPECT_EQ(cluster.submit("p", Claiming("one")),
            "waits: Its PersistentVolumeClaim \"default/one\" does not exist.");
  cluster.apply(
      "{kind: StorageClass, metadata: {name: late}, volumeBindingMode: WaitForFirstConsumer}");
  cluster.apply(R"({kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: late,
    capacity: {storage: 9Gi}, nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions:
      [{key: zone, operator: In, values: [y]}]}]}}}})");
  EXPECT_THAT(cluster.apply(ClaimYaml("two")), IsEmpty());
  EXPECT_THAT(cluster.apply(ClaimYaml("one")), ElementsAre("p b:"));
  EXPECT_TRUE(cluster.last_volumes() == (std::vector<VolumeChoice>{{"default/one", "disk"}}));
  EXPECT_THAT(cluster.submit("q", Claiming("two")),
              EndsWith("2 with no volume available for its claim."));
  EXPECT_THAT(cluster.remove("p"), ElementsAre("q b:"));
}

TEST(Volumes, PodsThatShareAClaimBeingProvisionedShareItsNode) {
  ManifestCluster cluster = TwoZones();
  cluster.apply(
      "{kind: StorageClass, metadata: {name: late}, provisioner: csi, volumeBindingMode: "
      "WaitForFirstConsumer}");
  cluster.apply(ClaimYaml("one"));
  EXPECT_EQ(cluster.submit("p", Claiming("one") + ", nodeSelector: {zone: y}"), "b:");
  EXPECT_EQ(cluster.submit("q", Claiming("one")), "b:");
}

}  // namespace
}  // namespace kerf::test
