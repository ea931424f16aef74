#include <string>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "k8s/objects/pod_request.h"
#include "support/scheduler/team_cluster.h"
#include "support/scheduler/workload_yaml.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A node with Kerf's agent and two MI300X.
std::string AmdAgentNode(const std::string& name) {
  const auto gpu = [](const char* address) {
    return fmt::format(
        R"({{"uuid":"{}","vendor":"amd","product":"AMD Instinct MI300X OAM","memoryMiB":196592,)"
        R"("resources":["amd.com/gpu","amd.com/gpu-mi300x","kerf.dev/gpu-milli"]}})",
        address);
  };
  return fmt::format(
      "kind: Node\nmetadata: {{name: {}, annotations: {{kerf.dev/inventory: "
      "'{{\"version\":1,\"gpus\":[{},{}]}}'}}}}\n"
      "status: {{allocatable: {{cpu: 64, memory: 256Gi, amd.com/gpu: 2, amd.com/gpu-mi300x: 2, "
      "kerf.dev/gpu-milli: 2000}}}}",
      name, gpu("0000:05:00.0"), gpu("0000:26:00.0"));
}

// A node with AMD's own device plugin and labeller.
std::string AmdPluginNode(const std::string& name, const std::string& allocatable) {
  return fmt::format(
      "kind: Node\nmetadata: {{name: {}, labels: {{amd.com/gpu.product-name: AMD_Instinct_MI210, "
      "amd.com/gpu.vram: 64G}}}}\nstatus: {{allocatable: {{cpu: 64, memory: 256Gi, {}}}}}",
      name, allocatable);
}

PodYaml OnAmd(const std::string& name) { return P(name).asking("amd.com/gpu: 1"); }

TEST(Vendors, APodNeverGetsTheOtherVendorsGpu) {
  TeamCluster cluster({GpuNode("green", 1), AmdAgentNode("red")});
  cluster.apply(P("whole").times(2));
  cluster.apply(P("share").share(100));
  EXPECT_EQ(cluster.running("whole") + cluster.running("share"), 1);
  cluster.end("whole");
  cluster.end("share");
  cluster.apply(OnAmd("rocm").times(3));
  EXPECT_EQ(cluster.running("rocm"), 2);
  EXPECT_THAT(cluster.nodes_of("rocm"), ElementsAre("red"));
  EXPECT_THAT(cluster.state("rocm-2"), HasSubstr("1 whole GPU from AMD"));
}

TEST(Vendors, TheRoomThatIsKeptForAGangsLaterPodsIsOnItsVendorsGpus) {
  TeamCluster cluster({GpuNode("green", 1), AmdAgentNode("red"),
                       AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", "x",
                               "minMember: 1, minResources: {amd.com/gpu: 2}")});
  cluster.apply(OnAmd("x").note("scheduling.k8s.io/group-name: x"));
  cluster.apply(OnAmd("rocm"));
  cluster.apply(P("cuda"));
  EXPECT_EQ(cluster.running("x"), 1);
  EXPECT_EQ(cluster.running("rocm"), 0);
  EXPECT_EQ(cluster.running("cuda"), 1);
}

TEST(Vendors, AShareNamesItsVendorOrItsModel) {
  TeamCluster cluster({GpuNode("green", 4), AmdAgentNode("red")});
  cluster.apply(P("by-vendor").share(600).note("kerf.dev/gpu-vendor: amd"));
  cluster.apply(P("by-model").share(300).note("kerf.dev/gpu-models: MI300X"));
  cluster.apply(P("all-of-one").share(1000).note("kerf.dev/gpu-vendor: amd"));
  cluster.apply(P("at-odds").share(50).note("kerf.dev/gpu-vendor: amd, kerf.dev/gpu-models: T4"));
  EXPECT_EQ(cluster.state("by-vendor"), "red:0");
  EXPECT_EQ(cluster.state("by-model"), "red:0");
  EXPECT_EQ(cluster.state("all-of-one"), "red:1");
  EXPECT_EQ(cluster.reason("at-odds"), Reason::kNoSuchModel);
}

