#include "tools/autoscale/candidate_nodes.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "tools/autoscale/node_groups.h"
#include "tools/autoscale/node_shapes.h"

namespace kerf {

CandidateNodes::CandidateNodes(DryRun& dry_run, std::span<const NodeShape> shapes)
    : dry_run_(&dry_run), shapes_(shapes), backoffs_(shapes.size()), stocks_(shapes.size()) {
  const AutoscalerState& state = *dry_run.snapshot().autoscaler;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    // A failure in any zone is a failure in each of them.
    for (const std::string& name : {shapes[i].family, shapes[i].name}) {
      const Backoff* backoff = find_or_null(state.shape_backoffs, name);
      if (backoff != nullptr && backoff->until > backoffs_[i].until) backoffs_[i] = *backoff;
    }
  }
  const std::vector<std::string> racks = expected_racks(dry_run.snapshot(), shapes);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < state.wanted.size(); ++i) {
    const NodeShape* shape = find_shape(shapes, state.wanted[i].shape);
    if (shape == nullptr) continue;
    const auto position = static_cast<std::size_t>(shape - shapes.data());
    if (is_unavailable(position) && state.wanted[i].node.empty()) continue;
    wanted_.push_back({NodeId(), position, &state.wanted[i]});
    names.push_back(add(position, racks[i]));
  }
  dry_run.apply_changes();
  for (std::size_t i = 0; i < names.size(); ++i) {
    wanted_[i].node = *dry_run.ledger().find_node(names[i]);
  }
}

std::string CandidateNodes::add(std::size_t shape, const std::string& rack) {
  // No real node has a space in its name.
  std::string name = fmt::format("new {}", ++added_);
  for (Event& event : events_of_new_node(shapes_[shape], name, rack)) {
    dry_run_->post_event(std::move(event));
  }
  return name;
}

void CandidateNodes::stock_up(std::span<const std::size_t> sizes) {
  std::vector<std::pair<std::size_t, std::string>> added;
  for (std::size_t shape = 0; shape < sizes.size(); ++shape) {
    const auto per_rack =
        static_cast<std::size_t>(std::max<std::int64_t>(shapes_[shape].group.nodes_per_rack, 1));
    for (std::size_t i = stocks_[shape].size(); i < sizes[shape]; ++i) {
      added.emplace_back(shape, add(shape, fmt::format("new {} {}", shape, i / per_rack)));
    }
  }
  dry_run_->apply_changes();
  for (const auto& [shape, name] : added) {
    stocks_[shape].push_back({*dry_run_->ledger().find_node(name), shape});
  }
}

NodeAllowance::NodeAllowance(const Snapshot& snapshot, std::span<const NodeShape> shapes)
    : shapes_(shapes),
      gpus_left_(snapshot.autoscaler->limits.max_gpus),
      asks_left_(snapshot.autoscaler->limits.max_asked) {
  std::map<std::string, std::size_t> groups;
  for (const NodeShape& shape : shapes) {
    const auto [entry, is_new] = groups.try_emplace(shape.group.name, groups.size());
    if (is_new) nodes_left_.push_back(shape.group.max_nodes);
    group_of_shape_.push_back(entry->second);
  }
  // A wanted node that has joined counts when it is taken, and not as a node of the cluster.
  std::set<std::string_view> starting;
  for (const WantedNode& wanted : snapshot.autoscaler->wanted) starting.insert(wanted.node);
  const NodeGroups node_groups = NodeGroups::among(snapshot.objects);
  for (const Node& node : snapshot.nodes) {
    if (starting.contains(node.name)) continue;
    gpus_left_ -= physical_gpus(node);
    const auto member =
        node_groups.configured().empty() ? std::nullopt : node_groups.identify(node);
    if (const std::size_t* group = member ? find_or_null(groups, member->group.name) : nullptr) {
      --nodes_left_[*group];
    }
  }
}

std::size_t NodeAllowance::left_of(std::size_t shape) const {
  std::int64_t left = std::min(asks_left_, nodes_left_[group_of_shape_[shape]]);
  if (const std::int64_t gpus = physical_gpus(shapes_[shape].node); gpus > 0) {
    left = std::min(left, gpus_left_ / gpus);
  }
  return static_cast<std::size_t>(std::max<std::int64_t>(left, 0));
}

void NodeAllowance::take(std::size_t shape) {
  --asks_left_;
  --nodes_left_[group_of_shape_[shape]];
  gpus_left_ -= physical_gpus(shapes_[shape].node);
}

}  // namespace kerf
