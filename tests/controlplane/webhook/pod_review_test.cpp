#include "controlplane/webhook/pod_review.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/json_output.h"
#include "controlplane/webhook/tier_patch.h"
#include "k8s/json/document_file.h"
#include "support/results.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/viewed_cluster.h"

namespace kerf::test {
namespace {

using ClaimApi = ClusterFeatures::ClaimApi;
using testing::HasSubstr;

constexpr const char* kWithAClaim = "resourceClaims: [{name: c, resourceClaimName: link}], ";

// The result of passing a pod through both of the webhook's reviews.
struct Admitted {
  std::optional<std::string> denial;
  std::string warnings;
  bool is_changed = false;
  std::string scheduler;
  std::string object;
};

Admitted Admit(const std::string& pod, const ClusterFeatures& cluster = {ClaimApi::kServed}) {
  const DocumentFile file = ValueOf(DocumentFile::parse(pod, "test"));
  const Review mutation = mutate_pod(file.documents().front(), {}, cluster);
  if (mutation.denial) return {mutation.denial};
  JsonValue object = JsonValue::parse(file.documents().front().dump());
  if (!mutation.patch.empty()) object = object.patch(JsonValue::parse(mutation.patch));
  JsonDocument document;
  const Json mutated = document.parse(to_json_text(object)).value();
  const Review validation = validate_pod(mutated, {}, cluster);
  EXPECT_EQ(validation.denial, std::nullopt) << pod;
  EXPECT_EQ(mutate_pod(mutated, {}, cluster).patch, "") << pod;
  return {validation.denial, fmt::format("{}", fmt::join(validation.warnings, " ")),
          !mutation.patch.empty(), mutated["spec"]["schedulerName"].text(), to_json_text(object)};
}

std::string DefaultPod(const std::string& spec, const std::string& metadata = "") {
  return PodManifest("default-scheduler", "p", spec, metadata);
}

TEST(PodReview, OfKubernetesOwnGangsThoseWithAWorkloadRefStayWithKubeScheduler) {
  const std::string whole_gpus = Limits("nvidia.com/gpu: 2");
  const Admitted grouped =
      Admit(DefaultPod("schedulingGroup: {podGroupName: ring}, " + whole_gpus));
  EXPECT_TRUE(grouped.is_changed);
  EXPECT_EQ(grouped.warnings, "");

  const std::string ref = "workloadRef: {name: ring}, ";
  const Admitted whole = Admit(DefaultPod(ref + whole_gpus));
  EXPECT_FALSE(whole.denial || whole.is_changed);
  EXPECT_THAT(whole.warnings, HasSubstr("stays with default-scheduler"));
  EXPECT_THAT(Admit(DefaultPod(ref + Limits("kerf.dev/gpu-milli: 300"))).denial,
              testing::Optional(HasSubstr("spec.workloadRef")));
  EXPECT_THAT(Admit(PodManifest("kerf", "p", ref + whole_gpus)).warnings,
              HasSubstr("cannot judge spec.workloadRef"));
}

TEST(PodReview, APodWithAClaimIsTakenOnlyWhereKerfCanAllocateIt) {
  const std::string pod = DefaultPod(kWithAClaim + Limits("nvidia.com/gpu: 1"));
  EXPECT_EQ(Admit(pod, {ClaimApi::kServed}).scheduler, "kerf");
  for (const ClaimApi api : {ClaimApi::kNotServed, ClaimApi::kUnknown}) {
    EXPECT_EQ(Admit(pod, {api}).scheduler, "default-scheduler");
  }
  // A webhook that cannot read the cluster does not refuse a share on a guess.
  const std::string share = DefaultPod(kWithAClaim + Limits("kerf.dev/gpu-milli: 300"));
  EXPECT_EQ(Admit(share, {ClaimApi::kUnknown}).scheduler, "kerf");
  EXPECT_THAT(Admit(share, {ClaimApi::kNotServed}).denial, testing::Optional(HasSubstr("1.34")));
}

TEST(PodReview, AResourceThatADeviceClassServesStaysWithKubeScheduler) {
  const ClusterFeatures cluster{ClaimApi::kServed,
                                {{"cards", "nvidia.com/gpu"}, {"links", "acme.io/nic"}}};
  for (const char* limits : {"nvidia.com/gpu: 1", "nvidia.com/gpu-t4: 1, acme.io/nic: 1",
                             "nvidia.com/gpu-t4: 1, deviceclass.resource.kubernetes.io/any: 1"}) {
    EXPECT_EQ(Admit(DefaultPod(Limits(limits)), cluster).scheduler, "default-scheduler") << limits;
  }
  EXPECT_EQ(Admit(DefaultPod(Limits("nvidia.com/gpu-t4: 1")), cluster).scheduler, "kerf");
  EXPECT_EQ(Admit(DefaultPod(Limits("kerf.dev/gpu-milli: 300")), cluster).scheduler, "kerf");
}

TEST(PodReview, AGpuMemoryAnnotationIsARequestOnlyForKerfOrKai) {
  for (const std::string annotation :
       {"gpu-memory: 48Gi", "gpu-memory: '4096'", "gpu-fraction: half"}) {
    const std::string metadata = "annotations: {" + annotation + "}";
    const Admitted plain = Admit(DefaultPod(Limits("cpu: 1"), metadata));
    EXPECT_FALSE(plain.denial || plain.is_changed) << annotation;
    EXPECT_EQ(Admit(DefaultPod(Limits("nvidia.com/gpu: 1"), metadata)).scheduler, "kerf")
        << annotation;
  }
  for (const char* scheduler : {"kerf", "kai-scheduler"}) {
    EXPECT_THAT(
        Admit(PodManifest(scheduler, "p", Limits(""), "annotations: {gpu-memory: 48Gi}")).denial,
        testing::Optional(HasSubstr("number of MiB")));
    EXPECT_THAT(
        Admit(PodManifest(scheduler, "p", Limits(""), "annotations: {gpu-memory: '4096'}")).object,
        HasSubstr(R"("kerf.dev/gpu-memory":"4096")"));
  }
}

TEST(PodReview, AFaultIsRefusedOnlyIfThePodWasWrittenForKerf) {
  const std::string whole = Limits("nvidia.com/gpu: 1");
  const Admitted others =
      Admit(DefaultPod(whole, "annotations: {gang.scheduling.koordinator.sh/min-available: '3'}"));
  EXPECT_FALSE(others.denial || others.is_changed);
  EXPECT_TRUE(Admit(DefaultPod(whole, "annotations: {kerf.dev/run-time: soon}")).denial);
}

TEST(PodReview, TiersLeaveThePodsThatKerfCouldNotPlace) {
  const DocumentFile profile = ValueOf(DocumentFile::parse("metadata: {name: all}", "test"));
  ColocationProfiles profiles;
  profiles.profile_changed(profile.documents().front());
  const auto patch_of = [&profiles](const std::string& spec, const std::string& metadata = "") {
    const DocumentFile pod =
        ValueOf(DocumentFile::parse(DefaultPod(spec + Limits("cpu: 1"), metadata), "test"));
    return tier_patch_for(pod.documents().front(), "default", profiles, {ClaimApi::kNotServed});
  };
  EXPECT_THAT(patch_of(""), HasSubstr("schedulerName"));
  EXPECT_EQ(patch_of(kWithAClaim), "");
  EXPECT_EQ(patch_of("workloadRef: {name: ring}, "), "");
  EXPECT_EQ(patch_of("", "annotations: {gpu-memory: 48Gi}"), "");
}

// Returns every combination of a scheduler, a request, an annotation and one more field.
std::vector<std::string> PodsOfEveryKind() {
  const char* gang =
      "labels: {kerf.dev/gang: g}, annotations: {kerf.dev/gang-size: '1', gpu-memory: '900'}";
  std::vector<std::string> pods;
  for (const char* scheduler : {"default-scheduler", "kai-scheduler", "volcano", "homemade"}) {
    for (const char* limits :
         {"cpu: 1", "nvidia.com/gpu: 1", "nvidia.com/gpu: 1, nvidia.com/priority: 0",
          "nvidia.com/gpu: 1, nvidia.com/gpumem: 700", "kerf.dev/gpu-milli: 300",
          "nvidia.com/gpu: 1, nvidia.com/gpu-t4: 1", "koordinator.sh/gpu: 40",
          "nvidia.com/gpu: 1, deviceclass.resource.kubernetes.io/links: 1"}) {
      for (const char* metadata :
           {"", "annotations: {gpu-memory: 48Gi}", "annotations: {gpu-memory: '900'}",
            "annotations: {gpu-fraction: '0.3'}", gang}) {
        for (const char* more : {"", kWithAClaim, "workloadRef: {name: ring}, "}) {
          pods.push_back(PodManifest(scheduler, "p", more + Limits(limits), metadata));
        }
      }
    }
  }
  return pods;
}

// Returns what the live scheduler does with the pod in an empty cluster that has every resource
// that the pod could request.
std::vector<std::string> InAnEmptyCluster(const std::string& pod, bool serves_claims) {
  ViewedCluster cluster({ManifestCluster::NodeYaml(
      "a", "nvidia.com/gpu.product: T4, nvidia.com/gpu.memory: '16000'",
      "nvidia.com/gpu: 2, nvidia.com/gpu-t4: 2, kerf.dev/gpu-milli: 2000")});
  cluster.set_claims_served(serves_claims);
  if (serves_claims) {
    cluster.apply(AClass("links", "acme.io"));
    cluster.apply(ASlice("a", "acme.io", "nodeName: a", "{name: eth}"));
    cluster.apply(AClaim("link", Exactly("links")));
  }
  return cluster.apply(pod);
}

TEST(PodReview, TheSchedulerPlacesEveryPodThatTheWebhookTakes) {
  int taken = 0;
  for (const bool serves_claims : {true, false}) {
    for (const std::string& pod : PodsOfEveryKind()) {
      const Admitted admitted =
          Admit(pod, {serves_claims ? ClaimApi::kServed : ClaimApi::kNotServed});
      if (admitted.denial) {
        EXPECT_THAT(pod,
                    testing::ContainsRegex(
                        "kerf.dev/|gpumem|koordinator.sh/|gpu-fraction|gpu-memory.*kai-scheduler"));
      } else if (admitted.scheduler == "kerf") {
        ++taken;
        EXPECT_THAT(InAnEmptyCluster(admitted.object, serves_claims),
                    testing::ElementsAre(testing::StartsWith("p a")))
            << pod;
      } else {
        EXPECT_FALSE(admitted.is_changed) << pod;
      }
    }
  }
  EXPECT_GT(taken, 100);
}

TEST(PodReview, APodThatNamesKerfIsToldWhileClaimsAreNotServed) {
  ViewedCluster cluster({ManifestCluster::NodeYaml("a")});
  cluster.apply(PodManifest("kerf", "p", kWithAClaim + Limits("cpu: 1")));
  EXPECT_THAT(cluster.set_claims_served(false), testing::ElementsAre(HasSubstr("1.34 or later")));
  EXPECT_THAT(cluster.set_claims_served(false), testing::IsEmpty());
  EXPECT_THAT(cluster.set_claims_served(true), testing::ElementsAre(HasSubstr("no ResourceClaim")));
}

}  // namespace
}  // namespace kerf::test
