#include "tools/autoscale/node_shapes.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "model/topology.h"
#include "tools/autoscale/node_groups.h"
#include "tools/snapshot/node_copies.h"
#include "tools/snapshot/recorded_nodes.h"

namespace kerf {
namespace {

constexpr Millis kRememberedFor{std::int64_t{30} * 86'400'000};

struct DaemonLoad {
  Load load;
  std::int64_t pods = 0;
};

template <typename T>
std::vector<T> in_both(const std::vector<T>& a, const std::vector<T>& b) {
  std::vector<T> both;
  std::ranges::set_intersection(a, b, std::back_inserter(both));
  return both;
}

// Builds the shapes of the nodes that exist. A shape has the size of its node with the most GPUs,
// and only the labels and taints that all its nodes have.
class ShapeLearner {
 public:
  ShapeLearner(const Snapshot& snapshot, const NodeGroups& groups)
      : snapshot_(&snapshot), groups_(&groups) {
    for (const BoundPod& pod : snapshot.running) {
      if (pod.constraints->scheduling->lifespan != Lifespan::kPartOfNode) continue;
      daemons_[pod.node].load += {pod.request.cpu, pod.request.memory};
      ++daemons_[pod.node].pods;
    }
    for (const auto& network : well_known_networks()) {
      place_labels_.insert(network.begin(), network.end());
    }
    place_labels_.insert(well_known_nvlink_labels().begin(), well_known_nvlink_labels().end());
    place_labels_.insert(kZoneLabel);
    for (const ClusterObject& object : snapshot.objects) {
      if (const auto* slice = std::get_if<ResourceSlice>(&object)) {
        slices_[slice->available_on.node].push_back(slice);
      }
      const auto* topology = std::get_if<TopologySpec>(&object);
      if (topology == nullptr) continue;
      for (const TopologySpec::Level& level : topology->levels) {
        place_labels_.insert(level.labels.begin(), level.labels.end());
      }
    }
    place_labels_.erase(kHostnameLabel);
  }

  std::map<std::string, NodeShape> learn() && {
    for (const Node& node : snapshot_->nodes) {
      if (std::ranges::any_of(node.taints, is_transient)) continue;
      const std::optional<NodeGroups::Member> member = groups_->identify(node);
      if (!member) continue;
      add(member->family, *member, member->selector, node);
      const std::string* zone = node.labels.find(kZoneLabel);
      if (zone == nullptr || member->selector.find(kZoneLabel) != nullptr) continue;
      add(member->family + '/' + *zone, *member,
          member->selector.with(Labels({{std::string(kZoneLabel), *zone}})), node);
    }
    for (auto& [name, shape] : shapes_) finish(shape);
    return std::move(shapes_);
  }

 private:
  void add(const std::string& name, const NodeGroups::Member& member, const Labels& selector,
           const Node& node) {
    const auto [entry, is_new] = shapes_.try_emplace(name);
    NodeShape& shape = entry->second;
    if (is_new) {
      shape = {.name = name,
               .family = member.family,
               .group = member.group,
               .selector = selector,
               .node = node,
               .seen_at = snapshot_->taken_at,
               .is_present = true};
    }
    shape.has_agent |= has_agent(node);
    Labels labels(in_both(shape.node.labels.entries(), node.labels.entries()));
    std::vector<Taint> taints = in_both(shape.node.taints, node.taints);
    if (std::pair(node.gpus.size(), has_agent(node)) >
        std::pair(shape.node.gpus.size(), has_agent(shape.node))) {
      shape.node = node;
    }
    shape.node.labels = std::move(labels);
    shape.node.taints = std::move(taints);
  }

  void finish(NodeShape& shape) {
    Node& node = shape.node;
    for (const ResourceSlice* slice : slices_[node.name]) shape.slices.push_back(*slice);
    const DaemonLoad& daemons = daemons_[node.name];
    const Load left = Load{node.cpu, node.memory}.less(daemons.load);
    node = without_kubelet_lag(std::move(node));
    node.cpu = left.cpu;
    node.memory = left.memory;
    node.max_pods -= std::min(node.max_pods, daemons.pods);
    node.holders.reset();
    node.soft_taints.clear();
    for (Gpu& gpu : node.gpus) gpu.faulty = false;
    // Nobody can say in which rack a new node will be.
    std::vector<Labels::Entry> labels = node.labels.entries();
    std::erase_if(labels, [&](const Labels::Entry& label) {
      return place_labels_.contains(label.first) || label.first == shape.group.rack_label;
    });
    node.labels = Labels(std::move(labels))
                      .with(shape.selector)
                      .with(Labels({{std::string(kHostnameLabel), node.name}}));
  }

