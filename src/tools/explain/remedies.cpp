#include "tools/explain/remedies.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "scheduler/defrag/defrag.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/gang/gang_placement.h"
#include "scheduler/preemption/victim_search.h"
#include "tools/explain/relaxations.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxMovesSuggested = 64;
constexpr std::size_t kMaxPodsNamed = 3;
constexpr std::size_t kMaxNodesTried = 50;

struct Remedy {
  const char* kind;
  Relaxation change;
};

std::string join_first_few(std::vector<std::string> names) {
  if (names.size() > kMaxPodsNamed) {
    const std::size_t more = names.size() - kMaxPodsNamed;
    names.resize(kMaxPodsNamed);
    names.push_back(fmt::format("{} more", more));
  }
  return absl::StrJoin(names, ", ");
}

// Looks for moves of running pods. If there are none, it tries again with the pods that have not
// agreed to move or belong to another scheduler.
std::optional<Remedy> by_moving(DryRun& dry_run, const Job& job) {
  for (const bool assumes_movable : {false, true}) {
    const DefragPlan plan =
        plan_defrag(dry_run.planning(), {{job.first_waiting().id}},
                    {.assumes_movable = assumes_movable,
                     .first_unplaced = PodId(dry_run.snapshot().running.size())},
                    kMaxMovesSuggested);
    if (plan.moves() > 0) {
      std::vector<std::string> moves;
      for (const Move& move : plan.steps.front().moves) {
        const Node& node = dry_run.ledger().node(move.to);
        moves.push_back(fmt::format("{} to {}{}{}", dry_run.name_of(move.pod), node.name,
                                    move.to_gpus.empty() ? "" : " GPU ",
                                    indexes_of(node, move.to_gpus)));
      }
      const char* how =
          assumes_movable ? "kerf defrag is not allowed to do that" : "kerf defrag can do that";
      return Remedy{"move",
                    {fmt::format("move {}; {}", join_first_few(std::move(moves)), how),
                     assumes_movable ? 0.9 : 0}};
    }
    if (!plan.immovable.contains(ImmovableReason::kNoConsent) &&
        !plan.immovable.contains(ImmovableReason::kOtherScheduler)) {
      break;
    }
  }
  return std::nullopt;
}

// Looks for the fewest running pods that would have to finish.
std::optional<Remedy> by_waiting(DryRun& dry_run, const Job& job) {
  const PlanningContext& planning = dry_run.planning();
  const auto disruption_of = [](NodeId /*node*/,
                                const Booking& booking) -> std::optional<DisruptionCost> {
    if (booking.constraints->scheduling->lifespan == Lifespan::kPartOfNode) return std::nullopt;
    DisruptionCost disruption{.pods = 1};  // Prefers fewer pods, and then smaller ones.
    for (const GpuAllocation& allocation : booking.gpus) {
      disruption.tie_breaker += allocation.compute.count();
    }
    return disruption;
  };
  const auto plan =
      find_victims(planning.placement(), planning.gangs(), job, planning.ledger().nodes().all(),
                   {.disruption_of = disruption_of, .must_fit_queue_limits = true});
  if (!plan || plan->victims.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const Victim& victim : plan->victims) {
    names.push_back(dry_run.name_of(victim.booking.pod));
  }
  return Remedy{"wait", {"wait for the end of " + join_first_few(std::move(names)), 1}};
}

// Looks for the smallest node of which one more would be enough. An existing node with its bookings
// released stands in for the new one.
std::optional<Remedy> by_a_new_node(DryRun& dry_run, const Job& job) {
  const PlanningContext& planning = dry_run.planning();
  const Ledger& ledger = planning.ledger();
  const Pod& pod = *job.first().pod;
  if (job.required.size() > 1) return std::nullopt;
  const Shape shape = ledger.shape_of(pod.request);
  std::vector<NodeId> nodes = ledger.nodes_in_order();
  std::erase_if(nodes, [&](NodeId node) {
    return !fits(ledger.empty_state(node), shape) ||
           !selects_node(*pod.constraints->affinity, ledger.node(node));
  });
  std::ranges::stable_sort(nodes, {},
                           [&](NodeId node) { return ledger.empty_state(node).free_gpu; });
  nodes.resize(std::min(nodes.size(), kMaxNodesTried));
  for (const NodeId node : nodes) {
    Transaction emptied(planning.ledger());
    emptied.release_all(node);
    const auto decision = planning.placer().place_on(pod, node);
    emptied.undo_to(0);
    if (!decision) continue;
    const Quota& quota = planning.quota();
    const Booking booking = booking_for(job.first().id, pod, *decision);
    if (quota.is_enabled() &&
        quota.blocker(job.first().queue, quota.cost_model().of(node, booking))) {
      continue;
    }
    return Remedy{"node", {"add a node like " + ledger.node(node).name, 1.5}};
  }
  return std::nullopt;
}

std::vector<Remedy> remedies_for(DryRun& dry_run, const SchedulingUnit& unit) {
  const PlanningContext& planning = dry_run.planning();
  const Job& job = unit.job;
  std::vector<Remedy> remedies;
  if (auto remedy = by_moving(dry_run, job)) remedies.push_back(std::move(*remedy));

  Transaction transaction(planning.ledger());
  const std::vector<Nominator::Handle> own = planning.nominations_of(unit);
  Nominator::unbook_all(own, transaction);
  if (find_assignments(planning.placement(), job, nullptr, {})) {
    return {
        {"wait",
         {"wait for the job ahead of it in its queue, or give it a higher priority than that job",
          1}}};
  }
  for (Relaxation& relaxation : relaxations_for(planning.placement(), job)) {
    remedies.push_back({"change", std::move(relaxation)});
  }
  for (const auto& find : {by_waiting, by_a_new_node}) {
    if (auto remedy = find(dry_run, job)) remedies.push_back(std::move(*remedy));
  }
  for (const Nominator::Handle& backfill : planning.nominator().backfills()) {
    if (contains(own, backfill)) continue;
    Nominator::unbook(*backfill, transaction);
    if (find_assignments(planning.placement(), job, nullptr, {})) {
      remedies.push_back(
          {"wait",
           {fmt::format("wait for {} to start; the free capacity is reserved for that job",
                        dry_run.name_of(backfill->first())),
            0.05}});
      break;
    }
  }
  return remedies;
}

}  // namespace

void add_remedies(DryRun& dry_run, const SchedulingUnit& unit, CommandOutput& output) {
  std::vector<Remedy> remedies = remedies_for(dry_run, unit);
  std::ranges::stable_sort(remedies, {}, [](const Remedy& one) { return one.change.size; });
  CommandOutput::Table& table = output.add_table(
      "remedies", "Any of these would let it run, the smallest first", {"kind", "remedy"});
  for (auto& [kind, change] : remedies) {
    change.description.front() =
        absl::ascii_toupper(static_cast<unsigned char>(change.description.front()));
    table.rows.push_back({kind, change.description + '.'});
  }
}

}  // namespace kerf
