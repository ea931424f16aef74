#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string GpuClass() { return AClass("gpu", "gpu.kerf.dev"); }

std::string OfModel(const std::string& model) {
  return Selecting("device.attributes['gpu.kerf.dev'].productName == '" + model + "'");
}

std::string ShareOf(int milli, int mebibytes) {
  return "capacity: {requests: {milli: " + std::to_string(milli) +
         ", memory: " + std::to_string(mebibytes) + "Mi}}";
}

TeamCluster Counting(const std::vector<std::string>& objects) {
  return TeamCluster(objects, {.policy = "best-fit", .count_nodes = true});
}

TeamCluster OneClaimNode(int gpus, const std::string& model = "T4") {
  return Counting({GpuNode("a", gpus, "", model), GpuSlice("a", gpus, model), GpuClass()});
}

// Submits a pod with a claim of the same name, and returns the pod's state.
std::string Claiming(TeamCluster& cluster, PodYaml pod, const std::string& requests,
                     const std::string& constraints = "") {
  cluster.apply({AClaim(pod.name, requests, constraints), pod.claiming(pod.name).yaml()});
  return cluster.state(pod.name);
}

TEST(Claims, AClaimAModelRequestAndAShareDrawOnOneAccount) {
  TeamCluster cluster = OneClaimNode(5, "3090|3070|3070|3070|3070");
  cluster.apply(P("plugin").asking("nvidia.com/gpu-3070: 1"));
  cluster.apply(P("share").share(300));
  EXPECT_EQ(cluster.state("plugin"), "a:1");
  EXPECT_EQ(cluster.state("share"), "a:0");
  EXPECT_EQ(Claiming(cluster, P("three"), Exactly("gpu", OfModel("3070") + "count: 3")), "a:2,3,4");
  EXPECT_THAT(cluster.devices_of("three"), ElementsAre("a/g2", "a/g3", "a/g4"));
  EXPECT_THAT(Claiming(cluster, P("whole"), Exactly("gpu")),
              HasSubstr("less than 1 whole GPU by claim"));
  EXPECT_EQ(Claiming(cluster, P("part"), Exactly("gpu", ShareOf(700, 11200))), "a:0");
  cluster.change_leader();
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
  cluster.end("plugin");
  EXPECT_EQ(cluster.state("whole"), "a:1");
}

TEST(Claims, ThePolicyChoosesAndNotTheFirstFit) {
  TeamCluster cluster =
      Counting({GpuNode("a", 4), GpuSlice("a", 4), GpuNode("b", 2), GpuSlice("b", 2), GpuClass()});
  EXPECT_EQ(Claiming(cluster, P("two"), Exactly("gpu", "count: 2")), "b:0,1");
  EXPECT_EQ(Claiming(cluster, P("four"), Exactly("gpu", "count: 4")), "a:0,1,2,3");
}

TEST(Claims, GpusThatOnlyNvidiasDriverKnowsAreOnTheLedgerAndInQuota) {
  TeamCluster cluster = Counting({GpuNode("a", 0), AQueue("team", "limit: {nvidia.com/gpu: 3}"),
                                  AClass("gpu", "gpu.nvidia.com")});
  EXPECT_THAT(Claiming(cluster, P("two").in("team"), Exactly("gpu", "count: 2")),
              HasSubstr("no device suits"));
  cluster.apply({GpuSlice("a", 4, "T4", "gpu.nvidia.com")});
  EXPECT_EQ(cluster.state("two"), "a:0,1");
  EXPECT_THAT(Claiming(cluster, P("more").in("team"), Exactly("gpu", "count: 2")),
              HasSubstr("would exceed its limit"));
  cluster.apply(P("plugin"));
  EXPECT_EQ(cluster.reason("plugin"), Reason::kNoSuchModel);
}

