#include "scheduler/status_reporter.h"

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "model/limits.h"

namespace kerf {
namespace {

using Waiter = WaitingLine::Waiter;

std::vector<PlaceInLine> places_of(const Books& books, const Backfill& backfill,
                                   std::vector<Waiter> waiters) {
  std::erase_if(waiters, [](const Waiter& one) {
    return one.why == nullptr || !has_a_place_in_line(one.why->reason);
  });
  std::ranges::sort(waiters, [](const Waiter& a, const Waiter& b) {
    return a.queue != b.queue ? a.queue < b.queue : InTurn()(a.turn, b.turn);
  });
  const std::optional<Millis> expected = backfill.expected_start();
  std::vector<PlaceInLine> places;
  std::map<const Gangs::Gang*, std::size_t> of_gangs;
  std::size_t jobs = 0;
  for (std::size_t i = 0; i < waiters.size(); ++i) {
    const auto& [turn, queue, why] = waiters[i];
    if (i > 0 && waiters[i - 1].queue != queue) {
      jobs = 0;
      of_gangs.clear();
    }
    const Gangs::Gang* gang = books.gangs.find(turn.pod->traits->tenancy->gang);
    std::size_t own = 0;
    std::size_t& position =
        gang != nullptr && gang->owed > 0 ? of_gangs[books.gangs.group_of(*gang).front()] : own;
    if (position == 0) position = ++jobs;
    const bool is_head = expected && books.earmarks.of(turn.id) == books.earmarks.backfill();
    places.push_back(
        {turn.id, books.quota.tree()[queue].name, position, is_head ? expected : std::nullopt});
  }
  return places;
}

std::vector<QueueReport> queues_of(Books& books, std::span<const Waiter> waiters) {
  const Quota& quota = books.quota;
  const QueueTree& tree = quota.tree();
  const Measure& measure = quota.measure();
  std::vector<QueueReport> by_id(tree.id_limit());
  std::vector<Amounts> waiting(tree.id_limit(), measure.zero());
  for (const auto& [turn, queue, why] : waiters) {
    const Pod& pod = *turn.pod;
    const Amounts cost =
        measure.least(pod.request, books.placer.index().shape_of(pod.request), *pod.traits);
    const bool is_blocked = why != nullptr && !why->budget.empty();
    const Quota::Rights rights = is_blocked ? quota.rights(queue, cost) : 0;
    for (std::size_t level = 0; level < tree[queue].path.size(); ++level) {
      const std::size_t one = tree[queue].path[level].index();
      add_to(waiting[one], cost);
      by_id[one].waiting_pods += pod.traits->tenancy->reservation ? 0 : 1;
      std::string& budget = by_id[one].blocking_budget;
      if (((rights >> level) & 1U) != 0) budget = std::max(budget, why->budget);
    }
  }
  std::vector<Amounts> demands = waiting;
  for (const QueueId id : tree.top_down()) add_to(demands[id.index()], quota.used(id));
  const std::vector<Amounts> shares = fair_shares(tree, quota.allowances(), demands);

  std::vector<QueueReport> reports;
  for (const QueueId id : tree.top_down()) {
    if (id == QueueTree::kRoot || id == QueueTree::kUnqueued) continue;
    const Allowance& allowance = quota.allowances()[id.index()];
    Amounts borrowed = quota.used(id);
    add_to(borrowed, allowance.guarantee, -1);
    QueueReport& report = reports.emplace_back(std::move(by_id[id.index()]));
    report.name = tree[id].spec.name;
    report.problem = tree[id].spec.problem;
    report.guarantee = measure.named(allowance.guarantee);
    report.scaled = allowance.scaled;
    report.used = measure.named(quota.used(id));
    report.borrowed = measure.named(borrowed);
    report.waiting = measure.named(waiting[id.index()]);
    report.fair_share = measure.named(shares[id.index()]);
    report.running_pods = quota.pods(id);
  }
  return reports;
}

std::vector<NodeProblem> problems_of_nodes(const Ledger& ledger) {
  std::vector<NodeProblem> problems;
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

SharingReport make_report(Books& books, const Backfill& backfill) {
  std::vector<Waiter> waiters = books.line.waiters();
  std::vector<QueueReport> queues =
      books.quota.is_on() ? queues_of(books, waiters) : std::vector<QueueReport>();
  return {std::move(queues), places_of(books, backfill, std::move(waiters)),
          problems_of_nodes(books.ledger)};
}

}  // namespace kerf
