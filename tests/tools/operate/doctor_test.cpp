#include <gmock/gmock.h>

#include "support/decoding.h"
#include "tools/operate/doctor/checks.h"
#include "tools/operate/doctor/survey_codec.h"

namespace kerf::doctor {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A cluster with one GPU node, on which all of Kerf works.
Survey HealthySurvey() {
  const auto component = [](const std::string& pod, std::vector<std::string> arguments) {
    return Component{.arguments = std::move(arguments),
                     .pods = std::vector{PodState{"kerf-system/" + pod, "gpu-1"}}};
  };
  return {.version_text = "v1.34.1",
          .version = {1, 34},
          .serves_claims = true,
          .kerf_kinds =
              std::set<std::string>{"colocationprofiles", "migrations", "nodeusages", "topologies",
                                    "queues", "reservations", "maintenancewindows", "nodegroups"},
          .name_space = "kerf-system",
          .installation = Installation{component("scheduler", {}), component("webhook", {}),
                                       component("agent", {"--dra=true"})},
          .leader = Leader{"scheduler_1", true},
          .gpu_nodes = std::vector{
              GpuNode{.name = "gpu-1",
                      .labels = Labels({Labels::Entry("nvidia.com/gpu.present", "true")}),
                      .runtime = "containerd",
                      .runtime_version = {2, 1},
                      .advertises_gpus = true,
                      .inventory = Inventory{.gpus = 2, .enforcement = "library"}}}};
}

class Doctor : public testing::Test {
 protected:
  // Returns each finding that is not ok, as "STATUS CHECK: MESSAGE REMEDY".
  std::vector<std::string> problems() const {
    std::vector<std::string> lines;
    for (const Finding& finding : diagnose(survey)) {
      EXPECT_EQ(finding.remedy.empty(), finding.status == Status::kOk) << finding.message;
      if (finding.status == Status::kOk) continue;
      lines.push_back(fmt::format("{} {}: {} {}", name_of(finding.status), finding.check,
                                  finding.message, finding.remedy));
    }
    return lines;
  }

  static auto is(const char* status_and_check, const char* words) {
    return AllOf(testing::StartsWith(status_and_check), HasSubstr(words));
  }

  Component& agent() { return *survey.installation->agent; }
  Component& webhook() { return *survey.installation->webhook; }
  GpuNode& node() { return survey.gpu_nodes->front(); }