TEST(Claims, GpusAndPartitionsThatOnlyAmdsDriverKnowsCountAsAmdsInQuota) {
  const auto device = [](const std::string& name, const char* type, const char* modes) {
    return "{name: " + name + ", attributes: {type: {string: " + type +
           "}, productName: {string: AMD_Instinct_MI300X_OAM}, partitionProfile: {string: " +
           modes + "}}, capacity: {memory: {value: 24Gi}}}, ";
  };
  const std::string devices = device("gpu-0-128", "amdgpu", "spx_nps1") +
                              device("gpu-8-136", "amdgpu-partition", "cpx_nps4") +
                              device("gpu-9-137", "amdgpu-partition", "cpx_nps4") +
                              device("gpu-vfio-0", "vfio", "''");
  TeamCluster cluster = Counting(
      {GpuNode("a", 0), GpuNode("b", 0), AClass("gpu", "gpu.amd.com"),
       ASlice("a", "gpu.amd.com", "nodeName: a", devices),
       ASlice("b", "gpu.amd.com", "nodeName: b", devices),
       AQueue("team", "limit: {nvidia.com/gpu: 0, amd.com/gpu: 4, amd.com/gpu-mi300x-cpx: 3}")});
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 6);
  const auto claiming = [&cluster](const char* name, const std::string& type, const char* count) {
    const std::string of_type = "device.attributes['gpu.amd.com'].type == '" + type + "'";
    return Claiming(cluster, P(name).in("team"), Exactly("gpu", Selecting(of_type) + count));
  };
  EXPECT_EQ(claiming("parts", "amdgpu-partition", "count: 2"), "a:1,2");
  EXPECT_THAT(claiming("more-parts", "amdgpu-partition", "count: 2"), HasSubstr("mi300x-cpx"));
  EXPECT_EQ(claiming("whole", "amdgpu", "count: 1"), "a:0");
  EXPECT_EQ(claiming("same-name", "amdgpu", "count: 1"), "b:0");
  cluster.change_leader();
  EXPECT_EQ(cluster.free_gpu(), kWholeGpu * 2);
  EXPECT_THAT(claiming("fifth", "amdgpu-partition", "count: 1"), HasSubstr("exceed its limit"));
}

TEST(Claims, AllTakesEveryMatchingDeviceOrNone) {
  TeamCluster cluster = Counting({GpuNode("a", 3), GpuSlice("a", 3), GpuClass(),
                                  AQueue("small", "limit: {nvidia.com/gpu: 2}")});
  EXPECT_THAT(Claiming(cluster, P("capped").in("small"), Exactly("gpu", "allocationMode: All")),
              HasSubstr("would exceed its limit"));
  cluster.apply(P("plugin").share(1));
  EXPECT_THAT(Claiming(cluster, P("all"), Exactly("gpu", "allocationMode: All")),
              HasSubstr("waits"));
  cluster.end("plugin");
  EXPECT_EQ(cluster.state("all"), "a:0,1,2");
}

TEST(Claims, AllWaitsForTheRestOfAPool) {
  TeamCluster cluster =
      Counting({GpuNode("a", 0), AClass("nic", "nic.test"),
                ASlice("p", "nic.test", "nodeName: a", "{name: x}", "resourceSliceCount: 2")});
  EXPECT_THAT(Claiming(cluster, P("all"), Exactly("nic", "allocationMode: All")),
              HasSubstr("waits"));
  cluster.apply({ASlice("p", "nic.test", "nodeName: a", "{name: x}, {name: y}", "generation: 2")});
  EXPECT_THAT(cluster.devices_of("all"), ElementsAre("p/x", "p/y"));
}

TEST(Claims, TheFirstAlternativeThatAnyNodeHasWins) {
  TeamCluster cluster = Counting({GpuNode("a", 2), GpuSlice("a", 2), GpuNode("b", 1, "", "A100"),
                                  GpuSlice("b", 1, "A100"), GpuClass()});
  const std::string either = "{name: r, firstAvailable: [{name: large, deviceClassName: gpu, " +
                             OfModel("A100") + "}, {name: small, deviceClassName: gpu, count: 2}]}";
  EXPECT_EQ(Claiming(cluster, P("first"), either), "b:0");
  EXPECT_EQ(Claiming(cluster, P("second"), either), "a:0,1");
  EXPECT_EQ((*cluster.claim("second").allocation)->devices.front().request, "r/small");
}

