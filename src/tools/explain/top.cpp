#include "tools/explain/top.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/explain/idle_gpus.h"
#include "tools/explain/topology_room.h"

namespace kerf {
namespace {

std::vector<std::string> usage_columns(std::vector<std::string> columns) {
  columns.insert(columns.end(),
                 {"gpus", "allocated", "reserved", "out_of_service", "free", "unusable"});
  columns.insert(columns.end(), kCauseNames.begin(), kCauseNames.end());
  return columns;
}

std::vector<Cell> usage_row(std::vector<Cell> row, const GpuUsage& usage) {
  row.insert(row.end(), {usage.gpus, usage.allocated, usage.reserved, usage.out_of_service,
                         usage.free(), usage.unusable()});
  row.insert(row.end(), usage.unusable_by_cause.begin(), usage.unusable_by_cause.end());
  return row;
}

struct GpuTotals {
  MilliGpu allocated;
  MilliGpu waiting;
  std::size_t waiting_pods = 0;
};

// Sums over the pods that request GPUs, in the selected namespace or in all.
struct PodTotals {
  std::map<std::string, GpuTotals> by_namespace;
  GpuTotals total;
  // The nodes and queues that those pods use. They are filled in only if a namespace is selected.
  std::set<NodeId> nodes;
  std::set<std::string> queues;
};

PodTotals pod_totals_of(DryRun& dry_run, const std::string& name_space) {
  PodTotals totals;
  const QueueTree& tree = dry_run.planning().quota().tree();
  for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
    const PodId id(i);
    const PodConstraints& constraints = dry_run.constraints_of(id);
    const MilliGpu gpus = dry_run.gpu_amount_of(id);
    if (gpus == MilliGpu() || dry_run.is_a_reservation(id) ||
        (!name_space.empty() && constraints.name_space != name_space)) {
      continue;
    }
    const DryRun::State state = dry_run.status_of(id).state;
    for (GpuTotals* demand : {&totals.by_namespace[constraints.name_space], &totals.total}) {
      if (state == DryRun::State::kRunning) demand->allocated += gpus;
      if (state != DryRun::State::kWaiting) continue;
      demand->waiting += gpus;
      ++demand->waiting_pods;
    }
    if (name_space.empty()) continue;
    if (const auto location = dry_run.location_of(id)) totals.nodes.insert(location->node);
    for (const QueueId queue : tree[tree.membership_of(constraints).queue].path) {
      totals.queues.insert(tree[queue].spec.name);
    }
  }
  return totals;
}

// Queues count each vendor's GPUs apart, so each vendor has a table.
void add_queues(DryRun& dry_run, std::span<const QueueReport> queues, const ClusterUsage& usage,
                GpuVendor vendor, CommandOutput& output) {
  const Quota& quota = dry_run.planning().quota();
  const std::size_t key = quota.cost_model().position_of(vendor);
  if (key == quota.cost_model().keys().size()) return;
  const bool is_amd = vendor == GpuVendor::kAmd;
  CommandOutput::Table& table = output.add_table(
      is_amd ? "amd_queues" : "queues", is_amd ? "By queue, AMD's GPUs" : "By queue",
      {"queue", "parent", "guarantee", "limit", "allocated", "borrowed", "free", "unusable",
       "waiting"});
  MilliGpu all_free = usage.total().free();
  MilliGpu usable = usage.total().usable;
  for (const auto& [model, sum] : usage.by_model()) {
    const auto& types = quota.cost_model().gpu_types();
    const auto type = std::ranges::find(types, model, &CostModel::GpuType::model_name);
    if ((type != types.end() ? type->kind.vendor : GpuVendor::kNvidia) == vendor) continue;
    all_free -= sum.free();
    usable -= sum.usable;
  }
  const QueueTree& tree = quota.tree();
  std::map<std::string_view, QueueId> ids;
  for (const QueueId id : tree.top_down()) ids[tree[id].spec.name] = id;
  for (const QueueReport& queue : queues) {
    const QueueTree::Branch& branch = tree[ids.at(queue.name)];
    WideInt headroom = all_free.count();
    for (const QueueId one : branch.path) {
      headroom =
          std::min(headroom, quota.entitlements()[one.index()].limit[key] - quota.used(one)[key]);
    }
    const MilliGpu free(static_cast<std::int64_t>(std::max<WideInt>(headroom, 0)));
    const bool has_limit = branch.spec.limit.contains({.vendor = vendor});
    table.rows.push_back({queue.name, branch.spec.parent, gpus_in(queue.guarantee, vendor),
                          has_limit ? Cell(gpus_in(branch.spec.limit, vendor)) : Cell(),
                          gpus_in(queue.used, vendor), gpus_in(queue.borrowed, vendor), free,
                          free - std::min(free, usable), gpus_in(queue.waiting, vendor)});
  }
}

void add_problems(const StatusReport& report, CommandOutput& output) {
  constexpr std::size_t kMaxShown = 10;
  std::vector<std::string> problems = report.topology_problems;
  for (const auto& [node, message] : report.node_problems) {
    problems.push_back(fmt::format("The node {} has a problem. {}", node, message));
  }
  append(output.summary, std::span(problems).first(std::min(problems.size(), kMaxShown)));
  if (problems.size() <= kMaxShown) return;
  output.summary.push_back(fmt::format("The scheduler's log names {}.",
                                       count_of(problems.size() - kMaxShown, "more problem")));
}

// Lists each failed GPU, once for each pod that holds it.
void add_failed_gpus(const DryRun& dry_run, const std::string& name_space, CommandOutput& output) {
  const Ledger& ledger = dry_run.ledger();
  CommandOutput::Table& table =
      output.add_table("failed_gpus", "Failed GPUs", {"node", "gpu", "uuid", "pod"});
  std::size_t failed = 0;
  for (const NodeId id : ledger.nodes_in_order()) {
    const Node& node = ledger.node(id);
    for (std::size_t position = 0; position < node.gpus.size(); ++position) {
      const Gpu& gpu = node.gpus[position];
      if (!gpu.faulty) continue;
      ++failed;
      const std::size_t before = table.rows.size();
      for (const Booking& booking : ledger.bookings(id)) {
        if (booking.is_a_pod() && booking.pod.index() < dry_run.snapshot().running.size() &&
            gpus_of(booking.gpus).contains(position) &&
            (name_space.empty() || booking.constraints->name_space == name_space)) {
          table.rows.push_back({node.name, gpu.index, gpu.uuid, dry_run.name_of(booking.pod)});
        }
      }
      if (table.rows.size() == before && name_space.empty()) {
        table.rows.push_back({node.name, gpu.index, gpu.uuid, Cell()});
      }
    }
  }
  if (failed > 0) output.summary.push_back(fmt::format("Failed: {}.", count_of(failed, "GPU")));
}

}  // namespace

