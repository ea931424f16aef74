// The checks of what the agent depends on or competes with on a node: other device plugins, the
// container runtime, NVIDIA's GPU Operator, and the enforcement of shares.

#include <map>

#include <absl/strings/match.h>

#include "tools/operate/doctor/checks.h"

namespace kerf::doctor {
namespace {

const GpuOperator* find_operator(const Survey& survey) {
  return survey.gpu_operator && *survey.gpu_operator ? &**survey.gpu_operator : nullptr;
}

const Inventory* find_inventory(const GpuNode& node) {
  return node.inventory && *node.inventory ? &**node.inventory : nullptr;
}

bool lists_devices_by_cdi(const Survey& survey) {
  return absl::StrContains(survey.installation->list_strategies, "cdi-");
}

std::optional<std::string> runtime_class_of(const Survey& survey) {
  const Component* webhook = survey.find(&Installation::webhook);
  return webhook != nullptr ? webhook->flag("--runtime-class") : std::nullopt;
}

std::string remedy_for_other_drivers(const Survey& survey) {
  if (const GpuOperator* gpu_operator = find_operator(survey);
      gpu_operator != nullptr && gpu_operator->device_plugin) {
    return "Set devicePlugin.enabled=false in the GPU Operator's chart.";
  }
  if (survey.platform == Platform::kGke) {
    return "Give the node pool the label gke-no-default-nvidia-gpu-device-plugin=true.";
  }
  return "Remove the other plugin's DaemonSet, or keep it off the agent's nodes. To keep that "
         "plugin and do without shares, set agent.enabled=false.";
}

// containerd supports CDI from 1.7, and turns it on by default from 2.0.
Findings check_cdi_support(const Survey& survey) {
  const Component* agent = survey.find(&Installation::agent);
  const bool for_all = lists_devices_by_cdi(survey);
  const bool for_claims =
      survey.serves_claims && (agent == nullptr || agent->flag("--dra") == "true");
  if (!for_all && !for_claims) return {};
  const GpuOperator* gpu_operator = find_operator(survey);
  const bool operator_turns_it_on = gpu_operator != nullptr && gpu_operator->cdi;
  std::vector<std::string> without;
  std::vector<std::string> off_by_default;
  for (const GpuNode& node : *survey.gpu_nodes) {
    if (node.runtime != "containerd") continue;
    if (node.runtime_version < Version{1, 7}) {
      without.push_back(node.name);
    } else if (node.runtime_version < Version{2, 0} && !operator_turns_it_on) {
      off_by_default.push_back(node.name);
    }
  }
  const char* who = for_all ? "GPU pods" : "pods with ResourceClaims";
  Findings findings;
  if (!without.empty()) {
    findings.push_back(
        {for_all ? Status::kFailure : Status::kWarning,
         fmt::format("On {}, containerd is too old for CDI, which {} need.", some_of(without), who),
         "Upgrade containerd to 1.7 or later, or set "
         "agent.deviceListStrategy=envvar and agent.dra=false."});
  }
  if (!off_by_default.empty()) {
    findings.push_back(
        {Status::kWarning,
         fmt::format("On {}, containerd has CDI off by default, and {} need it.",
                     some_of(off_by_default), who),
         "Make sure that enable_cdi = true is in the CRI section of its config.toml, "
         "which cannot be seen from here."});
  }
  return findings;
}

Findings check_runtime_class(const Survey& survey) {
  if (!survey.runtime_classes) return {skipped("RuntimeClasses", survey.runtime_classes.error())};
  const std::optional<std::string> chosen = runtime_class_of(survey);
  if (chosen && !survey.runtime_classes->contains(*chosen)) {
    return {{Status::kFailure,
             fmt::format("The webhook gives GPU pods the RuntimeClass {}, which does not exist.",
                         *chosen),
             "Create it, or set webhook.runtimeClass to another or to \"\"."}};
  }
  // If the GPU Operator is installed, check_gpu_operator() says which runtime to use.
  if (chosen || lists_devices_by_cdi(survey) || !survey.runtime_classes->contains("nvidia") ||
      find_operator(survey) != nullptr) {
    return {};
  }
  return {{Status::kWarning,
           "GPU pods need NVIDIA's runtime, but are not given the RuntimeClass nvidia.",
           "Set webhook.runtimeClass=nvidia, unless that runtime is the nodes' default."}};
}

}  // namespace

Findings check_other_drivers(const Survey& survey) {
  const Component* agent = survey.find(&Installation::agent);
  if (!survey.installation || survey.is_agent_off()) return {};
  if (!survey.other_drivers) {
    return {skipped("for other device plugins", survey.other_drivers.error())};
  }
  if (agent != nullptr && !agent->pods) return {skipped("the agent's pods", agent->pods.error())};
  std::set<std::string> agents_nodes;
  if (agent != nullptr) {
    for (const PodState& pod : *agent->pods) agents_nodes.insert(pod.node);
  }
  // An agent leaves the other vendor's GPUs to their plugin.
  std::set<std::string> amd_nodes;
  for (const GpuNode& node : survey.gpu_nodes.value_or(std::vector<GpuNode>())) {
    const Inventory* inventory = find_inventory(node);
    const bool is_of_amd = inventory != nullptr
                               ? inventory->vendor == GpuVendor::kAmd
                               : node.labels.find(gpu_node_label(GpuVendor::kAmd)) != nullptr;
    if (is_of_amd) amd_nodes.insert(node.name);
  }
  std::set<std::string> nodes;
  std::string example;
  for (const OtherGpuDriver& driver : *survey.other_drivers) {
    if (agent != nullptr && !agents_nodes.contains(driver.node)) continue;
    if ((driver.vendor == GpuVendor::kAmd) != amd_nodes.contains(driver.node)) continue;
    if (nodes.empty()) example = driver.name;
    nodes.insert(driver.node);
  }
  if (nodes.empty()) return {{Status::kOk, "No other plugin hands out the agent's GPUs."}};
  return {{agent != nullptr ? Status::kFailure : Status::kWarning,
           fmt::format("On {}, another plugin hands out the same GPUs as the agent {}, such as {}.",
                       some_of({nodes.begin(), nodes.end()}), agent != nullptr ? "does" : "would",
                       example),
           remedy_for_other_drivers(survey)}};
}

Findings check_runtime(const Survey& survey) {
  if (!survey.installation || !survey.gpu_nodes || survey.gpu_nodes->empty()) return {};
  Findings findings = check_runtime_class(survey);
  if (survey.is_agent_off()) return findings;
  for (Finding& finding : check_cdi_support(survey)) findings.push_back(std::move(finding));
  if (!findings.empty()) return findings;
  return {{Status::kOk, fmt::format("No known obstacle to the device list strategy {}.",
                                    survey.installation->list_strategies)}};
}

Findings check_gpu_operator(const Survey& survey) {
  if (!survey.gpu_operator) return {skipped("the GPU Operator", survey.gpu_operator.error())};
  const GpuOperator* gpu_operator = find_operator(survey);
  const Component* agent = survey.find(&Installation::agent);
  if (gpu_operator == nullptr || !survey.installation || survey.is_agent_off()) return {};

  Findings findings;
  if (agent == nullptr || agent->flag("--gpu-operator") != "true") {
    findings.push_back({Status::kWarning,
                        "The GPU Operator manages the nodes, and the agent has to make way for its "
                        "driver upgrades.",
                        "Set agent.gpuOperator=true."});
  }
  if (agent != nullptr && gpu_operator->cdi && !lists_devices_by_cdi(survey)) {
    findings.push_back(
        {Status::kFailure,
         "The Operator's runtime is in CDI mode, where it cannot find a GPU that the "
         "agent names in an environment variable.",
         "Set agent.deviceListStrategy=cdi-cri and webhook.runtimeClass=\"\"."});
  } else if (gpu_operator->cdi && runtime_class_of(survey)) {
    findings.push_back({Status::kWarning, "Under CDI, GPU pods need no RuntimeClass.",
                        "Set webhook.runtimeClass=\"\"."});
  }
  if (gpu_operator->device_plugin) {
    findings.push_back({Status::kWarning,
                        "The Operator starts its own device plugin on each new GPU node.",
                        "Set devicePlugin.enabled=false in the Operator's chart."});
  }
  if (gpu_operator->feature_discovery &&
      (agent == nullptr || agent->flag("--node-labels") != "false")) {
    findings.push_back(
        {Status::kWarning,
         "The Operator's feature discovery writes the same node labels as the agent.",
         "Set gfd.enabled=false in the Operator's chart, or give Kerf's "
         "agent.extraArgs={--node-labels=false}."});
  }
  if (findings.empty()) return {{Status::kOk, "The GPU Operator's settings fit the agent's."}};
  return findings;
}

Findings check_enforcement(const Survey& survey) {
  const Component* agent = survey.find(&Installation::agent);
  if (agent == nullptr || !survey.gpu_nodes) return {};
  std::map<std::string, std::vector<std::string>> nodes_by_mode;
  std::vector<std::string> amd_nodes;
  for (const GpuNode& node : *survey.gpu_nodes) {
    const Inventory* inventory = find_inventory(node);
    if (inventory == nullptr || inventory->enforcement.empty()) continue;
    (inventory->vendor == GpuVendor::kAmd ? amd_nodes : nodes_by_mode[inventory->enforcement])
        .push_back(node.name);
  }
  const std::string wanted = agent->flag("--enforce").value_or("auto");
  const std::string read_the_log =
      fmt::format("The agent's log on such a node says what is missing: kubectl -n {} logs POD",
                  survey.name_space);
  Findings findings;
  if (!amd_nodes.empty()) {
    findings.push_back(
        {Status::kWarning,
         fmt::format("On {}, only the watchdog checks shares, because the GPUs are AMD's.",
                     some_of(amd_nodes)),
         "With agent.watchdog=evict, a pod that exceeds its memory is evicted."});
  }
  for (const auto& [mode, nodes] : nodes_by_mode) {
    const std::string where = some_of(nodes);
    if (mode == "off") {
      findings.push_back({wanted == "off" ? Status::kWarning : Status::kFailure,
                          fmt::format("On {}, nothing holds a container to its share.", where),
                          wanted == "off" ? "Set agent.enforce=auto." : read_the_log});
    } else if (wanted != "auto" && mode != wanted) {
      findings.push_back(
          {Status::kWarning,
           fmt::format("On {}, the enforcement mode is {}, although {} was asked for.", where, mode,
                       wanted),
           read_the_log});
    } else {
      findings.push_back(
          {Status::kOk, fmt::format("On {}, shares are enforced in the mode {}.", where, mode)});
    }
  }
  return findings;
}

}  // namespace kerf::doctor