TEST(Claims, DevicesMatchOrDifferInAnAttribute) {
  TeamCluster cluster = OneClaimNode(6);
  cluster.apply(P("plugin"));
  EXPECT_EQ(Claiming(cluster, P("near"), Exactly("gpu", "count: 2"),
                     "{matchAttribute: gpu.kerf.dev/numaNode}"),
            "a:2,3");
  EXPECT_THAT(Claiming(cluster, P("three"), Exactly("gpu", "count: 3"),
                       "{matchAttribute: gpu.kerf.dev/numaNode}"),
              HasSubstr("1 without the devices that it claims"));
  EXPECT_EQ(Claiming(cluster, P("apart"), Exactly("gpu", "count: 2"),
                     "{distinctAttribute: gpu.kerf.dev/numaNode}"),
            "a:1,4");
}

TEST(Claims, ARequestLeavesTheOnlyDeviceThatAnotherCanUse) {
  TeamCluster cluster = OneClaimNode(3, "A100|T4|T4");
  Claiming(cluster, P("p"),
           Exactly("gpu", "count: 2", "any") + Exactly("gpu", OfModel("A100"), "large"));
  EXPECT_THAT(cluster.devices_of("p"), ElementsAre("a/g1", "a/g2", "a/g0"));
}

TEST(Claims, APodMayHaveAClaimAndAskThePluginToo) {
  TeamCluster cluster = OneClaimNode(2, "A100|T4");
  cluster.apply(
      {AClaim("c", Exactly("gpu")), P("p").claiming("c").asking("nvidia.com/gpu-a100: 1").yaml()});
  EXPECT_EQ(cluster.state("p"), "a:0,1");
  EXPECT_THAT(cluster.devices_of("c"), ElementsAre("a/g1"));
}

TEST(Claims, ASharedClaimCountsOnceAndLastsAsLongAsItsLastPod) {
  TeamCluster cluster =
      Counting({GpuNode("a", 1), GpuSlice("a", 1), GpuNode("b", 0), GpuClass(),
                AQueue("team", "limit: {nvidia.com/gpu: 1}"), AClaim("c", Exactly("gpu"))});
  cluster.apply(P("p").in("team").claiming("c").gang("g", 3).times(3));
  EXPECT_THAT(cluster.nodes_of("p"), ElementsAre("a"));
  EXPECT_EQ(cluster.running("p"), 3);
  cluster.apply(P("plugin"));
  for (const char* pod : {"p-0", "p-2", "p-1"}) {
    EXPECT_EQ(GpusIn(cluster.queue("team").used), 1);
    EXPECT_EQ(cluster.running("plugin"), 0);
    cluster.end(pod);
  }
  EXPECT_EQ(cluster.state("plugin"), "a:0");
}

TEST(Claims, AGangOfClaimsStartsWholeOrNotAtAll) {
  TeamCluster cluster = OneClaimNode(3);
  cluster.apply(P("plugin"));
  for (const char* name : {"m-0", "m-1", "m-2"}) {
    Claiming(cluster, P(name).gang("g", 3), Exactly("gpu"));
  }
  EXPECT_EQ(cluster.running("m"), 0);
  EXPECT_THAT(cluster.devices_of("m-0"), IsEmpty());
  cluster.end("plugin");
  EXPECT_EQ(cluster.running("m"), 3);
}

TEST(Claims, PreemptionGoesBothWaysAndTakesOnlyWhatHelps) {
  TeamCluster cluster = OneClaimNode(2, "T4|A100");
  cluster.apply(P("low").times(2));
  Claiming(cluster, P("mid").priority(5), Exactly("gpu", OfModel("A100")));
  EXPECT_THAT(cluster.evicted(), ElementsAre("low-1"));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.state("mid"), "a:1");
  cluster.apply(P("top").priority(9).asking("nvidia.com/gpu-a100: 1"));
  cluster.end_the_evicted();
  EXPECT_THAT(cluster.evicted(), ElementsAre("low-1", "mid"));
  EXPECT_EQ(cluster.state("top"), "a:1");
}

