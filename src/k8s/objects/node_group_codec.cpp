#include "k8s/objects/node_group_codec.h"

#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/node_codec.h"
#include "model/limits.h"
#include "model/topology.h"

namespace kerf {
namespace {

Node decode_node_template(const Json& source, const NodeGroup& group) {
  source.reject_keys_other_than({"metadata", "spec", "status"});
  const Json allocatable = source["status"]["allocatable"];
  for (const char* resource : {"cpu", "memory"}) {
    if (!allocatable[resource].exists()) allocatable[resource].reject("is missing.");
  }
  Node node = decode_node(source);
  node.name = group.name;
  // A real node has these labels, and has lost its startup taints by the time that it takes pods.
  Labels usual({{"kubernetes.io/arch", "amd64"}, {"kubernetes.io/os", "linux"}});
  if (!node.gpus.empty()) {
    usual = usual.with(Labels({{std::string(gpu_node_label(node.gpus.front().vendor)), "true"}}));
  }
  std::erase_if(node.taints, [](const Taint& taint) {
    return taint.key.starts_with("startup-taint.cluster-autoscaler.kubernetes.io/");
  });
  node.labels = usual.with(node.labels)
                    .with(group.node_labels)
                    .with(Labels({{std::string(kHostnameLabel), group.name}}));
  if (!allocatable["pods"].exists()) node.max_pods = 110;  // The kubelet's default.
  return node;
}

}  // namespace

NodeGroup decode_node_group(const Json& object) {
  constexpr auto kMost = static_cast<std::int64_t>(kMaxNodes);
  const Json spec = object["spec"];
  spec.reject_keys_other_than({"nodeLabels", "minNodes", "maxNodes", "pricePerHour", "bootTime",
                               "timeout", "rack", "template"});
  NodeGroup group{.name = name_of(object),
                  .node_labels = decode_labels(spec["nodeLabels"]),
                  .min_nodes = spec["minNodes"].integer(0, kMost),
                  .max_nodes = spec["maxNodes"].integer(0, kMost)};
  if (group.node_labels.entries().empty()) spec["nodeLabels"].reject("is missing or empty.");
  if (!spec["maxNodes"].exists()) spec["maxNodes"].reject("is missing.");
  if (group.min_nodes > group.max_nodes) spec["minNodes"].reject("is above maxNodes.");
  if (const Json price = spec["pricePerHour"]; price.exists()) {
    const Result<std::int64_t> thousandths = parse_quantity(price.text(), 3, 1'000'000'000'000);
    if (!thousandths) price.reject_value(thousandths.error().message);
    group.price = thousandths.value_or(0);
  }
  group.boot_time = read_duration(spec["bootTime"]).value_or(group.boot_time);
  group.timeout =
      read_duration(spec["timeout"]).value_or(std::max(group.timeout, group.boot_time * 2));
  if (group.timeout <= group.boot_time) {
    spec["timeout"].reject("should be above bootTime, which is 5m by default.");
  }
  if (const Json rack = spec["rack"]; rack.exists()) {
    rack.reject_keys_other_than({"nodeLabel", "nodes"});
    group.rack_label = rack["nodeLabel"].text();
    group.nodes_per_rack = rack["nodes"].integer(1, 10'000);
    if (group.rack_label.empty() || !rack["nodes"].exists()) {
      rack.reject("needs nodeLabel and nodes.");
    }
  }
  if (spec["template"].exists()) {
    group.node_template = decode_node_template(spec["template"], group);
  }
  return group;
}

}  // namespace kerf
