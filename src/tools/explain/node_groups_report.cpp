#include "tools/explain/node_groups_report.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "tools/autoscale/node_groups.h"
#include "tools/autoscale/scale_up_plan.h"

namespace kerf {
namespace {

void add_shapes(const ScaleUpPlan& plan, const Snapshot& snapshot, CommandOutput& output) {
  CommandOutput::Table& table =
      output.add_table("shapes", "The nodes that can be asked for",
                       {"shape", "group", "source", "gpus", "model", "cpu", "memory_gib", "price",
                        "nodes", "max_nodes", "wanted", "unavailable_until"});

  for (const NodeShape& shape : plan.shapes) {
    const auto wanted = std::ranges::count(plan.wanted, shape.name, &WantedNode::shape);
    const Backoff* backoff = find_or_null(snapshot.autoscaler->shape_backoffs, shape.name);
    const bool is_unavailable = backoff != nullptr && backoff->until > snapshot.taken_at;
    // The shapes for single zones would only repeat their family's row.
    if ((shape.name != shape.family || shape.is_superseded) && wanted == 0 && !is_unavailable) {
      continue;
    }
    const Node& node = shape.node;
    table.rows.push_back(
        {shape.name, shape.group.name, shape.seen_at ? "seen" : "template", node.gpus.size(),
         node.gpus.empty() ? "" : node.gpus.front().product,
         static_cast<double>(node.cpu.count()) / 1000, node.memory.count() / kGibibyte.count(),
         static_cast<double>(price_of(shape.group, node)) / 1000,
         std::ranges::count_if(snapshot.nodes,
                               [&](const Node& one) { return is_of_shape(one, shape); }),
         shape.group.max_nodes < NodeGroup::kNoLimit ? Cell(shape.group.max_nodes) : Cell(), wanted,
         is_unavailable ? Cell(format_timestamp(backoff->until)) : Cell()});
  }
}

}  // namespace

CommandOutput describe_node_groups(Snapshot snapshot) {
  const bool is_on = snapshot.autoscaler.has_value();
  if (!is_on) snapshot.autoscaler.emplace();
  const ScaleUpPlan plan = plan_scale_up(snapshot);
  double price = 0;
  for (const NodeShape& shape : plan.shapes) {
    price += static_cast<double>(std::ranges::count(plan.wanted, shape.name, &WantedNode::shape) *
                                 price_of(shape.group, shape.node)) /
             1000;
  }
  CommandOutput output{"node-groups"};
  output.figures = {{"wanted_nodes", plan.wanted.size()}, {"price_per_hour", price}};
  output.summary.push_back(plan.wanted.empty()
                               ? "No new node is wanted."
                               : fmt::format("The waiting pods want {}, at {:.2f} an hour.",
                                             count_of(plan.wanted.size(), "new node"), price));
  if (!is_on) {
    output.summary.emplace_back(
        "The scheduler asks for no nodes, as it runs without --autoscaler.");
  }
  for (const ClusterObject& object : snapshot.objects) {
    const auto* group = std::get_if<NodeGroup>(&object);
    if (group == nullptr ||
        contains(plan.shapes, group->name, [](const NodeShape& one) { return one.group.name; })) {
      continue;
    }
    output.summary.push_back(
        fmt::format("The group {} cannot be asked for: it has no template, and none of its nodes "
                    "has been seen.",
                    in_quotes(group->name)));
  }
  add_shapes(plan, snapshot, output);
  CommandOutput::Table& table =
      output.add_table("waiting", "Waiting pods", {"pods", "example", "outcome"});
  for (const ScaleUpPlan::Note& note : plan.notes) {
    const Pod& pod = snapshot.waiting[note.pods.front().index() - snapshot.running.size()];
    table.rows.push_back(
        {note.pods.size(), namespaced_name(pod.constraints->name_space, pod.name), note.text});
  }
  return output;
}

void add_scale_up_note(const Snapshot& snapshot, std::span<const PodId> pods,
                       CommandOutput& output) {
  if (!snapshot.autoscaler) return;
  const std::set<PodId> own(pods.begin(), pods.end());
  for (const ScaleUpPlan::Note& note : plan_scale_up(snapshot).notes) {
    if (std::ranges::none_of(note.pods, [&own](PodId id) { return own.contains(id); })) continue;
    output.summary.insert(output.summary.begin() + (output.summary.empty() ? 0 : 1), note.text);
    output.figures.emplace_back("scale_up", note.text);
    return;
  }
}

}  // namespace kerf
