#include "tools/explain/remedies.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/defrag/defrag.h"
#include "scheduler/filters/node_rules.h"
#include "scheduler/gang/gang_placement.h"
#include "tools/explain/relaxations.h"

namespace kerf {
namespace {

constexpr std::size_t kMostMovesSuggested = 64;
constexpr std::size_t kMostPodsNamed = 3;
constexpr std::size_t kMostNodesTried = 50;

struct Remedy {
  const char* kind;
  Easing change;
};

std::string some_of(std::vector<std::string> names) {
  if (names.size() > kMostPodsNamed) {
    const std::size_t more = names.size() - kMostPodsNamed;
    names.resize(kMostPodsNamed);
    names.push_back(fmt::format("{} more", more));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

std::optional<Remedy> by_moving(Trial& trial, const Job& job) {
  for (const bool assumes_consent : {false, true}) {
    const DefragPlan plan = plan_defrag(trial.books(), {{job.first().id}},
                                        {.assumes_consent = assumes_consent,
                                         .first_unplaced = PodId(trial.snapshot().running.size())},
                                        kMostMovesSuggested);
    if (plan.moves() > 0) {
      std::vector<std::string> moves;
      for (const Move& move : plan.gains.front().moves) {
        const Node& node = trial.ledger().node(move.to);
        moves.push_back(fmt::format("{} to {}{}{}", trial.name_of(move.pod), node.name,
                                    move.to_gpus.empty() ? "" : " GPU ",
                                    indexes_of(node, move.to_gpus)));
      }
      const char* how = assumes_consent ? "kerf defrag may not, as it is" : "kerf defrag does that";
      return Remedy{
          "move",
          {fmt::format("move {}; {}", some_of(std::move(moves)), how), assumes_consent ? 0.9 : 0}};
    }
    if (!plan.pins.contains(Pin::kNoConsent) && !plan.pins.contains(Pin::kOtherScheduler)) break;
  }
  return std::nullopt;
}

std::optional<Remedy> by_waiting(Trial& trial, const Job& job) {
  Books& books = trial.books();
  const auto loss_of = [](NodeId /*node*/, const Booking& booking) -> std::optional<Loss> {
    if (booking.traits->tenancy->lifespan == Lifespan::kPartOfNode) return std::nullopt;
    Loss loss{.pods = 1};  // The fewest, and then the smallest.
    for (const Slice& slice : booking.gpus) loss.seconds_run += slice.compute.count();
    return loss;
  };
  const auto plan = plan_clearing(books.bench(), books.gangs, job, books.placer.index().nodes(),
                                  {.loss_of = loss_of, .heeds_limits = true});
  if (!plan || plan->victims.empty()) return std::nullopt;
  std::vector<std::string> names;
  for (const Victims::Victim& victim : plan->victims) {
    names.push_back(trial.name_of(victim.booking.pod));
  }
  return Remedy{"wait", {"wait for the end of " + some_of(std::move(names)), 1}};
}

// An emptied node stands in for a new one of its kind.
std::optional<Remedy> by_a_new_node(Trial& trial, const Job& job) {
  Books& books = trial.books();
  const Pod& pod = *job.first().pod;
  if (job.required.size() > 1) return std::nullopt;
  const Shape shape = books.ledger.shape_of(pod.request);
  std::vector<NodeId> nodes = books.ledger.nodes_in_order();
  std::erase_if(nodes, [&](NodeId node) {
    return !fits(books.ledger.empty_state(node), shape) ||
           !selects_node(*pod.traits->affinity, books.ledger.node(node));
  });
  std::ranges::stable_sort(nodes, {},
                           [&](NodeId node) { return books.ledger.empty_state(node).free_gpu; });
  nodes.resize(std::min(nodes.size(), kMostNodesTried));
  for (const NodeId node : nodes) {
    Transaction emptied(books.ledger);
    emptied.release_all(node);
    const auto decision = books.placer.place_on(pod, node);
    emptied.undo_to(0);
    if (!decision) continue;
    const Quota& quota = books.quota;
    const Booking booking = booking_for(job.first().id, pod, *decision);
    if (quota.is_on() && quota.blocker(job.first().queue, quota.measure().of(node, booking))) {
      continue;
    }
    return Remedy{"node", {"add a node like " + books.ledger.node(node).name, 1.5}};
  }
  return std::nullopt;
}

std::vector<Remedy> remedies_for(Trial& trial, const Lineup& lineup) {
  Books& books = trial.books();
  const Job& job = lineup.job;
  std::vector<Remedy> remedies;
  if (auto remedy = by_moving(trial, job)) remedies.push_back(std::move(*remedy));

  Transaction lifted(books.ledger);
  const Earmarks::Handle own = books.earmarks.of(job.first().id);
  if (own) Earmarks::lift(*own, lifted);
  if (find_seats(books.bench(), job, nullptr, {})) {
    return {
        {"wait",
         {"wait for the job ahead of it in its queue, or take a higher priority than that", 1}}};
  }
  for (Easing& easing : easings_for(books.bench(), job)) {
    remedies.push_back({"change", std::move(easing)});
  }
  for (const auto& find : {by_waiting, by_a_new_node}) {
    if (auto remedy = find(trial, job)) remedies.push_back(std::move(*remedy));
  }
  if (const Earmarks::Handle& kept = books.earmarks.backfill(); kept && kept != own) {
    Earmarks::lift(*kept, lifted);
    if (find_seats(books.bench(), job, nullptr, {})) {
      remedies.push_back({"wait",
                          {fmt::format("wait for {} to start, for which its room is kept",
                                       trial.name_of(kept->first())),
                           0.05}});
    }
  }
  return remedies;
}

}  // namespace

void add_remedies(Trial& trial, const Lineup& lineup, Answer& answer) {
  std::vector<Remedy> remedies = remedies_for(trial, lineup);
  std::ranges::stable_sort(remedies, {}, [](const Remedy& one) { return one.change.size; });
  Answer::Table& table = answer.add_table(
      "remedies", "Any of these would let it run, the smallest first", {"kind", "remedy"});
  for (auto& [kind, change] : remedies) {
    change.words.front() = absl::ascii_toupper(static_cast<unsigned char>(change.words.front()));
    table.rows.push_back({kind, change.words + '.'});
  }
}

}  // namespace kerf
