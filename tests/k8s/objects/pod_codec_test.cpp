#include "k8s/objects/pod_codec.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"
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

TEST(PodCodec, AnInitContainerRunsBesideOnlyTheSidecarsBeforeIt) {
  const Request request = PodOf(R"(
spec:
  initContainers:
    - {name: early, restartPolicy: Always, resources: {requests: {cpu: 1, memory: 3Gi}}}
    - {name: init, resources: {requests: {cpu: 10}}}
    - {name: late, restartPolicy: Always, resources: {requests: {cpu: 2, memory: 1Gi}}}
  containers: [{name: a, resources: {requests: {cpu: 1}}}])")
                              .pod.request;
  EXPECT_TRUE(request == APod().cores(1 + 10).gib(3 + 1).request);
}

TEST(PodCodec, AQuantityHasAnExponentOrASuffixButNotBoth) {
  EXPECT_EQ(PodOf(WithLimits("memory: 1e3")).pod.request.memory, Bytes(1000));
  EXPECT_EQ(PodOf(WithLimits("memory: 2E3")).pod.request.memory, Bytes(2000));
  for (const std::string limit : {"memory: 1e3Mi", "cpu: 1e3m", "acme.io/nic: 1E1k"}) {
    EXPECT_TRUE(Decode(decode_pod, WithLimits(limit))
                    .problem.ends_with("cannot have both an exponent and a suffix."))
        << limit;
  }
}

// Replaces the part of `yaml` between < and > by `count` copies of it, with their number for #.
std::string Repeated(const std::string& yaml, int count) {
  const std::size_t start = yaml.find('<');
  const std::size_t end = yaml.find('>');
  std::string result = yaml.substr(0, start);
  for (int i = 0; i < count; ++i) {
    std::string item = yaml.substr(start + 1, end - start - 1);
    if (const std::size_t mark = item.find('#'); mark != std::string::npos) {
      item.replace(mark, 1, std::to_string(i));
    }
    result += (i > 0 ? ", " : "") + item;
  }
  return result + yaml.substr(end + 1);
}

constexpr const char* kManyShares =
    "spec: {containers: [<{name: c#, resources: {limits: {kerf.dev/gpu-milli: 1}}}>]}";

TEST(PodLimits, APodIsHeldFromOneItemAboveEachLimit) {
  const std::string required = "requiredDuringSchedulingIgnoredDuringExecution";
  const std::string node_terms =
      "spec: {affinity: {nodeAffinity: {" + required + ": {nodeSelectorTerms: ";
  const std::vector<std::tuple<std::string, int, std::string>> cases = {
      {"containers", 1000, "spec: {containers: [<{name: c#}>]}"},
      {"containers", 1000, "spec: {initContainers: [<{name: c#}>]}"},
      {"containers with GPUs", 256, kManyShares},
      {"GPUs and GPU types in its filters", 256,
       "metadata: {annotations: {nvidia.com/use-gpuuuid: '<GPU-#>'}}\n"
       "spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]}"},
      {"resource names", 256, WithLimits("<acme.io/r#: 1>")},
      {"persistent volumes", 256, "spec: {volumes: [<{persistentVolumeClaim: {claimName: v#}}>]}"},
      {"persistent volumes", 256, "spec: {volumes: [{rbd: {image: i, monitors: [<m#>]}}]}"},
      {"host ports", 1000, "spec: {containers: [{ports: [<{hostPort: 1#}>]}]}"},
      {"tolerations", 256, "spec: {tolerations: [<{key: k#}>]}"},
      {"labels", 1000, "metadata: {labels: {<k#: v>}}"},
      {"pod affinity terms and spread constraints", 64,
       "spec: {affinity: {podAntiAffinity: {" + required + ": [<{topologyKey: k#}>]}}}"},
      {"pod affinity terms and spread constraints", 64,
       "spec: {topologySpreadConstraints: [<{topologyKey: k#}>]}"},
      {"node affinity terms", 1000, node_terms + "[<{}>]}}}}"},
      {"expressions in its selectors", 1000, "spec: {nodeSelector: {<k#: v>}}"},
      {"values in its selectors", 10'000,
       node_terms + "[{matchExpressions: [{key: k, operator: In, values: [<v#>]}]}]}}}}"},
  };
  for (const auto& [items, limit, yaml] : cases) {
    EXPECT_FALSE(PodOf(Repeated(yaml, limit)).pod.hold) << yaml;
    EXPECT_EQ(PodOf(Repeated(yaml, limit + 1)).pod.hold.value_or(Hold()).message,
              fmt::format("The pod has {} {}, and Kerf places a pod with at most {}.",
                          with_commas(limit + 1), items, with_commas(limit)));
  }
}

TEST(PodLimits, ABoundPodAboveTheLimitsKeepsItsWholeRequest) {
  const std::string yaml = "spec: {containers: [<{name: c#, resources: {limits: {cpu: 1m}}}>]}";
  EXPECT_EQ(PodOf(Repeated(yaml, 2000)).as_bound_pod().request.cpu, MilliCpu(2000));
}

TEST(PodLimits, ABoundPodWithTooManySharesIsBookedOnWholeGpus) {
  EXPECT_EQ(PodOf(Repeated(kManyShares, 256)).as_bound_pod().request.total_gpu(), MilliGpu(256));
  PodObject pod = PodOf(Repeated(kManyShares, 300));
  EXPECT_TRUE(pod.as_bound_pod().request == APod().gpus(300).request);
  for (const GpuContainer& container : pod.gpu_containers) {
    pod.grants[container.name] = {{container.position % 2 == 0 ? "GPU-0" : "GPU-1"}};
  }
  EXPECT_TRUE(pod.as_bound_pod().request == APod().gpus(2).request);
  EXPECT_EQ(pod.as_bound_pod().gpu_uuids, (std::vector<std::string>{"GPU-0", "GPU-1"}));
}

TEST(PodLimits, ANameThatKubernetesWouldRefuseIsAProblem) {
  const std::string name(254, 'n');
  for (const std::string& yaml :
       {"spec: {containers: [{name: " + name + "}]}", "metadata: {name: " + name + "}",
        "metadata: {namespace: " + name + "}"}) {
    EXPECT_TRUE(Decode(decode_pod, yaml).problem.ends_with("is over the limit of 253 bytes."));
  }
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
