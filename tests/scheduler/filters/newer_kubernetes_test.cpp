// Fields of Kubernetes 1.35 and 1.36, for which there is no server to test against.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/decoding.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/team_cluster.h"
#include "support/scheduler/viewed_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

TEST(NewerKubernetes, TolerationsCompareWholeNumbers) {
  const auto tolerates = [](const char* operation, const char* bound, const char* value) {
    ManifestCluster cluster({ManifestCluster::NodeYaml(
        "a", "", "",
        fmt::format("taints: [{{key: uptime, value: '{}', effect: NoSchedule}}]", value))});
    return cluster
        .submit("p", fmt::format("tolerations: [{{key: uptime, operator: {}, value: '{}'}}]",
                                 operation, bound))
        .starts_with('a');
  };
  EXPECT_TRUE(tolerates("Gt", "95", "100"));
  EXPECT_TRUE(tolerates("Lt", "0", "-4"));
  EXPECT_FALSE(tolerates("Gt", "95", "95"));
  EXPECT_FALSE(tolerates("Lt", "95", "95"));
  EXPECT_FALSE(tolerates("Lt", "95", "100"));
  for (const char* odd : {"099", "+99", "99.5", "high", "", "99999999999999999999"}) {
    EXPECT_FALSE(tolerates("Gt", "-1", odd)) << odd;
  }
}

TEST(NewerKubernetes, APodWaitsForANodeThatDeclaresItsFeatures) {
  for (const auto& [spec, feature] :
       {std::pair(
            "initContainers: [{name: i, restartPolicyRules: [{action: RestartAllContainers}]}]",
            "RestartAllContainersOnContainerExits"),
        {"hostNetwork: true, hostUsers: false", "UserNamespacesHostNetworkSupport"}}) {
    const auto node_with = [](const char* declared) {
      return fmt::format(
          "kind: Node\nmetadata: {{name: a}}\n"
          "status: {{allocatable: {{cpu: 1}}, declaredFeatures: [{}]}}",
          declared);
    };
    ManifestCluster cluster({node_with("SomethingElse")});
    EXPECT_THAT(cluster.submit("p", spec), HasSubstr("lacks a feature"));
    EXPECT_THAT(cluster.submit("plain", "hostUsers: false"), StartsWith("a"));
    EXPECT_THAT(cluster.apply(node_with(feature)), ElementsAre(StartsWith("p a")));
  }
}

std::int64_t MilliCpuWithStatus(const std::string& spec, const std::string& status) {
  return Decode(decode_pod, PodManifest("kerf", "p", spec, "", status))
      .value.pod.request.cpu.count();
}

TEST(NewerKubernetes, APodLevelResizeHoldsTheLargestAmount) {
  const auto held = [](int asked, int actual, int allocated, const char* conditions = "") {
    return MilliCpuWithStatus(
        fmt::format("resources: {{requests: {{cpu: {}}}}}, {}", asked, Limits("cpu: 1")),
        fmt::format("resources: {{requests: {{cpu: {}}}}}, allocatedResources: {{cpu: {}}}, "
                    "conditions: [{}]",
                    actual, allocated, conditions));
  };
  EXPECT_EQ(held(7, 3, 2), 7000);
  EXPECT_EQ(held(2, 7, 3), 7000);
  EXPECT_EQ(held(3, 2, 7), 7000);
  EXPECT_EQ(held(7, 3, 2, "{type: PodResizePending, reason: Infeasible}"), 3000);
}

TEST(NewerKubernetes, TheCpuThatAPodsClaimsTakeCountsOnItsNode) {
  EXPECT_EQ(MilliCpuWithStatus(Limits("cpu: 1"),
                               "nodeAllocatableResourceClaimStatuses: [{resources: {cpu: 4}}]"),
            5000);
}

TEST(NewerKubernetes, AGpuThatKubeSchedulerServedByAClaimIsBookedOnce) {
  ViewedCluster cluster({GpuNode("a", 2), GpuSlice("a", 2),
                         AClaim("made", Exactly("gpus"), "", AllocatedOn("a", {"g1"}, "old"))});
  cluster.apply(
      PodManifest("default-scheduler", "old", "nodeName: a, " + Limits("nvidia.com/gpu: 1"), "",
                  "extendedResourceClaimStatus: {resourceClaimName: made, requestMappings: "
                  "[{containerName: main, resourceName: nvidia.com/gpu, requestName: r}]}"));
  EXPECT_THAT(cluster.apply(PodManifest("kerf", "new", Limits("nvidia.com/gpu: 1"))),
              ElementsAre("new " + RunsOn("a", {0})));
}

