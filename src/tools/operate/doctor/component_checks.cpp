// The checks of Kerf's own three programs.

#include <algorithm>
#include <map>

#include <absl/strings/match.h>

#include "base/text.h"
#include "model/gpu_vendor.h"
#include "tools/operate/doctor/checks.h"

namespace kerf::doctor {
namespace {

std::string remedy_for_refused_pods(const Survey& survey) {
  if (survey.platform == Platform::kGke) return "Run helm upgrade with --set platform=gke.";
  if (survey.platform == Platform::kOpenShift) {
    return "Run helm upgrade with --set platform=openshift.";
  }
  return fmt::format(
      "Exempt the namespace from that rule. For Pod Security: kubectl label --overwrite namespace "
      "{} pod-security.kubernetes.io/enforce=privileged",
      survey.name_space);
}

std::string remedy_for_pod(const PodState& pod) {
  if (absl::StrContains(pod.problem, "Image")) {
    return "Set image.repository, image.tag and image.pullSecrets so that the nodes can pull it.";
  }
  const std::size_t slash = pod.name.find('/');
  return fmt::format(
      "See why with: kubectl -n {} {} {}", pod.name.substr(0, slash),
      pod.node.empty() || pod.problem == "ContainerCreating" ? "describe pod" : "logs",
      pod.name.substr(slash + 1));
}

// Returns the failure of a Deployment that shows `symptom`, with the cause if its pods reveal one.
Finding explain_outage(const Survey& survey, const Component& component, const std::string& symptom,
                       const std::string& remedy_if_pods_are_ready) {
  if (!component.pods) return {Status::kFailure, symptom, remedy_if_pods_are_ready};
  const std::vector<PodState>& pods = *component.pods;
  if (pods.empty() && !component.creation_error.empty()) {
    return {Status::kFailure,
            fmt::format("{} Its pods are refused: {}", symptom, component.creation_error),
            remedy_for_refused_pods(survey)};
  }
  if (pods.empty()) {
    return {Status::kFailure, symptom + " It has no pod.",
            fmt::format("See why with: kubectl -n {} describe deployments", survey.name_space)};
  }
  if (std::ranges::any_of(pods, [](const PodState& pod) { return pod.problem.empty(); })) {
    return {Status::kFailure, symptom, remedy_if_pods_are_ready};
  }
  return {Status::kFailure,
          fmt::format("{} None of its pods is ready ({}).", symptom, pods.front().problem),
          remedy_for_pod(pods.front())};
}

// Returns the findings for a Deployment that works: `ok_message`, and a warning for each replica
// that is not ready.
Findings with_unready_replicas(const Component& component, std::string ok_message) {
  Findings findings = {{Status::kOk, std::move(ok_message)}};
  for (const PodState& pod : component.pods.value_or(std::vector<PodState>())) {
    if (pod.problem.empty()) continue;
    findings.push_back({Status::kWarning,
                        fmt::format("The replica {} does not work ({}).", pod.name, pod.problem),
                        remedy_for_pod(pod)});
  }
  return findings;
}

std::string remedy_for_unreachable_webhook(const Survey& survey, const std::string& message) {
  if (absl::StrContains(message, "x509")) {
    return "The API server does not trust the webhook's certificate. The webhook publishes its "
           "own CA bundle, and its log says why that fails.";
  }
  if (survey.platform == Platform::kGke) {
    return "Set webhook.port=10250, which the firewall of a private cluster lets through.";
  }
  if (survey.platform == Platform::kEks) {
    return "Set webhook.hostNetwork=true if the pods are on an overlay network, and open "
           "webhook.port to the control plane in the nodes' security group.";
  }
  return "Let the API server reach webhook.port of the pods, through any firewall or "
         "NetworkPolicy. If it cannot reach pods at all, set webhook.hostNetwork=true.";
}

// Whether the chart's default values, with the right `platform`, put the agent on this node.
bool has_default_agent_label(const Survey& survey, const GpuNode& node) {
  const auto has = [&node](std::string_view key, std::string_view wanted) {
    const std::string* value = node.labels.find(key);
    return value != nullptr && *value == wanted;
  };
  const Platform platform = survey.platform;
  const auto is_marked = [&has](GpuVendor vendor) { return has(gpu_node_label(vendor), "true"); };
  return std::ranges::any_of(kGpuVendors, is_marked) ||
         has("feature.node.kubernetes.io/pci-10de.present", "true") ||
         (platform == Platform::kGke && has("gke-no-default-nvidia-gpu-device-plugin", "true")) ||
         (platform == Platform::kEks &&
          has("karpenter.k8s.aws/instance-gpu-manufacturer", "nvidia")) ||
         (platform == Platform::kAks && has("kubernetes.azure.com/accelerator", "nvidia"));
}

const char* remedy_for_unlabelled_nodes(const Survey& survey) {
  return survey.platform == Platform::kGke
             ? "Give their node pool the label gke-no-default-nvidia-gpu-device-plugin=true."
             : "Label each with nvidia.com/gpu.present=true or amd.com/gpu.present=true, or name a "
               "label of theirs in agent.gpuNodeLabels.";
}

// Returns what is wrong with the agent on one node, if anything. The message is a clause that
// completes "On NODES, ...".
std::optional<Finding> check_agent_on(const Survey& survey, const Component& agent,
                                      const GpuNode& node, const PodState* pod) {
  if (!node.is_ready) {
    return {{Status::kWarning, "the node is not ready", "See why with: kubectl describe node"}};
  }
  if (pod == nullptr) {
    if (!agent.creation_error.empty() && agent.pods->empty()) {
      return {{Status::kFailure, "the agent's pod is refused: " + agent.creation_error,
               remedy_for_refused_pods(survey)}};
    }
    const char* remedy =
        has_default_agent_label(survey, node)
            ? "Make platform, agent.gpuNodeLabels, agent.nodeSelector and agent.tolerations "
              "fit these nodes."
            : remedy_for_unlabelled_nodes(survey);
    if (node.advertises_gpus && !node.inventory) {
      return {{Status::kWarning, "another plugin serves the GPUs, so there are no shares", remedy}};
    }
    return {{Status::kFailure, "no agent runs", remedy}};
  }
  if (!pod->problem.empty()) {
    return {{Status::kFailure, fmt::format("the agent does not work ({})", pod->problem),
             remedy_for_pod(*pod)}};
  }
  if (!node.inventory || !*node.inventory) {
    return {{Status::kFailure,
             node.inventory ? "the inventory is faulty: " + node.inventory->error().message
                            : "the agent has published no inventory",
             remedy_for_pod(*pod)}};
  }
  const Inventory& inventory = **node.inventory;
  if (inventory.gpus == 0) {
    return {{Status::kFailure, "the agent finds no GPU",
             "Install the GPUs' driver. If NVIDIA's is installed, set agent.driverRoot to where it "
             "is."}};
  }
  if (!inventory.faults.empty()) {
    return {{Status::kWarning,
             fmt::format("some GPUs are unhealthy ({})", some_of(inventory.faults)),
             "Drain them with kerf drain, and have them reset or replaced."}};
  }
  if (inventory.warnings.empty()) return std::nullopt;
  return {
      {Status::kWarning, "the agent warns: " + some_of(inventory.warnings), remedy_for_pod(*pod)}};
}

Findings check_running_agents(const Survey& survey, const Component& agent) {
  if (!agent.pods) return {skipped("the agent's pods", agent.pods.error())};
  std::map<std::string, const PodState*> pods_by_node;
  for (const PodState& pod : *agent.pods) pods_by_node[pod.node] = &pod;
  // Nodes with the same problem share one finding.
  std::map<std::string, std::pair<Finding, std::vector<std::string>>> problems;
  for (const GpuNode& node : *survey.gpu_nodes) {
    if (const auto finding = check_agent_on(survey, agent, node, pods_by_node[node.name])) {
      auto& [first, nodes] = problems[finding->message];
      if (nodes.empty()) first = *finding;
      nodes.push_back(node.name);
    }
  }
  Findings findings;
  for (const auto& [message, problem] : problems) {
    findings.push_back(problem.first);
    findings.back().message = fmt::format("On {}, {}.", some_of(problem.second), message);
  }
  if (!findings.empty()) return findings;
  return {{Status::kOk, fmt::format("The agent runs on every GPU node ({}).",
                                    count_of(survey.gpu_nodes->size(), "node"))}};
}

}  // namespace

Findings check_scheduler(const Survey& survey) {
  if (!survey.is_installed()) return {};
  const Component* scheduler = survey.find(&Installation::scheduler);
  if (scheduler == nullptr) {
    return {{Status::kFailure, "The scheduler's Deployment is missing.",
             "Run helm upgrade, which creates it again."}};
  }
  const std::string read_the_log =
      fmt::format("See why with: kubectl -n {} logs deployment/kerf-scheduler", survey.name_space);
  if (scheduler->flag("--leader-elect") == "false") {
    if (!scheduler->pods) return {skipped("the scheduler's pods", scheduler->pods.error())};
    const auto ready = std::ranges::count(*scheduler->pods, "", &PodState::problem);
    if (ready == 1) return {{Status::kOk, "One scheduler runs, without leader election."}};
    return {explain_outage(
        survey, *scheduler, fmt::format("{} schedulers run without leader election.", ready),
        "Set scheduler.replicas=1, or two schedulers may hand out the same GPU.")};
  }
  if (!survey.leader) return {skipped("the scheduler's Lease", survey.leader.error())};
  if (survey.leader->holder.empty() || !survey.leader->is_renewing) {
    return {explain_outage(survey, *scheduler, "The scheduler has no leader.", read_the_log)};
  }
  return with_unready_replicas(*scheduler, fmt::format("The leader is {}.", survey.leader->holder));
}

Findings check_webhook(const Survey& survey) {
  using Outcome = WebhookDryRun::Outcome;
  if (!survey.is_installed()) return {};
  const Component* webhook = survey.find(&Installation::webhook);
  if (webhook == nullptr) {
    return {{Status::kWarning,
             "The webhook is off, so only pods that name kerf as their scheduler reach it.",
             "Set webhook.enabled=true."}};
  }
  if (!survey.webhook_dry_run) {
    Finding finding =
        skipped("the webhook with a dry run of a pod", survey.webhook_dry_run.error());
    finding.remedy = "Give --trial-namespace a namespace where you can create a GPU pod.";
    return {finding};
  }
  const WebhookDryRun& dry_run = *survey.webhook_dry_run;
  const std::string let_it_through = remedy_for_unreachable_webhook(survey, dry_run.message);
  switch (dry_run.outcome) {
    case Outcome::kCompleted:
      break;
    case Outcome::kUnreachable:
      return {explain_outage(
          survey, *webhook,
          fmt::format("The API server cannot call the webhook, and refuses GPU pods ({}).",
                      dry_run.message),
          let_it_through)};
    case Outcome::kUnchanged:
      return {explain_outage(
          survey, *webhook,
          fmt::format("A GPU pod in the namespace {} was not given to Kerf.", dry_run.name_space),
          "If the webhook is meant to ignore that namespace, give --trial-namespace another. " +
              let_it_through)};
    case Outcome::kRefused:
      return {{Status::kFailure, "The webhook refuses a plain GPU pod: " + dry_run.message,
               "Use the chart and the image of one version of Kerf."}};
  }
  return with_unready_replicas(*webhook, "In a dry run, the webhook assigned a GPU pod to Kerf.");
}

Findings check_agent(const Survey& survey) {
  if (!survey.installation) return {};
  const Component* agent = survey.find(&Installation::agent);
  if (survey.is_agent_off()) {
    return {{Status::kWarning, "The agent is off, so there are whole GPUs but no shares.",
             "Set agent.enabled=true, and remove the current device plugin."}};
  }
  if (!survey.gpu_nodes) return {skipped("the nodes", survey.gpu_nodes.error())};
  if (survey.gpu_nodes->empty()) {
    return {{Status::kWarning, "No node shows a sign of a GPU.",
             "If there are GPU nodes, label each with nvidia.com/gpu.present=true or "
             "amd.com/gpu.present=true."}};
  }
  if (agent != nullptr) return check_running_agents(survey, *agent);
  std::vector<std::string> unlabelled;
  for (const GpuNode& node : *survey.gpu_nodes) {
    if (!has_default_agent_label(survey, node)) unlabelled.push_back(node.name);
  }
  if (unlabelled.empty()) {
    return {{Status::kOk, fmt::format("The agent would run on every GPU node ({}).",
                                      count_of(survey.gpu_nodes->size(), "node"))}};
  }
  return {{Status::kWarning,
           fmt::format("The agent would not run on these GPU nodes: {}.", some_of(unlabelled)),
           remedy_for_unlabelled_nodes(survey)}};
}

}  // namespace kerf::doctor