  Survey survey = HealthySurvey();
};

TEST_F(Doctor, AHealthyClusterHasNoTroubleBeforeOrAfterTheInstall) {
  EXPECT_THAT(problems(), IsEmpty());
  survey.installation = Installation();
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Doctor, AnOldClusterFails) {
  survey.version = parse_version("v1.31.9-eks-5d4a308");
  EXPECT_THAT(problems(), ElementsAre(is("failure version", "1.32 or later")));
  survey.version = parse_version("v1.32.0-gke.1");
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Doctor, APlatformIsAdvisedBeforeTheInstallAndBlamedAfterIt) {
  survey.platform = Platform::kGke;
  EXPECT_THAT(problems(), IsEmpty());
  survey.webhook_dry_run =
      WebhookDryRun{WebhookDryRun::Outcome::kUnreachable, "default", "timeout"};
  agent().pods->clear();
  agent().creation_error = "insufficient quota to match these scopes";
  EXPECT_THAT(problems(), ElementsAre(is("failure webhook", "webhook.port=10250"),
                                      is("failure agent", "--set platform=gke")));
  survey.installation = Installation();
  EXPECT_THAT(problems(), ElementsAre(is("warning platform", "--set platform=gke")));
}

TEST_F(Doctor, APlatformsOwnLabelIsEnoughForTheAgent) {
  survey.installation = Installation();
  node() = test::Decode(decode_gpu_node,
                        "metadata: {name: a, labels: {kubernetes.azure.com/accelerator: nvidia}}")
               .value.value();
  EXPECT_THAT(problems(), ElementsAre(is("warning agent", "nvidia.com/gpu.present=true")));
  survey.platform = Platform::kAks;
  EXPECT_THAT(problems(), ElementsAre(is("warning platform", "--set platform=aks")));
}

TEST_F(Doctor, ALeaseThatIsNotRenewedIsNoLeader) {
  survey.leader->is_renewing = false;
  survey.installation->scheduler->pods->front().problem = "ImagePullBackOff";
  EXPECT_THAT(problems(), ElementsAre(is("failure scheduler", "image.repository")));
}

TEST_F(Doctor, NodesWithTheSameTroubleShareAFinding) {
  for (int number = 2; number <= 8; ++number) {
    survey.gpu_nodes->push_back({.name = fmt::format("gpu-{}", number)});
  }
  EXPECT_THAT(problems(), ElementsAre(is("failure agent", "gpu-6 and 2 more, no agent runs")));
}

TEST_F(Doctor, ANodeThatIsLeftToAnotherPluginIsOnlyAWarning) {
  survey.gpu_nodes->push_back({.name = "old", .advertises_gpus = true});
  survey.other_drivers = std::vector{OtherGpuDriver{"old", "the pod kube-system/plugin-1"}};
  EXPECT_THAT(problems(), ElementsAre(is("warning agent", "On old, another plugin")));
  survey.other_drivers->push_back({"gpu-1", "the pod kube-system/plugin-2"});
  EXPECT_THAT(problems(), testing::Contains(is("failure rivals", "kube-system/plugin-2")));
}

TEST_F(Doctor, AmdsPluginIsARivalOnlyOfAnAgentThatServesAmdsGpus) {
  survey.other_drivers = std::vector{OtherGpuDriver{"gpu-1", "the pod a/b", GpuVendor::kAmd}};
  EXPECT_THAT(problems(), testing::IsEmpty());
  node().inventory = Inventory{.gpus = 2, .enforcement = "off", .vendor = GpuVendor::kAmd};
  EXPECT_THAT(problems(), testing::Contains(is("failure rivals", "a/b")));
  survey.other_drivers->clear();
  EXPECT_THAT(problems(), ElementsAre(is("warning", "only the watchdog")));
}

TEST_F(Doctor, CdiNeedsARecentContainerd) {
  node().runtime_version = parse_version("containerd://1.6.20");
  EXPECT_THAT(problems(), ElementsAre(is("warning runtime", "pods with ResourceClaims")));
  survey.installation->list_strategies = "cdi-cri";
  EXPECT_THAT(problems(), ElementsAre(is("failure runtime", "too old for CDI")));
  node().runtime_version = {1, 7};
  EXPECT_THAT(problems(), ElementsAre(is("warning runtime", "enable_cdi")));
}

TEST_F(Doctor, TheRuntimeClassMustExistAndIsSuggestedWhereItDoes) {
  survey.runtime_classes = std::set<std::string>{"nvidia"};
  EXPECT_THAT(problems(), ElementsAre(is("warning runtime", "webhook.runtimeClass=nvidia")));
  webhook().arguments = {"--runtime-class", "nvidia"};
  EXPECT_THAT(problems(), IsEmpty());
  survey.runtime_classes->clear();
  EXPECT_THAT(problems(), ElementsAre(is("failure runtime", "does not exist")));
}

TEST_F(Doctor, AnOperatorInCdiModeNeedsAnAgentThatUsesCdi) {
  survey.gpu_operator = test::Decode(decode_gpu_operator, R"(
spec: {cdi: {enabled: true}, devicePlugin: {enabled: false}, gfd: {enabled: false}})")
                            .value;
  EXPECT_THAT(problems(), ElementsAre(is("warning gpu-operator", "agent.gpuOperator=true"),
                                      is("failure gpu-operator", "deviceListStrategy=cdi-cri")));
  agent().arguments = {"--gpu-operator"};
  survey.installation->list_strategies =
      decode_list_strategies("flags: {plugin: {deviceListStrategy: [envvar, cdi-cri]}}").value();
  EXPECT_THAT(problems(), IsEmpty());
  survey.gpu_operator = GpuOperator();
  EXPECT_THAT(problems(), ElementsAre(is("warning gpu-operator", "devicePlugin.enabled=false"),
                                      is("warning gpu-operator", "gfd.enabled=false")));
}

TEST_F(Doctor, EnforcementIsComparedWithWhatWasAskedFor) {
  agent().arguments = {"--enforce=mps"};
  EXPECT_THAT(problems(), ElementsAre(is("warning enforcement", "although mps was asked for")));
  (*node().inventory)->enforcement = "off";
  EXPECT_THAT(problems(), ElementsAre(is("failure enforcement", "nothing holds")));
  agent().arguments.emplace_back("--enforce=off");
  EXPECT_THAT(problems(), ElementsAre(is("warning enforcement", "agent.enforce=auto")));
}

TEST_F(Doctor, WhatCannotBeReadIsSkippedAndTheRestGoesOn) {
  survey.gpu_nodes = failed("HTTP 403");
  survey.leader->holder.clear();
  EXPECT_THAT(problems(),
              ElementsAre(is("failure scheduler", "no leader"), is("skipped agent", "HTTP 403")));
}

TEST(DoctorRivals, OnlyAPluginForGpusCompetesWithTheAgent) {
  const auto vendor_of = [](const char* image, const char* folder) {
    return test::Decode(
               vendor_of_other_plugin,
               fmt::format(
                   "spec: {{containers: [{{image: {}}}], volumes: [{{hostPath: {{path: {}}}}}]}}",
                   image, folder))
        .value;
  };
  const char* plugins = "/var/lib/kubelet/device-plugins";
  EXPECT_EQ(vendor_of("nvcr.io/nvidia/k8s-device-plugin", plugins), GpuVendor::kNvidia);
  EXPECT_TRUE(vendor_of("projecthami/hami", plugins));
  // Feature discovery uses the plugin's image, but does not mount the plugin folder.
  EXPECT_FALSE(vendor_of("nvcr.io/nvidia/k8s-device-plugin", "/sys"));
  EXPECT_EQ(vendor_of("rocm/k8s-device-plugin", plugins), GpuVendor::kAmd);
  EXPECT_FALSE(vendor_of("nvcr.io/nvidia/mellanox/k8s-rdma-shared-dev-plugin", plugins));
}

}  // namespace
}  // namespace kerf::doctor
