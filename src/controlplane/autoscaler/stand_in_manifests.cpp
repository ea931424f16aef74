#include "controlplane/autoscaler/stand_in_manifests.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "k8s/fields/names.h"
#include "model/topology.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

JsonValue labels_of_a_stand_in() { return {{names::kStandInLabel, "true"}}; }

JsonValue away_from(JsonValue pods, JsonValue namespaces) {
  return {{"topologyKey", kHostnameLabel},
          {"labelSelector", {{"matchExpressions", JsonValue::array({std::move(pods)})}}},
          {"namespaceSelector", std::move(namespaces)}};
}

// A new node has only the pods of DaemonSets, which all have the label pod-template-generation,
// and static pods in kube-system.
JsonValue anti_affinity_of_a_stand_in() {
  const JsonValue not_system = {{"key", "kubernetes.io/metadata.name"},
                                {"operator", "NotIn"},
                                {"values", JsonValue::array({"kube-system"})}};
  return JsonValue::array(
      {away_from({{"key", "pod-template-generation"}, {"operator", "DoesNotExist"}},
                 {{"matchExpressions", JsonValue::array({not_system})}}),
       away_from({{"key", names::kStandInLabel}, {"operator", "Exists"}}, JsonValue::object())});
}

// It leaves a margin, since nodes of one shape differ a little. The memory is rounded so that such
// a difference seldom renames the stand-ins.
JsonValue resources_of_a_stand_in(const NodeShape& shape) {
  const Node& node = shape.node;
  JsonValue resources = {
      {"requests",
       {{"cpu", std::to_string(node.cpu.count() * 3 / 4 / 1000)},
        {"memory", fmt::format("{}Gi", node.memory.count() / 4 * 3 / kGibibyte.count())}}}};
  const GpuVendor vendor = node.gpus.empty() ? GpuVendor::kNvidia : node.gpus.front().vendor;
  std::ptrdiff_t gpus = std::ranges::count_if(node.gpus, [vendor](const Gpu& gpu) {
    return !gpu.pools || is_listed_in(gpu, GpuPool().of_vendor(vendor));
  });
  // Cluster Autoscaler takes a live node for its template, and on that a GPU that holds shares is
  // missing from the allocatable. So where the labels say enough, one GPU is asked for.
  if (names_an_instance_type(shape.selector)) gpus = std::min<std::ptrdiff_t>(gpus, 1);
  if (gpus > 0) resources["limits"][std::string(whole_gpu_resource(vendor))] = std::to_string(gpus);
  return resources;
}

JsonValue spec_of_a_stand_in(const NodeShape& shape) {
  JsonValue selector = JsonValue::object();
  for (const auto& [key, value] : shape.selector.entries()) selector[key] = value;
  JsonValue tolerations = JsonValue::array();
  for (const Taint& taint : shape.node.taints) {
    tolerations.push_back({{"key", taint.key}, {"operator", "Exists"}});
  }
  if (!shape.node.gpus.empty()) {
    tolerations.push_back(
        {{"key", whole_gpu_resource(shape.node.gpus.front().vendor)}, {"operator", "Exists"}});
  }
  // The security context is that of the strictest Pod Security level. The image is never pulled.
  const JsonValue container = {{"name", "stand-in"},
                               {"image", "kerf.invalid/stand-in"},
                               {"resources", resources_of_a_stand_in(shape)},
                               {"securityContext",
                                {{"runAsNonRoot", true},
                                 {"allowPrivilegeEscalation", false},
                                 {"capabilities", {{"drop", JsonValue::array({"ALL"})}}},
                                 {"seccompProfile", {{"type", "RuntimeDefault"}}}}}};
  return {{"schedulerName", names::kStandInScheduler},
          {"automountServiceAccountToken", false},
          {"nodeSelector", std::move(selector)},
          {"tolerations", std::move(tolerations)},
          {"affinity",
           {{"podAntiAffinity",
             {{"requiredDuringSchedulingIgnoredDuringExecution", anti_affinity_of_a_stand_in()}}}}},
          {"containers", JsonValue::array({container})}};
}

JsonValue metadata_of(const std::string& name, const char* annotation, const std::string& value) {
  return {
      {"name", name}, {"labels", labels_of_a_stand_in()}, {"annotations", {{annotation, value}}}};
}

}  // namespace

std::string name_prefix_for(const NodeShape& shape) {
  constexpr std::size_t kLongestName = 30;
  std::string name = shape.name.substr(0, kLongestName);
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    c = absl::ascii_isalnum(byte) ? absl::ascii_tolower(byte) : '-';
  }
  const std::size_t hash =
      std::hash<std::string>()(shape.name + to_json_text(spec_of_a_stand_in(shape)));
  return fmt::format("kerf-stand-in-{}-{:08x}", name, static_cast<std::uint32_t>(hash));
}

std::string stand_in_pod(const NodeShape& shape, const std::string& name) {
  return to_json_text({{"apiVersion", "v1"},
                       {"kind", "Pod"},
                       {"metadata", metadata_of(name, "kerf.dev/node-shape", shape.name)},
                       {"spec", spec_of_a_stand_in(shape)}});
}

std::string stand_in_template(const NodeShape& shape, const std::string& name) {
  return to_json_text({{"apiVersion", "v1"},
                       {"kind", "PodTemplate"},
                       {"metadata", metadata_of(name, "kerf.dev/node-shape", shape.name)},
                       {"template",
                        {{"metadata", {{"labels", labels_of_a_stand_in()}}},
                         {"spec", spec_of_a_stand_in(shape)}}}});
}

std::string provisioning_request(const std::string& name, const std::string& gang,
                                 const std::map<std::string, std::size_t>& counts) {
  JsonValue pod_sets = JsonValue::array();
  for (const auto& [pod_template, count] : counts) {
    pod_sets.push_back({{"count", count}, {"podTemplateRef", {{"name", pod_template}}}});
  }
  return to_json_text(
      {{"apiVersion", "autoscaling.x-k8s.io/v1"},
       {"kind", "ProvisioningRequest"},
       {"metadata", metadata_of(name, "kerf.dev/for-gang", gang)},
       {"spec",
        {{"provisioningClassName", "best-effort-atomic-scale-up.autoscaling.x-k8s.io"},
         {"podSets", std::move(pod_sets)}}}});
}

}  // namespace kerf
