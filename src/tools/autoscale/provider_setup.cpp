#include "tools/autoscale/provider_setup.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json_output.h"
#include "base/rounding.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

// One shape of each of the groups that an autoscaler knows under one name.
using Pool = std::vector<const NodeShape*>;

Labels labels_for(const NodeShape& shape) {
  if (shape.node.gpus.empty()) return shape.selector;
  const std::string label(gpu_node_label(shape.node.gpus.front().vendor));
  return shape.selector.with(Labels({{label, "true"}}));
}

std::string list_of(const Labels& labels) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : labels.entries()) {
    parts.push_back(fmt::format("{}={}", key, value));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

std::string list_of(std::span<const Taint> taints) {
  std::vector<std::string> parts;
  for (const auto& [key, value, effect] : taints) {
    parts.push_back(fmt::format("{}={}:{}", key, value, effect));
  }
  return fmt::format("{}", fmt::join(parts, ","));
}

// Cluster Autoscaler reads tags only for its template, so the nodes need the same by other means.
std::string on_the_nodes(const NodeShape& shape) {
  std::vector<Taint> taints = shape.node.taints;
  if (!shape.node.gpus.empty()) {
    taints.push_back({std::string(names::kStartupTaint), "true", "NoSchedule"});
  }
  std::string text = fmt::format("# Labels of its nodes: {}\n", list_of(labels_for(shape)));
  if (!taints.empty()) text += fmt::format("# Taints of its nodes: {}\n", list_of(taints));
  return text;
}

std::string tags_of(const NodeShape& shape, std::string (*spell)(const std::string&)) {
  const auto tag = [spell](std::string_view kind, std::string_view key, std::string_view value) {
    return fmt::format(
        "{}={}\n", spell(fmt::format("k8s.io/cluster-autoscaler/node-template/{}/{}", kind, key)),
        value);
  };
  std::string text = on_the_nodes(shape) + "# Tags of the group:\n";
  const Labels labels = labels_for(shape);
  for (const auto& [key, value] : labels.entries()) text += tag("label", key, value);
  for (const auto& [key, value, effect] : shape.node.taints) {
    text += tag("taint", key, fmt::format("{}:{}", value, effect));
  }
  if (!shape.node.gpus.empty()) {
    text += tag("resources", whole_gpu_resource(shape.node.gpus.front().vendor),
                std::to_string(shape.node.gpus.size()));
  }
  return text;
}

std::string for_aws(const NodeShape& shape) {
  return tags_of(shape, [](const std::string& key) { return key; });
}

std::string for_azure(const NodeShape& shape) {
  return tags_of(shape, [](const std::string& key) {
    return absl::StrReplaceAll(key, {{"/", "_"}, {"_", "~2"}});
  });
}

std::string for_gce(const NodeShape& shape) {
  std::string text = on_the_nodes(shape) + "# In the kube-env of its instance template:\n";
  text += "AUTOSCALER_ENV_VARS: node_labels=" + list_of(labels_for(shape));
  if (!shape.node.taints.empty()) text += ";node_taints=" + list_of(shape.node.taints);
  return text + '\n';
}

std::string for_cluster_api(const NodeShape& shape) {
  const auto annotation = [](std::string_view key, const std::string& value) {
    return fmt::format("capacity.cluster-autoscaler.kubernetes.io/{}: {}\n", key,
                       to_json_text(value));
  };
  const Node& node = shape.node;
  std::string text =
      on_the_nodes(shape) + "# Annotations of its MachineDeployment:\n" +
      annotation("cpu", std::to_string(divide_rounding_up(node.cpu.count(), 1000))) +
      annotation("memory", fmt::format("{}Mi", node.memory.count() / kMebibyte.count())) +
      annotation("labels", list_of(labels_for(shape)));
  if (!node.taints.empty()) text += annotation("taints", list_of(node.taints));
  if (node.gpus.empty()) return text;
  return text + annotation("gpu-type", std::string(whole_gpu_resource(node.gpus.front().vendor))) +
         annotation("gpu-count", std::to_string(node.gpus.size()));
}

std::string pool_of(const NodeShape& shape) {
  const std::string* pool = shape.selector.find(kNodePoolLabel);
  return pool != nullptr ? *pool : shape.group.name;
}

// One NodePool serves all the groups that name it.
std::string for_karpenter(const Pool& pool) {
  const NodeShape& shape = *pool.front();
  std::int64_t most_gpus = 0;
  GpuVendor vendor = GpuVendor::kNvidia;
  std::map<std::string, std::set<std::string>> allowed;
  for (const NodeShape* one : pool) {
    most_gpus += std::min(one->group.max_nodes * std::ssize(one->node.gpus), NodeGroup::kNoLimit);
    if (!one->node.gpus.empty()) vendor = one->node.gpus.front().vendor;
    const Labels labels = labels_for(*one);
    for (const auto& [key, value] : labels.entries()) allowed[key].insert(to_json_text(value));
  }
  std::string text = fmt::format(
      "# Add your nodeClassRef under spec.template.spec.\n---\napiVersion: karpenter.sh/v1\nkind: "
      "NodePool\nmetadata:\n  name: {}\nspec:\n",
      to_json_text(pool_of(shape)));
  if (most_gpus > 0 && most_gpus < NodeGroup::kNoLimit) {
    text += fmt::format("  limits:\n    {}: {}\n", whole_gpu_resource(vendor), most_gpus);
  }
  text += "  disruption:\n    consolidationPolicy: WhenEmpty\n    consolidateAfter: 2m\n";
  text += "  template:\n    spec:\n      requirements:\n";
  for (const auto& [key, values] : allowed) {
    if (key == kNodePoolLabel) continue;
    text += fmt::format("        - {{ key: {}, operator: In, values: [{}] }}\n", to_json_text(key),
                        fmt::join(values, ", "));
  }
  if (!shape.node.taints.empty()) text += "      taints:\n";
  for (const auto& [key, value, effect] : shape.node.taints) {
    text += fmt::format("        - {{ key: {}, value: {}, effect: {} }}\n", to_json_text(key),
                        to_json_text(value), effect);
  }
  if (shape.node.gpus.empty()) return text;
  return text + fmt::format("      startupTaints:\n        - {{ key: {}, effect: NoSchedule }}\n",
                            names::kStartupTaint);
}

// With Cluster Autoscaler, a pool is one group.
template <std::string (*describe)(const NodeShape&)>
std::string for_its_group(const Pool& pool) {
  return describe(*pool.front());
}

using Provider = std::pair<std::string_view, std::string (*)(const Pool&)>;
constexpr std::array<Provider, 5> kProviders = {{{"aws", for_its_group<for_aws>},
                                                 {"azure", for_its_group<for_azure>},
                                                 {"gce", for_its_group<for_gce>},
                                                 {"cluster-api", for_its_group<for_cluster_api>},
                                                 {"karpenter", for_karpenter}}};

}  // namespace

std::vector<std::string> provider_names() {
  std::vector<std::string> all(kProviders.size());
  std::ranges::transform(kProviders, all.begin(), &Provider::first);
  return all;
}

std::string setup_for(std::string_view provider, std::span<const NodeShape> shapes) {
  const auto describe = std::ranges::find(kProviders, provider, &Provider::first)->second;
  std::map<std::string, Pool> pools;
  std::set<std::string_view> groups;
  for (const NodeShape& shape : shapes) {
    if (groups.insert(shape.group.name).second) pools[pool_of(shape)].push_back(&shape);
  }
  std::vector<std::string> parts;
  parts.reserve(pools.size());
  for (const auto& [name, pool] : pools) {
    parts.push_back(fmt::format("# The group {}\n{}", in_quotes(name), describe(pool)));
  }
  return fmt::format("{}", fmt::join(parts, "\n"));
}

}  // namespace kerf
