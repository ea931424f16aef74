#include "tools/operate/doctor/survey_codec.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "k8s/fields/container_gpus.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/json/document_file.h"

namespace kerf::doctor {
namespace {

// Whether a GPU operator, Node Feature Discovery, GKE, EKS or AKS marks GPU nodes with this
// label.
bool is_a_gpu_label(const Labels::Entry& label) {
  const auto& [key, value] = label;
  const bool is_of_nvidias_pci_id =
      key.starts_with("feature.node.kubernetes.io/pci-") && key.ends_with("10de.present");
  if (contains(kGpuVendors, key, gpu_node_label) || is_of_nvidias_pci_id ||
      key == "feature.node.kubernetes.io/amd-gpu") {
    return value == "true";
  }
  return key == "cloud.google.com/gke-accelerator" || key == "k8s.amazonaws.com/accelerator" ||
         (value == "nvidia" && (key == "kubernetes.azure.com/accelerator" ||
                                key == "karpenter.k8s.aws/instance-gpu-manufacturer"));
}

// Returns the status of the object's Ready condition, or an empty text if it has none.
std::string readiness_of(const Json& object) {
  for (const Json& condition : object["status"]["conditions"].items()) {
    if (condition["type"].text() == "Ready") return condition["status"].text();
  }
  return "";
}

Result<Inventory> summarise_inventory(const std::string& text) {
  JsonDocument document;
  const auto root = document.parse(text);
  if (!root || !root->is_object()) return failed("it is not a JSON object");
  Inventory inventory{.enforcement = (*root)["enforcement"].text(),
                      .warnings = (*root)["warnings"].texts()};
  for (const Json& gpu : (*root)["gpus"].items()) {
    ++inventory.gpus;
    if (gpu["vendor"].text() == name_of(GpuVendor::kAmd)) inventory.vendor = GpuVendor::kAmd;
    if (gpu["healthy"].boolean(true)) continue;
    const std::string fault = gpu["fault"].text();
    inventory.faults.push_back(
        fmt::format("GPU {}{}{}", gpu["index"].text(), fault.empty() ? "" : ": ", fault));
  }
  if (const auto problem = root->take_problem()) return failed("{}", problem->message);
  return inventory;
}

}  // namespace

Version parse_version(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  const auto take_number = [&] {
    text.remove_prefix(std::min(text.find_first_of(kDigits), text.size()));
    const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
    text.remove_prefix(digits.size());
    return static_cast<int>(parse_unsigned(digits.substr(0, 6)).value_or(0));
  };
  return {take_number(), take_number()};
}

std::optional<GpuNode> decode_gpu_node(const Json& node) {
  const Json metadata = node["metadata"];
  const std::string runtime = node["status"]["nodeInfo"]["containerRuntimeVersion"].text();
  const std::string ready = readiness_of(node);
  GpuNode result{.name = metadata["name"].text(),
                 .labels = decode_labels(metadata["labels"]),
                 .is_ready = ready.empty() || ready == "True",
                 .runtime = runtime.substr(0, runtime.find(':')),
                 .runtime_version = parse_version(runtime)};
  for (const auto& [resource, amount] : node["status"]["capacity"].fields()) {
    result.advertises_gpus |= (resource.starts_with(names::kGpuResource) ||
                               (resource != names::kShareResource && pool_of_resource(resource))) &&
                              read_amount(amount) > 0;
  }
  if (const Json text = metadata["annotations"][names::kInventoryAnnotation]; text.exists()) {
    result.inventory = summarise_inventory(text.text());
  }
  const bool lists_gpus = result.inventory && (!*result.inventory || (*result.inventory)->gpus > 0);
  if (lists_gpus || result.advertises_gpus ||
      std::ranges::any_of(result.labels.entries(), is_a_gpu_label)) {
    return result;
  }
  return std::nullopt;
}

Component decode_component(const Json& workload) {
  const Json spec = workload["spec"]["template"]["spec"];
  const std::vector<Json> containers = spec["containers"].items();
  Component component{.account = spec["serviceAccountName"].text()};
  if (!containers.empty()) component.arguments = containers.front()["args"].texts();
  return component;
}

PodState decode_pod_state(const Json& pod) {
  PodState state{namespaced_name_of(pod), pod["spec"]["nodeName"].text()};
  if (readiness_of(pod) == "True") return state;
  state.problem = state.node.empty() ? "it has no node" : "it is not ready";
  for (const Json& container : pod["status"]["containerStatuses"].items()) {
    const std::string reason = container["state"]["waiting"]["reason"].text();
    if (!reason.empty()) state.problem = reason;
  }
  return state;
}

std::optional<GpuVendor> vendor_of_other_plugin(const Json& pod) {
  if (pod["metadata"]["labels"]["app.kubernetes.io/name"].text() == "kerf") return {};
  const auto is_the_plugin_folder = [](const Json& volume) {
    return absl::StrContains(volume["hostPath"]["path"].text(), "/device-plugins");
  };
  if (std::ranges::none_of(pod["spec"]["volumes"].items(), is_the_plugin_folder)) return {};
  // A pod does not declare which resources it registers, so its name and images are the only clue.
  std::string name_and_images = pod["metadata"]["name"].text();
  for (const Json& container : pod["spec"]["containers"].items()) {
    name_and_images += ' ' + container["image"].text();
  }
  const auto mentions = [&name_and_images](const char* word) {
    return absl::StrContains(name_and_images, word);
  };
  constexpr std::array kOfGpus = {"nvidia", "hami", "vgpu", "gpushare"};
  // NVIDIA also has plugins for network cards, and for GPUs that belong to virtual machines.
  constexpr std::array kOfOtherDevices = {"mellanox", "rdma", "sriov", "kubevirt", "sandbox"};
  if (std::ranges::any_of(kOfOtherDevices, mentions)) return {};
  if (mentions("amdgpu") || mentions("rocm")) return GpuVendor::kAmd;
  if (std::ranges::any_of(kOfGpus, mentions)) return GpuVendor::kNvidia;
  return {};
}

GpuOperator decode_gpu_operator(const Json& cluster_policy) {
  const Json spec = cluster_policy["spec"];
  return {.device_plugin = spec["devicePlugin"]["enabled"].boolean(true),
          .feature_discovery = spec["gfd"]["enabled"].boolean(true),
          .cdi = spec["cdi"]["enabled"].boolean()};
}

std::optional<std::string> decode_list_strategies(const std::string& config) {
  const Result<DocumentFile> file = DocumentFile::parse(config, "config.yaml");
  if (!file || file->documents().empty()) return std::nullopt;
  const Json value = file->documents().front()["flags"]["plugin"]["deviceListStrategy"];
  if (!value.exists()) return std::nullopt;
  return value.is_list() ? absl::StrJoin(value.texts(), ",") : value.text();
}

}  // namespace kerf::doctor
