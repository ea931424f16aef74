#include "k8s/objects/pod_codec.h"

#include <gtest/gtest.h>

#include "k8s/objects/gpus_annotation.h"
#include "support/decoding.h"
#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

PodObject PodOf(const std::string& yaml) {
  auto [pod, problem] = Decode(decode_pod, yaml);
  EXPECT_EQ(problem, "");
  return pod;
}

std::string WithLimits(const std::string& limits) {
  return "spec: {containers: [{name: main, resources: {limits: {" + limits + "}}}]}\n";
}

TEST(PodCodec, ReadsEachWayOfAskingForGpus) {
  const auto request = [](const std::string& yaml) { return PodOf(yaml).pod.request; };
  EXPECT_TRUE(request(WithLimits("nvidia.com/gpu: 2, cpu: 4, memory: 1Gi")) ==
              APod().gpus(2).cores(4).gib(1).request);
  EXPECT_TRUE(request(WithLimits("nvidia.com/gpu-3070: 3")) == APod().gpus(3).from("3070").request);
  EXPECT_TRUE(request(WithLimits("kerf.dev/gpu-milli: 250")) == APod().share(250).request);
  EXPECT_TRUE(request(WithLimits("kerf.dev/gpu-milli: 1k")) ==
              APod().gpus(1).from("/shares").request);
  EXPECT_TRUE(request(WithLimits("nvidia.com/gpu: 0")) == Request());
  EXPECT_TRUE(request(WithLimits("nvidia.com/gpu: 1") +
                      "metadata: {annotations: {kerf.dev/gpu-models: H100|A100}}") ==
              APod().gpus(1).of("A100").of("H100").request);
}

TEST(PodCodec, TheRequestIsThePeakOfInitContainersSidecarsAndContainers) {
  const Request request = PodOf(R"(
spec:
  overhead: {cpu: 1}
  initContainers:
    - {name: sidecar, restartPolicy: Always, resources: {requests: {cpu: 2, memory: 1Gi}}}
    - {name: init, resources: {requests: {cpu: 10, memory: 1Gi}}}
  containers:
    - {name: a, resources: {requests: {cpu: 1}, limits: {cpu: 50, memory: 2Gi}}}
    - {name: shrinking, resources: {requests: {cpu: 1, memory: 1Gi}}}
status:
  containerStatuses: [{name: shrinking, resources: {requests: {memory: 4Gi}}}])")
                              .pod.request;
  EXPECT_TRUE(request == APod().cores(2 + 10 + 1).gib(1 + 2 + 4).request);
}

TEST(PodCodec, APodLevelRequestStandsForItsContainers) {
  const Request request = PodOf(R"(
spec:
  resources: {requests: {cpu: 8}, limits: {memory: 9Gi}}
  containers: [{name: a, resources: {requests: {cpu: 1, memory: 1Gi}}}])")
                              .pod.request;
  EXPECT_TRUE(request == APod().cores(8).gib(1).request);
}

TEST(PodCodec, ASenselessRequestIsAProblemAndNeverAFreeGpu) {
  const auto problem = [](const std::string& limits) {
    const std::string message = Decode(decode_pod, WithLimits(limits)).problem;
    return message.substr(message.find("\"] ") + 3);
  };
  const std::string range =
      ", but a share of one GPU is from 1 to 1000. For whole GPUs, ask for nvidia.com/gpu.";
  EXPECT_EQ(problem("kerf.dev/gpu-milli: 0"), "is 0" + range);
  EXPECT_EQ(problem("kerf.dev/gpu-milli: 1500"), "is 1500" + range);
  EXPECT_EQ(problem("nvidia.com/gpu: "), "has no value.");
  EXPECT_EQ(problem("nvidia.com/gpu: 0.5"), "is \"0.5\", not a whole number.");
  EXPECT_EQ(problem("kerf.dev/gpu-milli: 5, kerf.dev/gpu-memory: 8Gi"),
            "is \"8Gi\", but it is a number of MiB from 1 to 16777216: 8192 for 8 GiB.");
  EXPECT_EQ(problem("kerf.dev/gpu-milli: 501, kerf.dev/gpu-count: 2"),
            "is 501, which does not divide into 2 equal shares from 1 to 1000.");
}

TEST(PodCodec, EveryConstraintThatCannotBeJudgedHoldsThePodByName) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {WithLimits("kerf.dev/gpu-milli: 5, nvidia.com/gpu: 1"), "more than one resource name"},
      {WithLimits("nvidia.com/gpu-3070: 1, nvidia.com/gpu: 1"), "more than one resource name"},
  };
  for (const auto& [yaml, name] : cases) {
    EXPECT_NE(PodOf(yaml).pod.hold.value_or(Hold()).message.find(name), std::string::npos) << yaml;
  }
}

TEST(PodCodec, TolerationsMatchAsInKubernetes) {
  const auto tolerates = [](const std::string& toleration) {
    const std::vector<Taint> taints = {{"k", "v", "NoSchedule"}};
    return tolerates_all(PodOf("spec: {tolerations: [" + toleration + "]}").pod.request.tolerations,
                         taints);
  };
  for (const char* yes :
       {"{operator: Exists}", "{key: k, operator: Exists}", "{key: k, value: v}"}) {
    EXPECT_TRUE(tolerates(yes)) << yes;
  }
  for (const char* no : {"{key: k}", "{key: j, value: v}", "{key: k, value: v, effect: NoExecute}",
                         "{key: k, operator: Gt, value: v}"}) {
    EXPECT_FALSE(tolerates(no)) << no;
  }
}

TEST(GpusAnnotation, ContainersGetTheirOwnGpusAndAnInitContainerReusesThem) {
  const PodObject pod = PodOf(R"(
spec:
  initContainers: [{name: init, resources: {limits: {nvidia.com/gpu: 1}}}]
  containers:
    - {name: a, resources: {limits: {nvidia.com/gpu: 1}}}
    - {name: plain}
    - {name: b, resources: {limits: {nvidia.com/gpu: 1}}})");
  ASSERT_EQ(pod.pod.request.gpu.count, 2);
  const Node node = ANode("n").with_gpus(4);
  const GpuGrants grants = grants_on(pod.gpu_containers, std::array{&node.gpus[1], &node.gpus[3]});
  const std::string annotation = encode_gpus_annotation(grants);
  EXPECT_EQ(annotation,
            R"({"version":1,"containers":{"a":[{"uuid":"GPU-1","milli":1000,"memoryMiB":16384}],)"
            R"("b":[{"uuid":"GPU-3","milli":1000,"memoryMiB":16384}],)"
            R"("init":[{"uuid":"GPU-1","milli":1000,"memoryMiB":16384}]}})");
  EXPECT_EQ(uuids_by_part(pod.gpu_containers, decode_gpus_annotation(annotation)),
            (std::vector<std::string>{"GPU-1", "GPU-3"}));
}

TEST(GpusAnnotation, OneThatCannotBeReadNamesNoGpu) {
  for (const char* text : {"{", "[]", R"({"version":2,"containers":{"a":[{"uuid":"x"}]}})",
                           R"({"version":1,"containers":{"a":[{"uuid":[]}]}})"}) {
    EXPECT_TRUE(decode_gpus_annotation(text).empty()) << text;
  }
}

}  // namespace
}  // namespace kerf::test
