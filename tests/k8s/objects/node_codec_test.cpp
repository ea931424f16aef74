#include "k8s/objects/node_codec.h"

#include <gtest/gtest.h>

#include "support/decoding.h"

namespace kerf::test {
namespace {

std::string WithInventory(const std::string& json) {
  return "metadata: {annotations: {kerf.dev/inventory: '" + json +
         "'}}\nstatus: {allocatable: {nvidia.com/gpu: 8}}";
}

TEST(NodeCodec, WithoutAnInventoryGpusComeFromTheCountAndLabels) {
  const auto [node, problem] = Decode(decode_node, R"(
metadata: {name: a, labels: {nvidia.com/gpu.product: Tesla-T4, nvidia.com/gpu.memory: "15360"}}
status:
  capacity: {cpu: 8}
  allocatable: {cpu: 7910m, memory: 1Gi, pods: 110, nvidia.com/gpu: 2})");
  EXPECT_EQ(problem, "");
  EXPECT_TRUE(node == (Node{.name = "a",
                            .cpu = MilliCpu(7910),
                            .memory = kGibibyte,
                            .max_pods = 110,
                            .gpus = identical_gpus(2, "Tesla-T4", kGibibyte * 15),
                            .labels = node.labels}));
}

TEST(NodeCodec, AnInventoryBeatsTheCountAndIsSortedByIndex) {
  const auto [node, problem] = Decode(decode_node, WithInventory(R"({"version": 1, "gpus": [
    {"index": 3, "uuid": "b", "product": "B", "memoryMiB": 1024, "healthy": false, "new": 1},
    {"index": 0, "uuid": "a", "product": "A"}]})"));
  EXPECT_EQ(problem, "");
  EXPECT_TRUE(node.gpus == (std::vector<Gpu>{{0, "a", "A"},
                                             {.index = 3,
                                              .uuid = "b",
                                              .product = "B",
                                              .memory = kGibibyte,
                                              .healthy = false,
                                              .faulty = true}}));
}

TEST(NodeCodec, AFaultyInventoryIsNamed) {
  const auto problem = [](const std::string& json) {
    return Decode(decode_node, WithInventory(json)).problem;
  };
  const std::string place = "metadata.annotations[\"kerf.dev/inventory\"] ";
  EXPECT_EQ(problem(R"({"version": 2})"),
            place + "is faulty: version should be 1, the only version that this Kerf reads.");
  EXPECT_EQ(problem(R"({"version": 1, "gpus": [{"uuid": "a"}, {"uuid": "a"}]})"),
            place + "is faulty: gpus[1].uuid is that of another GPU too.");
  EXPECT_EQ(problem("[1"), place + "is not JSON: unexpected end of input; expected ']'.");
  EXPECT_EQ(problem(R"({"version": 1, "gpus": [{"memoryMiB": 64, "reservedMiB": 64}]})"),
            place + "is faulty: gpus[0].reservedMiB should be less than memoryMiB.");
}

TEST(NodeCodec, GpusBeyondTheLimitAreCountedAndCostTheNodeNothingElse) {
  const auto [node, problem] = Decode(decode_node, "status: {allocatable: {nvidia.com/gpu: 515}}");
  EXPECT_EQ(problem, "");
  EXPECT_EQ(node.gpus.size(), 512U);
  EXPECT_EQ(node.omitted_gpus, 3);
}

TEST(NodeCodec, ReadsTheFeaturesThatItsKubeletDeclares) {
  EXPECT_EQ(Decode(decode_node, "status: {declaredFeatures: [One, Two]}").value.declared_features,
            (std::vector<std::string>{"One", "Two"}));
}

TEST(NodeCodec, ACordonIsATaintAndAPreferenceIsNot) {
  const Node node = Decode(decode_node, R"(
spec: {unschedulable: true, taints: [{key: a, effect: PreferNoSchedule}, {key: b, value: c, effect: NoExecute}]})")
                        .value;
  EXPECT_TRUE(node.taints ==
              (std::vector<Taint>{{"b", "c", "NoExecute"},
                                  {"node.kubernetes.io/unschedulable", "", "NoSchedule"}}));
}

}  // namespace
}  // namespace kerf::test
