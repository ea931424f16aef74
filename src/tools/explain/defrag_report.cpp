#include "tools/explain/defrag_report.h"

#include <cstddef>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {

std::string describe_step(const DryRun& dry_run, const DefragStep& step) {
  if (step.kind == DefragStep::Kind::kPod) {
    return fmt::format("lets {} run{}", dry_run.name_of(step.pod),
                       step.pods_started > 1 ? " with its gang" : "");
  }
  if (step.kind == DefragStep::Kind::kRack) return "frees the rack " + step.rack;
  const Node& node = dry_run.ledger().node(step.node);
  if (step.kind == DefragStep::Kind::kDrain) return "lets the autoscaler remove " + node.name;
  if (step.kind == DefragStep::Kind::kLoad) return "takes load off " + node.name;
  if (step.kind == DefragStep::Kind::kNode) return "frees all GPUs of " + node.name;
  return fmt::format("frees GPU {} of {}", node.gpus[step.gpu].index, node.name);
}

CommandOutput describe_plan(const DryRun& dry_run, const DefragPlan& plan) {
  CommandOutput output{"defrag"};
  CommandOutput::Table& moves = output.add_table(
      "moves", "Moves, in order", {"pod", "from", "from_gpus", "to", "to_gpus", "why"});
  std::size_t started = 0;
  for (const DefragStep& step : plan.steps) {
    started += step.pods_started;
    for (const Move& move : step.moves) {
      const Node& from = dry_run.ledger().node(move.from);
      const Node& to = dry_run.ledger().node(move.to);
      moves.rows.push_back({dry_run.name_of(move.pod), from.name, indexes_of(from, move.from_gpus),
                            to.name, indexes_of(to, move.to_gpus), describe_step(dry_run, step)});
    }
  }
  output.figures = {{"pods_started", started},
                    {"idle_gpus_before", plan.before.gpus},
                    {"idle_gpus", plan.after.gpus},
                    {"idle_nodes_before", plan.before.nodes},
                    {"idle_nodes", plan.after.nodes}};
  output.summary = {moves.rows.empty()
                        ? "No move was found that would help."
                        : fmt::format("{} would let {} run. Idle GPUs: {} now, {} afterwards. "
                                      "Nodes with all GPUs idle: {} now, {} afterwards.",
                                      count_of(moves.rows.size(), "move"),
                                      count_of(started, "waiting pod"), plan.before.gpus,
                                      plan.after.gpus, plan.before.nodes, plan.after.nodes)};
  CommandOutput::Table& immovable =
      output.add_table("pinned", "Pods with GPUs that may not move", {"because", "pods"});
  for (const auto& [reason, count] : plan.immovable) {
    immovable.rows.push_back({std::string(describe(reason)), count});
  }
  return output;
}

}  // namespace kerf
