#include "controlplane/webhook/job_review.h"

#include <algorithm>

#include "base/containers.h"
#include "base/json_output.h"
#include "k8s/fields/names.h"

namespace kerf {
namespace {

// The first rule that matches decides, so the new one goes first. Kubernetes allows a failure
// policy only if a pod is replaced once it has fully ended.
std::string patch_to_ignore_disruptions(const Json& spec) {
  const JsonValue rule = {
      {"action", "Ignore"},
      {"onPodConditions", JsonValue::array({{{"type", "DisruptionTarget"}, {"status", "True"}}})}};
  const auto add = [](const char* path, JsonValue value) {
    return JsonValue{{"op", "add"}, {"path", path}, {"value", std::move(value)}};
  };
  return to_json_text(
      JsonValue::array({spec["podFailurePolicy"]["rules"].exists()
                            ? add("/spec/podFailurePolicy/rules/0", rule)
                            : add("/spec/podFailurePolicy", {{"rules", JsonValue::array({rule})}}),
                        add("/spec/podReplacementPolicy", "Failed")}));
}

// Whether the Job's author has decided what a disruption does, or has left no room for a rule.
bool has_own_policy(const Json& spec) {
  constexpr std::size_t kMaxRulesOfKubernetes = 20;
  const auto is_about_disruptions = [](const Json& rule) {
    return std::ranges::any_of(rule["onPodConditions"].items(), [](const Json& condition) {
      return condition["type"].text() == "DisruptionTarget";
    });
  };
  const std::vector<Json> rules = spec["podFailurePolicy"]["rules"].items();
  return rules.size() >= kMaxRulesOfKubernetes || std::ranges::any_of(rules, is_about_disruptions);
}

}  // namespace

Review mutate_job(const Json& object, const WebhookOptions& options) {
  const Owner job = decode_owner(*WorkloadKinds::built_in().find("batch/v1", "Job"), object);
  const Json pod = object["spec"]["template"]["spec"];
  const std::string toggle = object["metadata"]["annotations"][names::kIgnoreDisruptions].text();
  const std::string scheduler =
      pod["schedulerName"].exists() ? pod["schedulerName"].text() : "default-scheduler";
  const bool is_kerfs = scheduler == names::kScheduler || job.requests_gpus_as_only_kerf_can ||
                        contains(options.take_from, scheduler);
  if (!job.eviction_counts_as_failure || toggle == "false" || has_own_policy(object["spec"]) ||
      (toggle != "true" && !(job.requests_gpus && is_kerfs))) {
    return {};
  }
  const bool may_have_a_policy = pod["restartPolicy"].text() == "Never";
  if (may_have_a_policy && (toggle == "true" || options.ignores_disruptions)) {
    return {.patch = patch_to_ignore_disruptions(object["spec"])};
  }
  // A controller that creates a Job would only write the warning to its log.
  if (!job.controller.kind.empty() || job.settings.preemptibility == Preemptibility::kNever) {
    return {};
  }
  return {
      .warnings = {fmt::format(
          "A preemption would count against this Job's backoffLimit. To prevent that, {}add the "
          "annotation {}: \"true\".",
          may_have_a_policy ? "" : "set restartPolicy: Never and ", names::kIgnoreDisruptions)}};
}

}  // namespace kerf