TEST(Claims, NoPodOfASharedClaimIsEvictedUnlessAllMayBe) {
  TeamCluster cluster = OneClaimNode(1);
  cluster.apply({AClaim("c", Exactly("gpu")), P("low").claiming("c").yaml(),
                 P("high").priority(9).claiming("c").yaml()});
  cluster.apply(P("mid").priority(5));
  EXPECT_THAT(cluster.evicted(), IsEmpty());
  cluster.apply(P("top").priority(10));
  EXPECT_THAT(cluster.evicted(), ElementsAre("high", "low"));
}

TEST(Claims, ADeviceThatIsNoGpuCanBePreemptedFor) {
  TeamCluster cluster = Counting({GpuNode("a", 1), AClass("nic", "nic.test"),
                                  ASlice("p", "nic.test", "nodeName: a", "{name: x}")});
  cluster.apply(P("bystander"));
  Claiming(cluster, P("low"), Exactly("nic"));
  Claiming(cluster, P("high").priority(1), Exactly("nic"));
  EXPECT_THAT(cluster.evicted(), ElementsAre("low"));
  cluster.end_the_evicted();
  EXPECT_THAT(cluster.devices_of("high"), ElementsAre("p/x"));
}

TEST(Claims, AdminAccessGetsDevicesInUseAndTakesNothing) {
  TeamCluster cluster = OneClaimNode(2);
  cluster.apply(P("plugin"));
  Claiming(cluster, P("monitor"), Exactly("gpu", "allocationMode: All, adminAccess: true"));
  EXPECT_THAT(cluster.devices_of("monitor"), ElementsAre("a/g0", "a/g1"));
  EXPECT_EQ(Claiming(cluster, P("user"), Exactly("gpu")), "a:1");
}

TEST(Claims, PartitionsDrawOnCountersAndFillOneCardFirst) {
  const auto part = [](const std::string& name, const std::string& card, const std::string& size) {
    return "{name: " + name + ", capacity: {size: {value: " + size +
           "}}, consumesCounters: [{counterSet: " + card + ", counters: {slices: {value: " + size +
           "}}}]}, ";
  };
  const auto of_size = [](const std::string& size) {
    return Exactly("part",
                   Selecting("device.capacity['mig.test'].size == quantity('" + size + "')"));
  };
  TeamCluster cluster =
      Counting({GpuNode("a", 0), AClass("part", "mig.test"),
                ASlice("p", "mig.test",
                       "nodeName: a, sharedCounters: [{name: x, counters: {slices: {value: "
                       "2}}}, {name: y, counters: {slices: {value: 2}}}]",
                       part("x0", "x", "1") + part("y0", "y", "1") + part("x1", "x", "1") +
                           part("x", "x", "2") + part("y", "y", "2"))});
  for (const char* name : {"small", "next"}) Claiming(cluster, P(name), of_size("1"));
  Claiming(cluster, P("large"), of_size("2"));
  EXPECT_THAT(cluster.devices_of("next"), ElementsAre("p/x1"));
  EXPECT_THAT(cluster.devices_of("large"), ElementsAre("p/y"));
  EXPECT_THAT(Claiming(cluster, P("late"), of_size("1")), HasSubstr("1 short of free devices"));
}

