// Nodes whose devices are not plain GPUs: replicas, many MIG instances, and reserved memory.

#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::StartsWith;

// The manifest of the node "a". `fields` follow the GPUs in its inventory.
std::string NodeOffering(const std::string& gpus, const std::string& allocatable,
                         const std::string& fields = R"("holders":{})") {
  return fmt::format(
      "kind: Node\nmetadata: {{name: a, annotations: {{kerf.dev/inventory: "
      "'{{\"version\":1,\"gpus\":[{}],{}}}'}}}}\nstatus: {{allocatable: {{cpu: 8, {}}}}}",
      gpus, fields, allocatable);
}

std::string TwoSlicedGpus(const std::string& more) {
  return fmt::format(R"({{"uuid":"x","product":"T4","resources":[]{0}}},)"
                     R"({{"uuid":"y","product":"T4","resources":[]{0}}})",
                     more);
}

constexpr const char* kThreeReplicas = R"(,"replicas":{"nvidia.com/gpu":3})";

std::vector<std::string> UuidsOn(TeamCluster& cluster) {
  std::vector<std::string> uuids;
  for (const Gpu& gpu : cluster.engine().ledger().node(NodeId(0)).gpus) uuids.push_back(gpu.uuid);
  return uuids;
}

TEST(Replicas, UnderThePlainNameEachTakesOnePodWhicheverAgentListsThem) {
  for (const char* listed : {kThreeReplicas, ""}) {
    TeamCluster cluster({NodeOffering(TwoSlicedGpus(listed), "nvidia.com/gpu: 6")});
    cluster.apply(P("p").times(7));
    EXPECT_EQ(cluster.running("p"), 6) << listed;
    EXPECT_EQ(cluster.reason("p-6"), Reason::kGpuFull) << listed;
  }
}

TEST(Replicas, AreSpreadOverTheGpusUnlessTheAgentPacksThem) {
  TeamCluster cluster({NodeOffering(TwoSlicedGpus(kThreeReplicas), "nvidia.com/gpu: 6")});
  EXPECT_THAT(UuidsOn(cluster), ElementsAre("x::0", "y::0", "x::1", "y::1", "x::2", "y::2"));
  cluster.apply(
      {NodeOffering(TwoSlicedGpus(kThreeReplicas), "nvidia.com/gpu: 6", R"("packReplicas":true)")});
  EXPECT_THAT(UuidsOn(cluster), ElementsAre("x::0", "x::1", "x::2", "y::0", "y::1", "y::2"));
}

TEST(Replicas, StayBookedWhenTheAgentNamesTheirPodsWithoutAnyGpu) {
  const auto node = [](const std::string& holders) {
    return NodeOffering(TwoSlicedGpus(kThreeReplicas), "nvidia.com/gpu: 6",
                        R"("holders":{)" + holders + '}');
  };
  TeamCluster cluster({node(""), P("ours").gpus(2).yaml(),
                       P("theirs").with("nodeName: a").yaml() + "\nstatus: {phase: Pending}"});
  cluster.apply({node(R"("ours":[],"theirs":[])")});
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 3);
}

TEST(Replicas, AreNotInferredFromTheStaleCountOfWholeGpusOrForSharedNames) {
  TeamCluster cluster(
      {NodeOffering(TwoSlicedGpus(""), "nvidia.com/gpu: 2, nvidia.com/gpu.shared: 6")});
  cluster.apply({P("whole").yaml(), P("slice").asking("nvidia.com/gpu.shared: 1").yaml()});
  EXPECT_EQ(cluster.reason("whole"), Reason::kNoSuchModel);
  EXPECT_EQ(cluster.running("slice"), 1);
}

TEST(Replicas, OfNvidiasPluginMayBeFarMoreThanSixtyFour) {
  TeamCluster cluster(
      {"kind: Node\nmetadata: {name: a}\nstatus: {allocatable: {nvidia.com/gpu: 200}}"}, {"kerf"});
  cluster.apply({P("many").gpus(130).yaml(), P("more").gpus(69).yaml()});
  cluster.apply(P("last").times(2));
  EXPECT_EQ(cluster.running("many") + cluster.running("more") + cluster.running("last"), 3);
  EXPECT_EQ(cluster.state("last-0"), "a:199");
  cluster.apply(P("high").priority(1));
  EXPECT_THAT(cluster.evicted(), ElementsAre("last-0"));
}

TEST(Replicas, BeyondTheLimitAreReportedAndTheRestAreUsed) {
  TeamCluster cluster(
      {NodeOffering(TwoSlicedGpus(R"(,"replicas":{"nvidia.com/gpu":300})"), "nvidia.com/gpu: 600"),
       P("p").yaml()});
  EXPECT_EQ(cluster.running("p"), 1);
  EXPECT_THAT(cluster.engine().report().node_problems,
              ElementsAre(Field(&NodeProblem::message, HasSubstr("leaves out the last 88."))));
}

TEST(MigInstances, AreAllUsableOnANodeWithOverSixtyFourAndCountForQueues) {
  std::vector<std::string> gpus;
  for (int gpu = 0; gpu < 10; ++gpu) {
    std::vector<std::string> instances;
    instances.reserve(7);
    for (int i = 0; i < 7; ++i) {
      instances.push_back(fmt::format(
          R"({{"uuid":"m{}{}","profile":"1g.10gb","resources":["nvidia.com/mig-1g.10gb"]}})", gpu,
          i));
    }
    gpus.push_back(fmt::format(R"({{"uuid":"g{}","resources":[],"mig":[{}]}})", gpu,
                               fmt::join(instances, ",")));
  }
  const std::string inventory = fmt::format("{}", fmt::join(gpus, ","));
  TeamCluster cluster({NodeOffering(inventory, "nvidia.com/mig-1g.10gb: 0"),
                       AQueue("all", "guarantee: {nvidia.com/mig-1g.10gb: 70}")});
  EXPECT_FALSE(cluster.queue("all").scaled);
  cluster.apply({NodeOffering(inventory, "nvidia.com/mig-1g.10gb: 70")});
  cluster.apply(P("p").asking("nvidia.com/mig-1g.10gb: 10").times(8));
  EXPECT_EQ(cluster.running("p"), 7);
}

TEST(ReservedMemory, IsLeftOutOfSharesButNotOfTheCardsSize) {
  TeamCluster cluster({NodeOffering(
      R"({"uuid":"x","product":"NVIDIA GeForce RTX 3090","memoryMiB":24576,"reservedMiB":376})",
      "")});
  cluster.apply(P("greedy").asking("kerf.dev/gpu-milli: 100, kerf.dev/gpu-memory: 24300"));
  EXPECT_THAT(cluster.state("greedy"), StartsWith("waits: Can never fit"));
  cluster.apply(P("p").share(250).note("kerf.dev/gpu-min-memory: 24Gi").times(4));
  EXPECT_EQ(cluster.running("p"), 4);
  EXPECT_EQ(cluster.engine().ledger().bookings(NodeId(0)).front().gpus.front().mebibytes, 6050);
}

}  // namespace
}  // namespace kerf::test
