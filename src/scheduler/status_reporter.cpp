#include "scheduler/status_reporter.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "model/limits.h"

namespace kerf {
namespace {

using WaitingPod = SchedulingQueue::WaitingPod;

std::vector<QueuePosition> positions_of(const PlanningContext& planning,
                                        std::vector<WaitingPod> waiting_pods) {
  std::erase_if(waiting_pods, [](const WaitingPod& one) {
    return one.why == nullptr || !waits_for_capacity(one.why->reason);
  });
  std::ranges::sort(waiting_pods, [](const WaitingPod& a, const WaitingPod& b) {
    return a.queue != b.queue ? a.queue < b.queue : QueueOrder()(a.queued, b.queued);
  });
  std::map<Nominator::Handle, std::optional<Millis>> expected_starts;
  for (const Nominator::Handle& reservation : planning.nominator().backfills()) {
    expected_starts[reservation] =
        planning.nominator().expected_start(*reservation, planning.now());
  }
  std::vector<QueuePosition> positions;
  std::map<const GangTracker::Gang*, std::size_t> gang_positions;
  std::size_t jobs = 0;
  for (std::size_t i = 0; i < waiting_pods.size(); ++i) {
    const auto& [queued, queue, why] = waiting_pods[i];
    if (i > 0 && waiting_pods[i - 1].queue != queue) {
      jobs = 0;
      gang_positions.clear();
    }
    const GangTracker::Gang* gang =
        planning.gangs().find(queued.pod->constraints->scheduling->gang);
    std::size_t own = 0;
    std::size_t& position = gang != nullptr && gang->members_needed > 0
                                ? gang_positions[planning.gangs().group_of(*gang).front()]
                                : own;
    if (position == 0) position = ++jobs;
    const auto* start = find_or_null(expected_starts, planning.nominator().of(queued.id));
    positions.push_back({queued.id, planning.quota().tree()[queue].name, position,
                         start != nullptr ? *start : std::nullopt});
  }
  return positions;
}

std::string warning_about(const QueueTree::Branch& queue, const CostModel& cost_model) {
  for (const Quantities* amounts : {&queue.spec.guarantee, &queue.spec.limit}) {
    for (const auto& [key, amount] : *amounts) {
      if (key.name.empty() || cost_model.capacity()[cost_model.position_of(key)] > 0) continue;
      return fmt::format("The queue {} names the {} {}, which no node has. Is it misspelt?",
                         in_quotes(queue.name), key.is_gpu() ? "GPU model" : "resource",
                         in_quotes(key.name));
    }
  }
  return "";
}

std::vector<QueueReport> queues_of(const PlanningContext& planning,
                                   std::span<const WaitingPod> waiting_pods) {
  const Quota& quota = planning.quota();
  const QueueTree& tree = quota.tree();
  const CostModel& cost_model = quota.cost_model();
  std::vector<QueueReport> by_id(tree.id_limit());
  std::vector<Amounts> waiting(tree.id_limit(), cost_model.zero());
  for (const auto& [queued, queue, why] : waiting_pods) {
    const Pod& pod = *queued.pod;
    const Amounts cost = cost_model.least(
        pod.request, planning.placer().index().shape_of(pod.request), *pod.constraints);
    const bool is_blocked = why != nullptr && !why->budget.empty();
    const Quota::ReclaimRights guarantees = is_blocked ? quota.guarantees_covering(queue, cost) : 0;
    for (std::size_t level = 0; level < tree[queue].path.size(); ++level) {
      const std::size_t one = tree[queue].path[level].index();
      add_to(waiting[one], cost);
      by_id[one].waiting_pods += pod.constraints->scheduling->reservation ? 0 : 1;
      std::string& budget = by_id[one].blocking_budget;
      if (((guarantees >> level) & 1U) != 0) budget = std::max(budget, why->budget);
    }
  }
  std::vector<Amounts> demands = waiting;
  for (const QueueId id : tree.top_down()) add_to(demands[id.index()], quota.used(id));
  const std::vector<Amounts> shares =
      fair_shares(tree, quota.entitlements(), cost_model.keys(), std::move(demands));

  std::vector<QueueReport> reports;
  for (const QueueId id : tree.top_down()) {
    if (id == QueueTree::kRoot || id == QueueTree::kUnqueued) continue;
    const Entitlement& entitlement = quota.entitlements()[id.index()];
    Amounts borrowed = quota.used(id);
    add_to(borrowed, entitlement.guarantee, -1);
    QueueReport& report = reports.emplace_back(std::move(by_id[id.index()]));
    report.name = tree[id].spec.name;
    report.problem = tree[id].spec.problem;
    report.warning = warning_about(tree[id], cost_model);
    report.guarantee = cost_model.named(entitlement.guarantee);
    report.scaled = entitlement.scaled;
    report.used = cost_model.named(quota.used(id));
    report.borrowed = cost_model.named(borrowed);
    report.waiting = cost_model.named(waiting[id.index()]);
    report.fair_share = cost_model.named(shares[id.index()]);
    report.running_pods = quota.pods(id);
    report.is_over_budget = tree[id].is_over_budget;
  }
  return reports;
}

std::vector<NodeProblem> problems_of_nodes(const Ledger& ledger, const Topology& topology) {
  std::vector<NodeProblem> problems;
  for (const auto& [node, message] : topology.partly_labelled()) {
    problems.push_back({ledger.node(node).name, message});
  }
  ledger.for_each_node([&](NodeId id) {
    const Node& node = ledger.node(id);
    if (const Overbooking overbooking = ledger.overbooking(id); overbooking.exists()) {
      problems.push_back({node.name, describe(overbooking, node)});
    }
    if (node.omitted_gpus == 0) return;
    problems.push_back(
        {node.name,
         fmt::format("Kerf uses only {} of its GPUs, MIG instances and replicas, and leaves out "
                     "the last {}. Configure fewer replicas.",
                     kMaxDevicesPerNode, with_commas(node.omitted_gpus))});
  });
  std::ranges::sort(problems);
  return problems;
}

}  // namespace

StatusReport make_status_report(const PlanningContext& planning, const BudgetMeter& budgets) {
  std::vector<WaitingPod> waiting_pods = planning.waiting_pods();
  std::vector<QueueReport> queues = planning.quota().is_enabled()
                                        ? queues_of(planning, waiting_pods)
                                        : std::vector<QueueReport>();
  for (QueueReport& queue : queues) queue.milli_gpu_hours_used = budgets.used_by(queue.name);
  return {std::move(queues), positions_of(planning, std::move(waiting_pods)),
          problems_of_nodes(planning.ledger(), planning.topology()),
          planning.topology().problems()};
}

}  // namespace kerf