TEST(Claims, SharesAreRoundedUpAsTheDeviceSays) {
  TeamCluster cluster =
      Counting({GpuNode("a", 0), AClass("nic", "nic.test"),
                ASlice("p", "nic.test", "nodeName: a",
                       "{name: x, allowMultipleAllocations: true, capacity: {speed: {value: "
                       "10G, requestPolicy: "
                       "{default: 1G, validRange: {min: 1G, step: 4G, max: 5G}}}}}")});
  const auto speed = [](const std::string& amount) {
    return Exactly("nic", "capacity: {requests: {speed: " + amount + "}}");
  };
  EXPECT_THAT(Claiming(cluster, P("over"), speed("6G")), HasSubstr("waits"));
  EXPECT_EQ(Claiming(cluster, P("five"), speed("2G")), "a:");
  EXPECT_EQ(Claiming(cluster, P("one"), Exactly("nic")), "a:");
  EXPECT_THAT(Claiming(cluster, P("late"), speed("2G")), HasSubstr("short of free devices"));
  cluster.end("one");
  EXPECT_EQ(cluster.state("late"), "a:");
}

TEST(Claims, OneThatIsAllocatedBeforeItsPodIsBoundCountsAgainstTheQueuesLimit) {
  TeamCluster cluster = OneClaimNode(2);
  cluster.apply({AQueue("team", "limit: {nvidia.com/gpu: 1}")});
  Claiming(cluster, P("first").in("team"), Exactly("gpu"));
  const std::string free = cluster.state("first") == "a:0" ? "g1" : "g0";
  cluster.apply(
      {AClaim("early", Exactly("gpu"), "",
              fmt::format(
                  "allocation: {{devices: {{results: [{{request: r, driver: gpu.kerf.dev, pool: a, "
                  "device: {}}}]}}, nodeSelector: {{nodeSelectorTerms: [{{matchFields: [{{key: "
                  "metadata.name, operator: In, values: [a]}}]}}]}}}}",
                  free)),
       P("early").in("team").claiming("early").yaml()});
  EXPECT_THAT(cluster.state("early"), HasSubstr("would exceed its limit"));
  // A pod that shares a claim adds nothing to the queue's use.
  cluster.apply(P("guest").in("team").claiming("first"));
  EXPECT_EQ(cluster.running("guest"), 1);
  cluster.end("first");
  cluster.end("guest");
  EXPECT_EQ(cluster.running("early"), 1);
}

TEST(Claims, ARemoteDeviceIsHeldForAllNodesAndRequeuesAPodOnAnother) {
  TeamCluster cluster = Counting({GpuNode("a", 0), GpuNode("b", 0), AClass("disk", "disk.test"),
                                  ASlice("p", "disk.test", "allNodes: true", "{name: x}")});
  EXPECT_EQ(Claiming(cluster, P("first").with("nodeSelector: {kubernetes.io/hostname: a}"),
                     Exactly("disk")),
            "a:");
  EXPECT_THAT(Claiming(cluster, P("second").with("nodeSelector: {kubernetes.io/hostname: b}"),
                       Exactly("disk")),
              HasSubstr("waits"));
  cluster.tell(event::NodeRemoved{"a"});
  cluster.wait(600);
  EXPECT_EQ(cluster.running("second"), 0);
  cluster.end("first");
  EXPECT_EQ(cluster.state("second"), "b:");
}

TEST(Claims, ATaintedDeviceIsOnlyForThoseThatTolerateIt) {
  TeamCluster cluster = Counting({GpuNode("a", 0), AClass("nic", "nic.test"),
                                  ASlice("p", "nic.test", "nodeName: a",
                                         "{name: x, taints: [{key: k, effect: NoSchedule}]}")});
  EXPECT_THAT(Claiming(cluster, P("plain"), Exactly("nic")), HasSubstr("waits"));
  EXPECT_EQ(
      Claiming(cluster, P("tolerant"), Exactly("nic", "tolerations: [{key: k, operator: Exists}]")),
      "a:");
}

TEST(Claims, AnAllocationHoldsItsGpuWithNoPodAndWithNoSlice) {
  TeamCluster cluster = OneClaimNode(2);
  cluster.apply({AClaim("theirs", Exactly("gpu"), "", AllocatedOn("a", {"g0"}, "unknown"))});
  EXPECT_EQ(Claiming(cluster, P("ours"), Exactly("gpu")), "a:1");
  cluster.apply(P("plugin"));
  EXPECT_EQ(cluster.running("plugin"), 0);
  cluster.apply({AClaim("theirs", Exactly("gpu"))});
  EXPECT_EQ(cluster.state("plugin"), "a:0");
  cluster.tell(event::ObjectRemoved{ResourceSlice{"a-gpu.kerf.dev"}});
  EXPECT_EQ(cluster.free_gpu(), MilliGpu());
}

