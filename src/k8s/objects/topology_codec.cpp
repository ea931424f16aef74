#include "k8s/objects/topology_codec.h"

#include <map>
#include <set>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxTier = 1000;

// `list` is where the object lists its levels.
TopologySpec checked(TopologySpec topology, const Json& object, const Json& list) {
  if (topology.levels.empty()) list.reject("is missing or empty.");
  if (topology.levels.size() > kMaxTopologyLevels) {
    list.reject(fmt::format("has more than the limit of {} levels.", kMaxTopologyLevels));
  }
  if (const auto problem = object.take_problem()) {
    topology.levels.clear();
    topology.problem = problem->message;
  }
  return topology;
}

void add_member(const Json& member, HyperNode& domain) {
  const Json selector = member["selector"];
  const std::string type = member["type"].text();
  const std::string name = selector["exactMatch"]["name"].text();
  if (type == "HyperNode") {
    if (name.empty()) selector.reject("has to name a HyperNode with exactMatch.");
    domain.children.push_back(name);
    return;
  }
  if (type != "Node") member["type"].reject_value("not Node or HyperNode.");
  if (!name.empty()) domain.nodes.push_back(name);
  if (const Json pattern = selector["regexMatch"]["pattern"]; pattern.exists()) {
    domain.node_patterns.push_back(pattern.text());
  }
  if (auto labels = decode_label_selector(selector["labelMatch"])) {
    domain.node_selectors.push_back(std::move(*labels));
  }
}

}  // namespace

TopologySpec decode_topology(const Json& object) {
  TopologySpec topology{name_of(object)};
  const Json list = object["spec"]["levels"];
  std::set<std::string> seen;
  for (const Json& level : list.items()) {
    const Json label = level["nodeLabel"];
    if (label.text().empty()) label.reject("is missing.");
    if (!seen.insert(label.text()).second) label.reject("is a duplicate.");
    topology.levels.push_back({{label.text()}, level["alias"].text()});
  }
  return checked(std::move(topology), object, list);
}

// The layers form a chain from the top, each naming its parent. The last stands for single nodes.
TopologySpec decode_network_topology(const Json& object) {
  TopologySpec topology{name_of(object)};
  const Json list = object["spec"]["networkTopologySpec"];
  std::map<std::string, Json> by_parent;
  for (const Json& layer : list.items()) {
    if (layer["topologyLayer"].text() == "ClusterTopologyLayer") continue;
    std::string parent = layer["parentTopologyLayer"].text();
    if (parent == "ClusterTopologyLayer") parent.clear();
    if (!by_parent.emplace(parent, layer).second) layer.reject("has the same parent as another.");
  }
  for (auto next = by_parent.extract(""); !next.empty();
       next = by_parent.extract(topology.levels.back().alias)) {
    const Json& layer = next.mapped();
    TopologySpec::Level level{layer["labelKey"].texts(), layer["topologyLayer"].text()};
    if (level.labels.empty() && level.alias == "NodeTopologyLayer") {
      level.labels.emplace_back(kHostnameLabel);
    }
    if (level.labels.empty()) layer["labelKey"].reject("is missing.");
    topology.levels.push_back(std::move(level));
  }
  if (!by_parent.empty()) {
    by_parent.begin()->second["parentTopologyLayer"].reject_value(
        "which does not lead to the top: it is missing, or the layers form a cycle.");
  }
  return checked(std::move(topology), object, list);
}

HyperNode decode_hyper_node(const Json& object) {
  const Json spec = object["spec"];
  HyperNode domain{name_of(object), static_cast<int>(spec["tier"].integer(0, kMaxTier)),
                   spec["tierName"].text()};
  for (const Json& member : spec["members"].items()) add_member(member, domain);
  if (const auto problem = object.take_problem()) {
    return {.name = std::move(domain.name), .problem = problem->message};
  }
  return domain;
}

}  // namespace kerf