MilliGpu gpus_in(const Quantities& amounts, GpuVendor vendor) {
  const auto gpus = amounts.find({.vendor = vendor});
  return MilliGpu(gpus != amounts.end() ? gpus->second : 0);
}

CommandOutput top_of(DryRun& dry_run, const ClusterUsage& usage, const std::string& name_space) {
  StatusReport report = dry_run.engine().report();
  std::vector<QueueReport>& queues = report.queues;
  const PodTotals totals = pod_totals_of(dry_run, name_space);
  const GpuUsage& total = usage.total();
  CommandOutput output{"top"};
  output.summary = {
      fmt::format("{} on {}: {} allocated, {} free, and of those {} unusable.", in_gpus(total.gpus),
                  count_of(usage.by_node().size(), "node"), in_gpus(total.allocated),
                  in_gpus(total.free()), in_gpus(total.unusable())),
      fmt::format("Waiting: {} for {}.", count_of(totals.total.waiting_pods, "pod"),
                  in_gpus(totals.total.waiting))};
  add_problems(report, output);
  const std::vector<std::string> keys = usage_columns({"waiting"});
  const std::vector<Cell> figures = usage_row({totals.total.waiting}, total);
  for (std::size_t i = 0; i < keys.size(); ++i) output.figures.emplace_back(keys[i], figures[i]);
  output.figures.emplace_back("waiting_pods", totals.total.waiting_pods);

  CommandOutput::Table& models = output.add_table("models", "By model", usage_columns({"model"}));
  for (const auto& [model, sum] : usage.by_model()) models.rows.push_back(usage_row({model}, sum));

  std::vector<const NodeGpuUsage*> worst_first;
  for (const NodeGpuUsage& node : usage.by_node()) {
    if (name_space.empty() || totals.nodes.contains(node.node)) worst_first.push_back(&node);
  }
  std::ranges::stable_sort(worst_first, std::greater(),
                           [](const NodeGpuUsage* node) { return node->sum.unusable(); });
  CommandOutput::Table& nodes = output.add_table("nodes", "By node, the most unusable first",
                                                 usage_columns({"node", "model"}));
  nodes.columns.emplace_back("enforcement");
  for (const NodeGpuUsage* usage_of_node : worst_first) {
    const Node& node = dry_run.ledger().node(usage_of_node->node);
    nodes.rows.push_back(usage_row({node.name, models_of(*usage_of_node)}, usage_of_node->sum));
    Cell& enforcement = nodes.rows.back().emplace_back();
    if (!node.enforcement.empty()) enforcement = node.enforcement;
  }

  std::erase_if(queues, [&](const QueueReport& one) {
    return !name_space.empty() && !totals.queues.contains(one.name);
  });
  for (const GpuVendor vendor : kGpuVendors) {
    add_queues(dry_run, queues, usage, vendor, output);
  }
  CommandOutput::Table& namespaces =
      output.add_table("namespaces", "By namespace", {"namespace", "allocated", "waiting"});
  for (const auto& [name, demand] : totals.by_namespace) {
    namespaces.rows.push_back({name, demand.allocated, demand.waiting});
  }
  add_topology_tables(dry_run.planning(), output);
  add_idle_gpus(dry_run, name_space, output);
  add_failed_gpus(dry_run, name_space, output);
  for (const QueueReport& queue : queues) {
    if (!queue.warning.empty()) output.summary.push_back(queue.warning);
  }
  return output;
}

}  // namespace kerf