TEST(Claims, APodGoesWhereItsClaimIsOrElseGivesTheDevicesUp) {
  TeamCluster cluster =
      Counting({GpuNode("a", 1), GpuSlice("a", 1), GpuNode("b", 2), GpuSlice("b", 2), GpuClass()});
  cluster.apply({AClaim("c", Exactly("gpu"), "", AllocatedOn("b", {"g1"}, "p")),
                 P("p").claiming("c").yaml()});
  EXPECT_THAT(cluster.nodes_of("p"), ElementsAre("b"));
  const std::string on_a = "nodeSelector: {kubernetes.io/hostname: a}";
  cluster.apply(P("sharer").claiming("c").with(on_a));
  EXPECT_THAT(cluster.state("sharer"), HasSubstr("1 that cannot reach the devices"));
  cluster.apply({AClaim("d", Exactly("gpu"), "", AllocatedOn("b", {"g0"}, "q")),
                 P("q").claiming("d").with(on_a).yaml()});
  EXPECT_THAT(cluster.devices_of("d"), ElementsAre("a/g0"));
}

TEST(Claims, AnAllocationOfAGpuThatAnotherPodRunsOnIsNotUsed) {
  TeamCluster cluster = OneClaimNode(2);
  cluster.apply(P("plugin"));
  cluster.apply({AClaim("c", Exactly("gpu"), "", AllocatedOn("a", {"g0"}, "p")),
                 P("p").claiming("c").yaml()});
  EXPECT_THAT(cluster.devices_of("c"), ElementsAre("a/g1"));
}

TEST(Claims, WhatIsMissingOrUnsupportedIsNamedAndItsArrivalRequeuesThePod) {
  TeamCluster cluster = Counting({GpuNode("a", 1), GpuSlice("a", 1)});
  cluster.apply(P("p").claiming("c"));
  EXPECT_EQ(cluster.state("p"), "waits: There is no ResourceClaim \"default/c\".");
  cluster.apply({AClaim("c", Exactly("gpu"))});
  EXPECT_THAT(cluster.state("p"), HasSubstr("DeviceClass \"gpu\", which does not exist"));
  cluster.apply({GpuClass()});
  EXPECT_EQ(cluster.state("p"), "a:0");
  cluster.end("p");
  EXPECT_THAT(Claiming(cluster, P("url"), Exactly("gpu", Selecting("true || isURL('a')"))),
              HasSubstr("cannot be evaluated: selector 1: Kerf does not support"));
  EXPECT_THAT(Claiming(cluster, P("typo"),
                       Exactly("gpu", Selecting("device.attributes['gpu.kerf.dev'].nmua == 0"))),
              HasSubstr("selector 1 fails on gpu.kerf.dev/a/g0"));
  EXPECT_THAT(Claiming(cluster, P("newer"), Exactly("gpu", "newField: 1")), HasSubstr("newField"));
  EXPECT_THAT(Claiming(cluster, P("many"), Exactly("gpu", "count: 33")),
              HasSubstr("allows a claim 32"));
}

TEST(Claims, ASelectorThatIsCostlyOnEveryDeviceIsRefused) {
  TeamCluster cluster = OneClaimNode(64);
  std::string costly = "a + b + c + d + e >= 0";
  for (const char* name : {"a", "b", "c", "d", "e"}) {
    costly.insert(0, std::string("[0,1,2,3,4,5,6,7,8].all(") + name + ", ").push_back(')');
  }
  EXPECT_THAT(Claiming(cluster, P("p"), Exactly("gpu", Selecting(costly))),
              HasSubstr("steps for each device"));
}

}  // namespace
}  // namespace kerf::test
