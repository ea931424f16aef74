#include <fmt/core.h>
#include <gmock/gmock.h>

#include "support/scheduler/manifest_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string NodeWith(const std::string& gpus, const std::string& more = "",
                     const std::string& allocatable = "") {
  return fmt::format(
      "kind: Node\nstatus: {{allocatable: {{cpu: 64, {}}}}}\nmetadata: {{name: a, annotations: "
      "{{kerf.dev/inventory: '{{\"version\": 1, {} \"gpus\": [{}]}}'}}}}",
      allocatable, more, gpus);
}

constexpr const char* kSmallAndLarge = R"({"uuid": "s", "product": "NVIDIA A10", "memoryMiB": 8000},
                                          {"uuid": "l", "product": "NVIDIA A100", "memoryMiB": 40000})";

TEST(GpuMemory, IsJudgedPerGpuAndApartFromCompute) {
  ManifestCluster cluster({NodeWith(kSmallAndLarge)});
  const std::string hungry = Limits("kerf.dev/gpu-milli: 100, kerf.dev/gpu-memory: 20000");
  EXPECT_EQ(cluster.submit("p", hungry), "a:1");
  EXPECT_EQ(cluster.submit("q", hungry), "a:1");
  EXPECT_THAT(cluster.submit("r", hungry), HasSubstr("100/1000 and 20000 MiB of one GPU"));
  EXPECT_EQ(cluster.submit("s", Limits("kerf.dev/gpu-milli: 100")), "a:0");
  EXPECT_THAT(cluster.submit("t", Limits("kerf.dev/gpu-milli: 1, kerf.dev/gpu-memory: 40001")),
              StartsWith("waits: Can never fit"));
}

TEST(GpuMemory, AMinimumRulesOutSmallerGpus) {
  ManifestCluster cluster({NodeWith(kSmallAndLarge)});
  const std::string share = Limits("kerf.dev/gpu-milli: 1");
  EXPECT_EQ(cluster.submit("p", share, "annotations: {kerf.dev/gpu-min-memory: 8Gi}"), "a:1");
  EXPECT_THAT(cluster.submit("q", share, "annotations: {kerf.dev/gpu-min-memory: 40}"),
              HasSubstr("Give a unit"));
}

TEST(Containers, SharesOfOnePodMayLieTogetherAndAnInitContainerReusesOne) {
  ManifestCluster cluster({NodeWith(R"({"product": "T4"})")});
  EXPECT_EQ(cluster.submit("p", R"(
    initContainers: [{name: i, resources: {limits: {kerf.dev/gpu-milli: 600}}}],
    containers: [{name: a, resources: {limits: {kerf.dev/gpu-milli: 500}}},
                 {name: b, resources: {limits: {kerf.dev/gpu-milli: 400}}}])"),
            "a:0,0");
  EXPECT_THAT(cluster.submit("q", Limits("kerf.dev/gpu-milli: 1")), StartsWith("waits"));
}

TEST(Containers, TheSearchBacksUpWhenTheTightestGpuIsTheWrongOne) {
  ManifestCluster cluster({NodeWith(R"({"product": "T4"}, {"product": "T4"})")});
  // Only 500 + 250 + 250 and 400 + 300 + 300 fit, and the tightest GPU for 400 is beside the 500.
  std::string containers;
  for (const int milli : {500, 400, 300, 300, 250, 250}) {
    containers += fmt::format("{{name: c{}, resources: {{limits: {{kerf.dev/gpu-milli: {}}}}}}},",
                              containers.size(), milli);
  }
  EXPECT_EQ(cluster.submit("p", "containers: [" + containers + "]"), "a:0,1,1,1,0,0");
}

TEST(Containers, OneMayHaveAModelAndAnotherAnyGpu) {
  ManifestCluster cluster({NodeWith(kSmallAndLarge)});
  EXPECT_EQ(cluster.submit("p", R"(containers: [{name: a, resources: {limits: {nvidia.com/gpu: 1}}},
                                    {name: b, resources: {limits: {nvidia.com/gpu-a10: 1}}}])"),
            "a:0,1");
}

TEST(Topology, SeveralGpusAreTheBestConnectedSet) {
  ManifestCluster cluster(
      {NodeWith("{}, {}, {}, {}",
                R"("topology": {"nvlinks": [[0,0,4,0], [0,0,0,2], [4,0,0,0], [0,2,0,0]]},)")});
  EXPECT_EQ(cluster.submit("p", Limits("nvidia.com/gpu: 2")), "a:0,2");
}

