#include "tools/autoscale/scale_down.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "k8s/fields/names.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

ResourceTotals room_in(const NodeState& state) {
  return {state.free_gpu, state.free_cpu, state.free_memory};
}

// The largest part that the node's pods take of any of its resources. DaemonSets do not count.
double part_in_use(const Ledger& ledger, NodeId node) {
  ResourceTotals used;
  for (const Booking& booking : ledger.bookings(node)) {
    if (booking.constraints->scheduling->lifespan != Lifespan::kPartOfNode) {
      used.add({booking.total_gpu(), booking.cpu, booking.memory});
    }
  }
  const ResourceTotals all = room_in(ledger.empty_state(node));
  const auto part = [](auto amount, auto of) {
    return static_cast<double>(amount.count()) /
           static_cast<double>(std::max<std::int64_t>(of.count(), 1));
  };
  return std::max(
      {part(used.gpu, all.gpu), part(used.cpu, all.cpu), part(used.memory, all.memory)});
}

bool is_draining(const Node& node) { return has_taint(node.soft_taints, names::kDrainingTaint); }

// Pods are taken to need the GPU model that they have.
std::string model_of(const Node& node) {
  return node.gpus.empty() ? "" : "GPU " + node.gpus.front().product;
}

}  // namespace

bool needs_protection(const Ledger& ledger, NodeId node) {
  return std::ranges::any_of(ledger.bookings(node), [](const Booking& booking) {
    const SchedulingPolicy& scheduling = *booking.constraints->scheduling;
    return scheduling.lifespan != Lifespan::kPartOfNode && !scheduling.other_scheduler &&
           booking.state != BookingState::kBackfillReserved &&
           (!booking.gpus.empty() || !scheduling.gang.empty() || booking.is_a_placeholder());
  });
}

std::vector<NodeId> choose_nodes_to_drain(const Ledger& ledger, const ObjectStore& object_store) {
  // A node that is already draining has its work scaled by this, so that the choice does not flip
  // between two nodes of about the same use.
  constexpr double kOnceDraining = 0.8;
  std::vector<NodeGroup> configured;
  for (const auto& [name, group] : object_store.all<NodeGroup>()) {
    // Without its template, a group is cheap to copy for each node.
    configured.emplace_back(group).node_template.reset();
  }
  const NodeGroups groups(std::move(configured));

  std::map<std::string, ResourceTotals> spare;        // By model.
  std::map<std::string, std::int64_t> above_minimum;  // By group.
  std::vector<std::tuple<double, Rank, std::string>> candidates;
  for (const NodeId id : ledger.nodes().in_order()) {
    const Node& node = ledger.node(id);
    if (std::ranges::any_of(node.taints, is_transient) ||
        object_store.find<NodeHold>(node.name) != nullptr) {
      continue;
    }
    spare[model_of(node)].add(room_in(ledger.state(id)));
    const std::optional<NodeGroups::Member> member = groups.identify(node);
    if (!member) continue;
    ++above_minimum.try_emplace(member->group.name, -member->group.min_nodes).first->second;
    const double size = node.gpus.empty() ? static_cast<double>(node.cpu.count())
                                          : static_cast<double>(gpu_capacity(node).count());
    const double work_for_price =
        part_in_use(ledger, id) * size / static_cast<double>(price_of(member->group, node));
    candidates.emplace_back(work_for_price * (is_draining(node) ? kOnceDraining : 1),
                            ledger.nodes().rank_of(id), member->group.name);
  }
  std::ranges::sort(candidates);

  std::vector<NodeId> chosen;
  for (const auto& [work_for_price, rank, group] : candidates) {
    const NodeId id = ledger.nodes().in_order()[rank];
    const ResourceTotals size = room_in(ledger.empty_state(id));
    ResourceTotals& left = spare[model_of(ledger.node(id))];
    if (above_minimum[group] <= 0 || !left.covers(size)) continue;
    left.add(size, -1);
    --above_minimum[group];
    chosen.push_back(id);
  }
  return chosen;
}

std::vector<NodeId> draining_nodes(const Ledger& ledger) {
  std::vector<std::pair<double, NodeId>> by_use;
  for (const NodeId node : ledger.nodes().in_order()) {
    if (is_draining(ledger.node(node))) by_use.emplace_back(part_in_use(ledger, node), node);
  }
  std::ranges::stable_sort(by_use, {}, &std::pair<double, NodeId>::first);
  std::vector<NodeId> nodes;
  nodes.reserve(by_use.size());
  for (const auto& [use, node] : by_use) nodes.push_back(node);
  return nodes;
}

}  // namespace kerf