  const Snapshot* snapshot_;
  const NodeGroups* groups_;
  std::map<std::string_view, DaemonLoad> daemons_;                   // By node.
  std::map<std::string, std::vector<const ResourceSlice*>> slices_;  // By node.
  std::set<std::string_view> place_labels_;
  std::map<std::string, NodeShape> shapes_;
};

// A shape is forgotten when its group goes, or gets other labels or another template.
bool is_still_valid(const NodeShape& shape, const NodeGroups& groups, Millis now) {
  if (!shape.seen_at || *shape.seen_at + kRememberedFor < now) return false;
  if (groups.configured().empty()) return shape.group.node_labels.entries().empty();
  return std::ranges::any_of(groups.configured(), [&shape](const NodeGroup& group) {
    return group.name == shape.group.name && group.node_labels == shape.group.node_labels &&
           group.node_template == shape.group.node_template;
  });
}

// A node is Ready before its GPUs appear, and must not pass for one that has none.
void forget_nodes_that_lack_gpus(const Snapshot& snapshot, const NodeGroups& groups,
                                 std::map<std::string, NodeShape>& shapes) {
  std::set<std::string_view> with_gpus;  // Families.
  for (const NodeGroup& group : groups.configured()) {
    if (group.node_template && !group.node_template->gpus.empty()) with_gpus.insert(group.name);
  }
  if (snapshot.autoscaler) {
    for (const NodeShape& shape : snapshot.autoscaler->shapes) {
      if (!shape.node.gpus.empty() && is_still_valid(shape, groups, snapshot.taken_at)) {
        with_gpus.insert(shape.family);
      }
    }
  }
  std::erase_if(shapes, [&with_gpus](const auto& entry) {
    return entry.second.node.gpus.empty() && with_gpus.contains(entry.second.family);
  });
}

}  // namespace

std::vector<NodeShape> learn_shapes(const Snapshot& snapshot) {
  const NodeGroups groups = NodeGroups::among(snapshot.objects);
  std::map<std::string, NodeShape> shapes = ShapeLearner(snapshot, groups).learn();
  forget_nodes_that_lack_gpus(snapshot, groups, shapes);
  if (snapshot.autoscaler) {
    for (NodeShape shape : snapshot.autoscaler->shapes) {
      shape.is_present = false;
      if (is_still_valid(shape, groups, snapshot.taken_at)) shapes.try_emplace(shape.name, shape);
    }
  }
  for (const NodeGroup& group : groups.configured()) {
    bool is_seen = false;
    for (auto& [name, shape] : shapes) {
      if (shape.group.name != group.name) continue;
      shape.group = group;
      // A group may have several instance types, of which the template describes one.
      is_seen |= group.node_template && shape.node.gpus.size() == group.node_template->gpus.size();
    }
    if (!group.node_template) continue;
    // A superseded template stays, because nodes that are on their way may refer to it.
    shapes.try_emplace(group.name, NodeShape{.name = group.name,
                                             .family = group.name,
                                             .group = group,
                                             .selector = group.node_labels,
                                             .node = *group.node_template,
                                             .is_superseded = is_seen});
  }
  std::vector<NodeShape> all;
  all.reserve(shapes.size());
  for (auto& [name, shape] : shapes) all.push_back(std::move(shape));
  return all;
}

std::vector<Event> events_of_new_node(const NodeShape& shape, const std::string& name,
                                      const std::string& rack) {
  Node node = empty_copy_of(shape.node, name);
  if (!shape.group.rack_label.empty()) {
    node.labels = node.labels.with(Labels({{shape.group.rack_label, rack}}));
  }
  std::vector<Event> events;
  events.reserve(shape.slices.size() + 1);
  for (const ResourceSlice& slice : shape.slices) {
    events.emplace_back(event::ObjectChanged{copy_of(slice, name)});
  }
  events.emplace_back(event::NodeChanged{std::move(node)});
  return events;
}

std::vector<std::string> expected_racks(const Snapshot& snapshot,
                                        std::span<const NodeShape> shapes) {
  if (!snapshot.autoscaler) return {};
  const auto racks_begun_by = [&snapshot](const std::string& gang, const std::string& label) {
    std::map<std::string, std::int64_t> counts;
    for (const GangScaleUp& one : snapshot.autoscaler->gangs) {
      if (one.gangs.front() != gang) continue;
      const std::set<std::string_view> kept(one.kept.begin(), one.kept.end());
      for (const Node& node : snapshot.nodes) {
        const std::string* rack = kept.contains(node.name) ? node.labels.find(label) : nullptr;
        if (rack != nullptr) ++counts[*rack];
      }
    }
    return std::vector<std::pair<std::string, std::int64_t>>(counts.begin(), counts.end());
  };
  // By gang and shape, the racks that are not full yet, each with its number of nodes.
  std::map<std::pair<std::string, std::string>, std::vector<std::pair<std::string, std::int64_t>>>
      open;
  std::vector<std::string> names;
  for (const WantedNode& wanted : snapshot.autoscaler->wanted) {
    std::string& name = names.emplace_back();
    const NodeShape* shape = find_shape(shapes, wanted.shape);
    if (shape == nullptr || shape->group.rack_label.empty()) continue;
    const auto [entry, is_new] = open.try_emplace({wanted.gang, wanted.shape});
    auto& racks = entry->second;
    if (is_new) racks = racks_begun_by(wanted.gang, shape->group.rack_label);
    std::erase_if(racks,
                  [shape](const auto& rack) { return rack.second >= shape->group.nodes_per_rack; });
    if (racks.empty()) racks.emplace_back(fmt::format("wanted-{}", wanted.id), 0);
    ++racks.front().second;
    name = racks.front().first;
  }
  return names;
}

const NodeShape* find_shape(std::span<const NodeShape> shapes, std::string_view name) {
  const auto found = std::ranges::find(shapes, name, &NodeShape::name);
  return found != shapes.end() ? &*found : nullptr;
}

}  // namespace kerf
