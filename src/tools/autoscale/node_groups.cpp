#include "tools/autoscale/node_groups.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/rounding.h"
#include "k8s/fields/names.h"

namespace kerf {
namespace {

constexpr std::string_view kInstanceTypeLabel = "node.kubernetes.io/instance-type";
// The groups that these name have one instance type each, unlike Karpenter's.
constexpr std::array<std::string_view, 3> kPoolLabels = {"eks.amazonaws.com/nodegroup",
                                                         "cloud.google.com/gke-nodepool",
                                                         "kubernetes.azure.com/agentpool"};
constexpr std::array<std::string_view, 2> kKarpenterLabels = {kNodePoolLabel,
                                                              "karpenter.sh/capacity-type"};

void copy_label(const Node& node, std::string_view key, std::vector<Labels::Entry>& into) {
  if (const std::string* value = node.labels.find(key)) into.emplace_back(key, *value);
}

std::string size_of(const Node& node) {
  std::string cores = fmt::format("{}cpu", divide_rounding_up(node.cpu.count(), 1000));
  if (node.gpus.empty()) return cores;
  const std::string& product = node.gpus.front().product;
  return fmt::format("{}x{}-{}", node.gpus.size(), product.empty() ? "GPU" : product, cores);
}

NodeGroups::Member infer_group_of(const Node& node) {
  std::vector<Labels::Entry> labels;
  for (const std::string_view key : kPoolLabels) copy_label(node, key, labels);
  for (const std::string_view key : kKarpenterLabels) copy_label(node, key, labels);
  copy_label(node, kInstanceTypeLabel, labels);
  std::string name;
  for (const auto& [key, value] : labels) name += (name.empty() ? "" : "-") + value;
  if (!names_an_instance_type(Labels(labels))) {
    name += (name.empty() ? "" : "-") + size_of(node);
    copy_label(node, names::kProductLabel, labels);
    copy_label(node, names::kAmdProductLabel, labels);
  }
  return {{.name = name}, name, Labels(std::move(labels))};
}

}  // namespace

NodeGroups::NodeGroups(std::vector<NodeGroup> configured) : configured_(std::move(configured)) {
  std::ranges::sort(configured_, {}, &NodeGroup::name);
}

NodeGroups NodeGroups::among(std::span<const ClusterObject> objects) {
  std::vector<NodeGroup> groups;
  for (const ClusterObject& object : objects) {
    if (const auto* group = std::get_if<NodeGroup>(&object)) groups.push_back(*group);
  }
  return NodeGroups(std::move(groups));
}

std::optional<NodeGroups::Member> NodeGroups::identify(const Node& node) const {
  if (configured_.empty()) {
    if (node.labels.find("node-role.kubernetes.io/control-plane") != nullptr) return std::nullopt;
    return infer_group_of(node);
  }
  const auto group = std::ranges::find_if(
      configured_, [&node](const NodeGroup& one) { return node.labels.includes(one.node_labels); });
  if (group == configured_.end()) return std::nullopt;
  Member member{*group, group->name, group->node_labels};
  member.group.node_template.reset();
  const std::string* type = node.labels.find(kInstanceTypeLabel);
  if (type != nullptr && !names_an_instance_type(member.selector)) {
    member.family += '/' + *type;
    member.selector = member.selector.with(Labels({{std::string(kInstanceTypeLabel), *type}}));
  }
  return member;
}

bool names_an_instance_type(const Labels& selector) {
  const auto has = [&selector](std::string_view key) { return selector.find(key) != nullptr; };
  return has(kInstanceTypeLabel) || std::ranges::any_of(kPoolLabels, has);
}

bool is_of_shape(const Node& node, const NodeShape& shape) {
  return node.labels.includes(shape.selector) && (!shape.group.node_labels.entries().empty() ||
                                                  infer_group_of(node).family == shape.family);
}

std::int64_t price_of(const NodeGroup& group, const Node& node) {
  constexpr std::int64_t kPerGpu = 2000;
  constexpr std::int64_t kPerCore = 40;
  const std::int64_t estimate =
      (kPerGpu * physical_gpus(node)) + (kPerCore * node.cpu.count() / 1000);
  return std::max<std::int64_t>(group.price.value_or(estimate), 1);
}

bool is_transient(const Taint& taint) {
  constexpr std::array kPrefixes = {"node.kubernetes.io/",
                                    "node.cloudprovider.kubernetes.io/",
                                    "startup-taint.cluster-autoscaler.kubernetes.io/",
                                    "ignore-taint.cluster-autoscaler.kubernetes.io/",
                                    "karpenter.sh/",
                                    "ToBeDeletedByClusterAutoscaler",
                                    "aws-node-termination-handler/"};
  const auto starts_with = [&taint](std::string_view one) { return taint.key.starts_with(one); };
  return taint.key.ends_with("/agent-not-ready") || std::ranges::any_of(kPrefixes, starts_with) ||
         std::ranges::any_of(kTerminationTaints, starts_with);
}

bool has_taint(std::span<const Taint> taints, std::string_view key) {
  return contains(taints, key, &Taint::key);
}

bool has_agent(const Node& node) { return node.holders || !node.gpu_resources.empty(); }

bool is_agent_ready(const Node& node) {
  const auto is_advertised = [](const auto& resource) { return resource.second.allocatable != 0; };
  return has_agent(node) &&
         (node.gpu_resources.empty() || std::ranges::any_of(node.gpu_resources, is_advertised));
}

bool is_ready(const Node& node, const NodeShape& shape) {
  return std::ranges::none_of(node.taints, is_transient) &&
         (shape.node.gpus.empty() || !node.gpus.empty() || has_agent(node)) &&
         (is_agent_ready(node) || (!shape.has_agent && !has_agent(node)));
}

}  // namespace kerf