std::string ATaintRule(const std::string& spec, const std::string& effect = "NoSchedule") {
  return fmt::format(
      "apiVersion: resource.k8s.io/v1beta2\nkind: DeviceTaintRule\n"
      "metadata: {{name: repair}}\nspec: {{taint: {{key: repair, effect: {}}}, {}}}",
      effect, spec);
}

std::string PodOfOneClaim() {
  return PodManifest("kerf", "p", "resourceClaims: [{name: c, resourceClaimName: one}]");
}

TEST(NewerKubernetes, ADeviceTaintRuleKeepsClaimsOffTheDevicesThatItSelects) {
  const auto outcome = [](const std::string& rule, const std::string& tolerations = "") {
    // The rule comes before the slice here, and after it in the next test.
    ViewedCluster cluster({rule, GpuNode("a", 2), GpuSlice("a", 2), AClass("gpus", "gpu.kerf.dev"),
                           AClaim("one", Exactly("gpus", tolerations))});
    return cluster.apply(PodOfOneClaim()).at(0);
  };
  const std::string on_first = "p " + RunsOn("a", {0});
  EXPECT_EQ(outcome(ATaintRule("deviceSelector: {pool: a, device: g0}")), "p " + RunsOn("a", {1}));
  EXPECT_THAT(outcome(ATaintRule("deviceSelector: {}")), StartsWith("p waits"));
  EXPECT_EQ(outcome(ATaintRule("deviceSelector: {}"), "tolerations: [{operator: Exists}]"),
            on_first);
  EXPECT_EQ(outcome(ATaintRule("deviceSelector: {}", "None")), on_first);
  EXPECT_EQ(outcome(ATaintRule("deviceSelector: {driver: acme.io}")), on_first);
  EXPECT_EQ(outcome(ATaintRule("deviceSelector: {pool: b}")), on_first);
  EXPECT_EQ(outcome(ATaintRule("")), on_first);
}

TEST(NewerKubernetes, APodIsRequeuedWhenATaintRuleGoesOrChanges) {
  const std::string rule = ATaintRule("deviceSelector: {pool: a}");
  for (const bool is_removed : {true, false}) {
    ViewedCluster cluster({GpuNode("a", 1), GpuSlice("a", 1), AClass("gpus", "gpu.kerf.dev"),
                           AClaim("one", Exactly("gpus")), rule});
    EXPECT_THAT(cluster.apply(PodOfOneClaim()), ElementsAre(StartsWith("p waits")));
    EXPECT_THAT(is_removed ? cluster.remove_object(rule)
                           : cluster.apply(ATaintRule("deviceSelector: {pool: b}")),
                ElementsAre("p " + RunsOn("a", {0})));
  }
}

std::vector<std::string> LinksGivenAmong(const std::string& devices, int count = 1) {
  TeamCluster cluster({GpuNode("a", 1), AClass("links", "acme.io"),
                       ASlice("a", "acme.io", "nodeName: a", devices),
                       AClaim("one", Exactly("links", fmt::format("count: {}", count)))});
  cluster.apply(P("p").claiming("one"));
  return cluster.has_a_node("p") ? cluster.devices_of("one") : std::vector<std::string>();
}

TEST(NewerKubernetes, ADeviceWithBindingConditionsIsTheLastChoice) {
  const std::string devices = "{name: far, bindingConditions: [Attached]}, {name: near}";
  EXPECT_THAT(LinksGivenAmong(devices), ElementsAre("a/near"));
  EXPECT_THAT(LinksGivenAmong(devices, 2), testing::UnorderedElementsAre("a/near", "a/far"));
}

TEST(NewerKubernetes, ADeviceThatKerfCannotAccountForDoesNotSpoilItsSlice) {
  EXPECT_THAT(LinksGivenAmong("{name: cores, nodeAllocatableResourceMappings: {cpu: {}}}, "
                              "{name: listed, attributes: {zones: {ints: [0, 1]}}}"),
              ElementsAre("a/listed"));
}

TEST(NewerKubernetes, ACsiDriverMayKeepPodsOffNodesThatLackIt) {
  ManifestCluster cluster(
      {ManifestCluster::NodeYaml("a"),
       "kind: CSIDriver\nmetadata: {name: disks}\nspec: {preventPodSchedulingIfMissing: true}",
       "kind: PersistentVolume\nmetadata: {name: v}\nspec: {csi: {driver: disks, volumeHandle: v}}",
       "kind: PersistentVolumeClaim\nmetadata: {name: c}\nspec: {volumeName: v}\nstatus: {phase: "
       "Bound}"});
  EXPECT_THAT(cluster.submit("p", "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"),
              HasSubstr("that cannot reach its volume"));
  EXPECT_THAT(cluster.apply("kind: CSINode\nmetadata: {name: a}\nspec: {drivers: [{name: disks}]}"),
              ElementsAre(StartsWith("p a")));
}

}  // namespace
}  // namespace kerf::test