TEST(Vendors, AmdsOwnPluginIsEnoughForWholeGpusAndPartitions) {
  TeamCluster cluster({AmdPluginNode("a", "amd.com/gpu: 1, amd.com/cpx_nps4: 2")});
  cluster.apply(OnAmd("large").note("kerf.dev/gpu-min-memory: 65Gi"));
  cluster.apply(OnAmd("whole").note("kerf.dev/gpu-models: MI210").times(2));
  cluster.apply(P("part").asking("amd.com/cpx_nps4: 1").times(3));
  cluster.apply(P("share").share(100).note("kerf.dev/gpu-vendor: amd"));
  EXPECT_EQ(cluster.reason("large"), Reason::kNoSuchModel);
  EXPECT_EQ(cluster.running("whole"), 1);
  EXPECT_EQ(cluster.running("part"), 2);
  EXPECT_EQ(cluster.reason("share"), Reason::kNoSuchModel);
}

TEST(Vendors, AQueueHasALimitAndAGuaranteeForEach) {
  TeamCluster cluster({GpuNode("green", 2), AmdAgentNode("red"),
                       AQueue("first", "limit: {nvidia.com/gpu: 1, amd.com/gpu: 2}"),
                       AQueue("second", "guarantee: {amd.com/gpu-mi300x: 1}")});
  cluster.apply(OnAmd("rocm").in("first").times(2));
  cluster.apply(P("cuda").in("first").times(2));
  EXPECT_EQ(cluster.running("rocm"), 2);
  EXPECT_EQ(cluster.running("cuda"), 1);
  EXPECT_EQ(cluster.queue("first").used.at({QuotaKey::Kind::kGpu, "", GpuVendor::kAmd}), 2000);
  cluster.apply(OnAmd("owed").in("second"));
  EXPECT_THAT(cluster.evicted(), ElementsAre(HasSubstr("rocm")));
}

TEST(Vendors, AShareThatNamesNvidiaDoesNotFollowItsModelsOrItsWorkloadToAmd) {
  TeamCluster cluster({AmdAgentNode("red")});
  cluster.apply(
      P("cuda").share(100).note("kerf.dev/gpu-vendor: nvidia, kerf.dev/gpu-models: T4|MI300X"));
  EXPECT_EQ(cluster.reason("cuda"), Reason::kNoSuchModel);

  Request request{.gpu = GpuDemand::share(MilliGpu(100))};
  GpuChoice{.vendor_of_shares = GpuVendor::kNvidia}.apply_unless_set(request);
  GpuChoice{.vendor_of_shares = GpuVendor::kAmd}.apply_unless_set(request);
  EXPECT_EQ(request.pool.vendor(), GpuVendor::kNvidia);
}

TEST(Vendors, EachVendorsGpusAreSharedFairlyOnTheirOwn) {
  TeamCluster cluster({GpuNode("green", 4), AmdPluginNode("red", "amd.com/gpu: 8"), AQueue("a", ""),
                       AQueue("b", "")},
                      {.policy = "best-fit", .preempts_for_fair_share = true});
  cluster.apply(OnAmd("rocm-a").in("a").times(8));
  cluster.apply(P("cuda-b").in("b").times(4));
  cluster.apply(OnAmd("rocm-b").in("b").times(8));
  ASSERT_EQ(cluster.evicted().size(), 4);
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("rocm-b"), 4);
  EXPECT_EQ(cluster.running("cuda-b"), 4);
  cluster.apply(P("cuda-a").in("a").times(4));
  cluster.end_the_evicted();
  cluster.wait(24 * 3600);
  EXPECT_EQ(cluster.running("cuda-a"), 2);
  EXPECT_EQ(cluster.evicted().size(), 6);
}

TEST(Vendors, AShareThatNamesOnlyAModelIsADemandForThatModelsVendor) {
  TeamCluster cluster({GpuNode("green", 1), AmdAgentNode("red"), AQueue("a", ""), AQueue("b", "")},
                      {.policy = "best-fit", .preempts_for_fair_share = true});
  cluster.apply(OnAmd("whole").in("a").times(2));
  cluster.apply(P("share").share(500).note("kerf.dev/gpu-models: MI300X").in("b"));
  EXPECT_EQ(cluster.evicted().size(), 1);
}

}  // namespace
}  // namespace kerf::test
