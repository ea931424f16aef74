#include <fmt/format.h>
#include <gmock/gmock.h>

#include "k8s/objects/pod_codec.h"
#include "support/decoding.h"
#include "support/scheduler/manifest_cluster.h"

namespace kerf::test {
namespace {

// Returns the resources that the webhook would write for this request, or else the problem with it.
std::string Translated(const std::string& limits, const std::string& annotations = "") {
  const auto [pod, problem] = Decode(decode_pod, "{metadata: {annotations: {" + annotations +
                                                     "}}, spec: {" + Limits(limits) + "}}");
  if (!problem.empty()) return problem;
  if (pod.dialect() == nullptr) return "native";
  std::vector<std::string> amounts;
  for (const auto& [name, amount] : pod.gpu_containers.at(0).request.native_amounts()) {
    amounts.push_back(fmt::format("{}: {}", name, amount));
  }
  std::string native = fmt::format("{}", fmt::join(amounts, ", "));
  const auto again = Decode(decode_pod, "{metadata: {annotations: {" + annotations + "}}, spec: {" +
                                            Limits(native) + "}}");
  EXPECT_TRUE(again.problem.empty() && again.value.dialect() == nullptr &&
              again.value.pod.request == pod.pod.request)
      << native << " means something else";
  return native;
}

TEST(Dialects, Hami) {
  EXPECT_EQ(Translated("nvidia.com/gpu: 1"), "native");
  EXPECT_EQ(Translated("nvidia.com/gpu: 2, nvidia.com/gpumem: 3k, nvidia.com/gpucores: 30"),
            "kerf.dev/gpu-count: 2, kerf.dev/gpu-memory: 6000, kerf.dev/gpu-milli: 600");
  EXPECT_EQ(Translated("nvidia.com/gpumem-percentage: 50"),
            "kerf.dev/gpu-memory-milli: 500, kerf.dev/gpu-milli: 1");
  // If a pod requests no memory, HAMi gives it all of the GPU's.
  EXPECT_EQ(Translated("nvidia.com/gpu: 1, nvidia.com/gpucores: 30"),
            "kerf.dev/gpu-memory-milli: 1000, kerf.dev/gpu-milli: 300");
  EXPECT_EQ(Translated("nvidia.com/gpu: 2, nvidia.com/gpumem-percentage: 100"),
            "nvidia.com/gpu: 2");
  EXPECT_THAT(Translated("nvidia.com/gpucores: 101"), testing::EndsWith("but the limit is 100."));
}

TEST(Dialects, Volcano) {
  EXPECT_EQ(
      Translated(
          "volcano.sh/vgpu-number: 1, volcano.sh/vgpu-memory: 3000, volcano.sh/vgpu-cores: 50"),
      "kerf.dev/gpu-memory: 3000, kerf.dev/gpu-milli: 500");
  EXPECT_EQ(Translated("volcano.sh/vgpu-number: 2"), "nvidia.com/gpu: 2");
}

TEST(Dialects, Koordinator) {
  EXPECT_EQ(Translated("koordinator.sh/gpu: 50"), "kerf.dev/gpu-milli: 500");
  EXPECT_EQ(Translated("koordinator.sh/gpu: 200"), "nvidia.com/gpu: 2");
  EXPECT_EQ(Translated("koordinator.sh/gpu-core: 60, koordinator.sh/gpu-memory: 4Gi"),
            "kerf.dev/gpu-memory: 4096, kerf.dev/gpu-milli: 600");
  EXPECT_EQ(Translated("koordinator.sh/gpu.shared: 2, koordinator.sh/gpu-core: 100, "
                       "koordinator.sh/gpu-memory-ratio: 60"),
            "kerf.dev/gpu-count: 2, kerf.dev/gpu-memory-milli: 600, kerf.dev/gpu-milli: 1000");
  EXPECT_THAT(Translated("koordinator.sh/gpu: 150"), testing::HasSubstr("does not divide"));
  EXPECT_THAT(Translated("koordinator.sh/gpu-core: 50"), testing::HasSubstr("needs gpu-memory"));
}

TEST(Dialects, Kai) {
  EXPECT_EQ(Translated("", "gpu-fraction: '0.5'"), "kerf.dev/gpu-milli: 500");
  EXPECT_EQ(Translated("", "gpu-memory: '2000', gpu-fraction-num-devices: '2'"),
            "kerf.dev/gpu-count: 2, kerf.dev/gpu-memory: 4000, kerf.dev/gpu-milli: 2");
  EXPECT_THAT(Translated("", "gpu-fraction: '1.5'"), testing::HasSubstr("up to 1"));
  EXPECT_THAT(Translated("nvidia.com/gpu: 1", "gpu-fraction: '0.5'"),
              testing::HasSubstr("other GPUs"));
  EXPECT_THAT(Translated("", "gpu-fraction: '0.5', gpu-fraction-container-name: typo"),
              testing::HasSubstr("does not have"));
}

TEST(Dialects, FgdsSimulator) {
  EXPECT_EQ(Translated("", "alibabacloud.com/gpu-milli: '500', alibabacloud.com/gpu-count: '1'"),
            "kerf.dev/gpu-milli: 500");
  EXPECT_EQ(Translated("", "alibabacloud.com/gpu-milli: '1000', alibabacloud.com/gpu-count: '2'"),
            "nvidia.com/gpu: 2");
  EXPECT_EQ(Translated("", "alibabacloud.com/gpu-milli: '0', alibabacloud.com/gpu-count: '0'"),
            "native");
}

TEST(Dialects, MemoryAloneSetsNoComputeAside) {
  EXPECT_EQ(Translated("kerf.dev/gpu-memory: 8192"),
            "kerf.dev/gpu-memory: 8192, kerf.dev/gpu-milli: 1");
}

}  // namespace
}  // namespace kerf::test