TEST(Mig, AnInstanceIsAskedForByItsProfileAndItsGpuIsNotOfferedWhole) {
  ManifestCluster cluster({NodeWith(R"({"product": "A100", "mig": [
      {"uuid": "big", "profile": "3g.20gb"}, {"uuid": "small", "profile": "1g.5gb"}]})")});
  EXPECT_EQ(cluster.submit("p", Limits("nvidia.com/mig-1g.5gb: 1"),
                           "annotations: {kerf.dev/gpu-models: A100}"),
            "a:1");
  EXPECT_THAT(cluster.submit("q", Limits("nvidia.com/mig-1g.5gb: 1")), HasSubstr("is full"));
  EXPECT_THAT(cluster.submit("r", Limits("nvidia.com/gpu: 1")), HasSubstr("never fit"));
  EXPECT_THAT(cluster.submit("s", Limits("kerf.dev/gpu-milli: 1")), HasSubstr("never fit"));
}

TEST(WithoutAnAgent, OnlyWhatTheKubeletAdvertisesIsUsed) {
  ManifestCluster cluster(
      {ManifestCluster::NodeYaml("a", "", "nvidia.com/gpu: 1, nvidia.com/mig-1g.5gb: 1")});
  EXPECT_THAT(cluster.submit("p", Limits("kerf.dev/gpu-milli: 1")), HasSubstr("never fit"));
  EXPECT_EQ(cluster.submit("q", Limits("nvidia.com/mig-1g.5gb: 1")), "a:1");
  EXPECT_EQ(cluster.submit("r", Limits("nvidia.com/gpu: 1")), "a:0");
}

TEST(WithAnAgent, APodWaitsUntilTheKubeletsOwnCountHasRoom) {
  const std::string gpu = R"({"resources": ["nvidia.com/gpu"]})";
  ManifestCluster cluster({NodeWith(gpu)});
  EXPECT_THAT(cluster.submit("p", Limits("nvidia.com/gpu: 1")),
              HasSubstr("its allocatable nvidia.com/gpu is 0"));
  EXPECT_THAT(cluster.apply(NodeWith(gpu, "", "nvidia.com/gpu: 1")), ElementsAre("p a:0"));
}

TEST(WithAnAgent, NoIdleGpuIsUsedUntilItSaysWhichAnotherSchedulersPodGot) {
  ManifestCluster cluster({NodeWith(kSmallAndLarge, R"("holders": {},)")});
  cluster.apply(
      "{kind: Pod, metadata: {name: other, uid: u}, status: {phase: Pending}, spec: {nodeName: "
      "a, " +
      Limits("nvidia.com/gpu: 1") + "}}");
  EXPECT_THAT(cluster.submit("p", Limits("nvidia.com/gpu: 1")), StartsWith("waits"));
  EXPECT_THAT(cluster.apply(NodeWith(kSmallAndLarge, R"("holders": {"u": ["l"]},)")),
              ElementsAre("p a:0"));
  // The kubelet may hold a GPU for longer than the API server shows its pod.
  cluster.submit("q", Limits("nvidia.com/gpu: 1"));
  EXPECT_THAT(cluster.remove("other"), IsEmpty());
  EXPECT_THAT(cluster.apply(NodeWith(kSmallAndLarge, R"("holders": {},)")), ElementsAre("q a:1"));
}

TEST(Dialects, HamisTypesAreSubstringsAndItsUuidsAreHonoured) {
  ManifestCluster cluster({NodeWith(kSmallAndLarge)});
  const std::string share = Limits("kerf.dev/gpu-milli: 1");
  EXPECT_EQ(
      cluster.submit("p", share,
                     "annotations: {nvidia.com/use-gputype: a10, nvidia.com/nouse-gpuuuid: s}"),
      "a:1");
  EXPECT_EQ(cluster.submit("q", share, "annotations: {nvidia.com/nouse-gputype: A100}"), "a:0");
  EXPECT_EQ(cluster.submit("r", share, "annotations: {alibabacloud.com/gpu-index: 1}"), "a:1");
  EXPECT_THAT(cluster.submit("s", share, "annotations: {nvidia.com/use-gpuuuid: gone}"),
              HasSubstr("1 without such GPUs"));
}

}  // namespace
}  // namespace kerf::test
