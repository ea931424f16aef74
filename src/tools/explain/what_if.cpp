#include "tools/explain/what_if.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string_view>
#include <utility>
#include <variant>

#include <fmt/format.h>

#include "base/parallel.h"
#include "base/text.h"
#include "scheduler/preemption/disruption_budgets.h"
#include "tools/explain/capacity.h"
#include "tools/explain/top.h"

namespace kerf {
namespace {

struct Outcome {
  Trial::State state = Trial::State::kGone;
  std::optional<NodeId> node;  // Two trials of one snapshot give a node the same id.
  GpuSet gpus;

  bool operator==(const Outcome&) const = default;
};

// What a trial has come to.
struct Standing {
  std::vector<Outcome> pods;  // By id, as is their last replacement.
  std::vector<std::pair<const char*, Cell>> figures;
  std::vector<QueueReport> queues;
};

PodId last_replacement_of(const Trial& trial, PodId id) {
  while (const auto next = trial.life_of(id).replacement) id = *next;
  return id;
}

Standing standing_of(Trial& trial) {
  Standing standing{.queues = trial.engine().report().queues};
  std::size_t running = 0;
  std::size_t waiting = 0;
  MilliGpu wanted;
  standing.pods.resize(trial.pod_count());
  trial.ledger().for_each_node([&](NodeId node) {
    for (const Booking& booking : trial.ledger().bookings(node)) {
      if (booking.pod == Booking::kStrangers || booking.is_for_a_waiting_pod()) continue;
      standing.pods[booking.pod.index()] = {Trial::State::kRunning, node, gpus_of(booking.gpus)};
    }
  });
  for (std::size_t i = 0; i < trial.pod_count(); ++i) {
    const PodId id = last_replacement_of(trial, PodId(i));
    Outcome& outcome = standing.pods[i] = standing.pods[id.index()];
    outcome.state = trial.life_of(id).state;
    if (id != PodId(i) || trial.is_a_reservation(id)) continue;
    running += outcome.state == Trial::State::kRunning ? 1 : 0;
    if (outcome.state != Trial::State::kWaiting) continue;
    ++waiting;
    wanted += trial.request_of(id).total_gpu();
  }
  const ClusterUsage usage(trial);
  const GpuUsage& total = usage.total();
  standing.figures = {{"GPUs", total.gpus - total.out_of_service},
                      {"allocated", total.allocated},
                      {"free", total.free()},
                      {"unusable", total.unusable()},
                      {"waited for", wanted},
                      {"running pods", running},
                      {"waiting pods", waiting}};
  return standing;
}

// With every pod that Kerf could place waiting, in the order in which they came.
Snapshot emptied(Snapshot snapshot) {
  std::erase_if(snapshot.running, [&snapshot](const Resident& pod) {
    if (pod.traits->tenancy->lifespan == Lifespan::kPartOfNode) return false;
    if (!pod.traits->terminating) {
      snapshot.waiting.push_back(
          {pod.name, pod.request, pod.priority, pod.since, {}, with_new_claims(pod.traits)});
    }
    return true;
  });
  for (Node& node : snapshot.nodes) node.holders.reset();
  std::set<std::string> staying;
  for (const Resident& pod : snapshot.running) staying.insert(pod.traits->uid);
  for (Fact& fact : snapshot.facts) {
    auto* claim = std::get_if<DeviceClaim>(&fact);
    if (claim == nullptr) continue;
    std::erase_if(claim->users,
                  [&staying](const std::string& uid) { return !staying.contains(uid); });
    if (claim->users.empty() && !claim->has_other_users) claim->allocation.reset();
  }
  snapshot.settings.keep_room_after.reset();
  return snapshot;
}

class Comparison {
 public:
  Comparison(const Snapshot& snapshot, const Scenario& scenario)
      : snapshot_(&snapshot), scenario_(&scenario) {}

  Result<Answer> run() && {
    EngineOptions settings = snapshot_->settings;
    if (!scenario_->policy.empty()) settings.policy = scenario_->policy;
    const bool starts_apart =
        scenario_->from_scratch || settings.policy != snapshot_->settings.policy;
    parallel_for(starts_apart ? 2 : 1, 2, [&](std::size_t side) {
      if (side == 0) return void(trial_.emplace(*snapshot_, settings));
      Trial unchanged(*snapshot_);
      unchanged.catch_up();
      unchanged.settle();
      before_ = standing_of(unchanged);
    });
    if (!scenario_->from_scratch) {
      trial_->catch_up();
      trial_->settle();
      if (!starts_apart) before_ = standing_of(*trial_);
      trial_->restore_lessons();
    }
    KERF_TRY(make_changes());
    if (has_changes()) compare(standing_of(*trial_));
    ask_questions();
    return std::move(answer_);
  }

 private:
  bool has_changes() const {
    const Scenario& all = *scenario_;
    return all.from_scratch || !all.policy.empty() || !all.nodes.empty() || !all.facts.empty() ||
           !all.drained_nodes.empty() || !all.pods.empty();
  }

  Result<> make_changes() {
    for (const Node& node : scenario_->nodes) trial_->tell(event::NodeChanged{node});
    for (const Fact& fact : scenario_->facts) trial_->tell(event::FactChanged{fact});
    for (const std::string& name : scenario_->drained_nodes) {
      const auto id = trial_->ledger().find_node(name);
      if (!id) return bad_input("there is no node {} to drain.", in_quotes(name));
      drain(*id);
    }
    trial_->settle();
    for (const Pod& pod : scenario_->pods) {
      const auto old = find_in(*snapshot_, pod.traits->name_space, pod.name);
      if (old && trial_->is_a_reservation(*old) == pod.traits->tenancy->reservation.has_value()) {
        trial_->remove(*old);
      }
      submitted_.push_back(trial_->submit(pod));
      // A gang's turn looks at all its members, so it gets one for many.
      if (pod.traits->tenancy->gang.empty()) trial_->decide();
    }
    trial_->settle();
    return {};
  }

  // It heeds the budgets that allow no eviction at all. Others let a drain through in time.
  void drain(NodeId id) {
    const Ledger& ledger = trial_->ledger();
    for (const Booking& booking : ledger.bookings(id)) {
      if (!booking.is_a_pod() || booking.traits->tenancy->lifespan == Lifespan::kPartOfNode) {
        continue;
      }
      Budgets budgets(trial_->engine().catalog());
      budgets.spend(*booking.traits);
      const DisruptionBudget* budget =
          booking.counts_against_budgets() ? budgets.broken_for(*booking.traits) : nullptr;
      if (budget != nullptr) {
        answer_.summary.push_back(
            fmt::format("The drain would stop at {}: the disruption budget {} allows no eviction.",
                        trial_->name_of(booking.pod), in_quotes(budget->name)));
      } else {
        trial_->evict(booking.pod, "its node is drained");
      }
    }
    Node node = ledger.node(id);
    for (Gpu& gpu : node.gpus) gpu.healthy = false;
    node.taints.push_back({"node.kubernetes.io/unschedulable", "", "NoSchedule"});
    std::ranges::sort(node.taints);
    trial_->tell(event::NodeChanged{std::move(node)});
  }

  static const char* change_between(const Outcome& before, const Outcome& after) {
    if (after.state == Trial::State::kGone) return "ends";
    if (after.state == Trial::State::kWaiting) return "waits";
    return before.state == Trial::State::kRunning ? "moves" : "starts";
  }

  void add_pods(const Standing& after, Answer::Table& table) {
    std::vector<PodId> ids = submitted_;
    for (std::size_t i = 0; i < snapshot_->running.size() + snapshot_->waiting.size(); ++i) {
      if (before_.pods[i] != after.pods[i]) ids.emplace_back(i);
    }
    std::map<std::string_view, std::size_t> counts;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const Outcome& now = after.pods[ids[i].index()];
      const char* change =
          change_between(i < submitted_.size() ? Outcome() : before_.pods[ids[i].index()], now);
      ++counts[change];
      std::string why = trial_->life_of(ids[i]).evicted_for;
      if (!why.empty()) why = fmt::format("Evicted: {}.", why);
      if (const auto& refusal = trial_->life_of(last_replacement_of(*trial_, ids[i])).why) {
        why += (why.empty() ? "" : " ") + explain(*refusal, trial_->request_of(ids[i]));
      }
      const Node* node = now.node ? &trial_->ledger().node(*now.node) : nullptr;
      table.rows.push_back({trial_->name_of(ids[i]), change, node != nullptr ? node->name : "",
                            node != nullptr ? indexes_of(*node, now.gpus) : "", why});
    }
    // What goes wrong is what an operator looks for.
    std::ranges::stable_sort(table.rows, {}, [](const std::vector<Cell>& row) {
      return row[2].text()->empty() ? 0 : 1;
    });
    answer_.summary.push_back(
        ids.empty()
            ? "No pod would fare otherwise."
            : fmt::format("Pods that would start: {}. Move: {}. Wait: {}. End: {}.",
                          counts["starts"], counts["moves"], counts["waits"], counts["ends"]));
  }

  void compare(const Standing& after) {
    Answer::Table& totals =
        answer_.add_table("totals", "The cluster", {"figure", "before", "after", "difference"});
    for (std::size_t i = 0; i < after.figures.size(); ++i) {
      const Cell& old = before_.figures[i].second;
      const auto& [name, now] = after.figures[i];
      totals.rows.push_back({name, old, now, *now.number() - *old.number()});
    }
    add_pods(after, answer_.add_table("pods", "Pods", {"pod", "change", "node", "gpus", "why"}));
    Answer::Table& queues =
        answer_.add_table("queues", "Queues' GPUs",
                          {"queue", "allocated_before", "allocated", "waiting_before", "waiting"});
    for (const QueueReport& queue : after.queues) {
      const auto known = std::ranges::find(before_.queues, queue.name, &QueueReport::name);
      const QueueReport old = known != before_.queues.end() ? *known : QueueReport();
      if (!queue.problem.empty() && queue.problem != old.problem) {
        answer_.summary.push_back(
            fmt::format("The queue {} would be invalid: {}", in_quotes(queue.name), queue.problem));
      }
      if (old.used == queue.used && old.waiting == queue.waiting) continue;
      queues.rows.push_back({queue.name, gpus_in(old.used), gpus_in(queue.used),
                             gpus_in(old.waiting), gpus_in(queue.waiting)});
    }
  }

  void ask_questions() {
    if (const auto& pod = scenario_->how_many_of) {
      const RoomForMore room = how_many_fit(*trial_, *pod);
      answer_.figures.emplace_back("more_pods", room.pods);
      answer_.summary.push_back(fmt::format(
          "There is room for {}{} like {}. {}", room.why_no_more.empty() ? "at least " : "",
          count_of(room.pods, "more pod"), pod->name,
          room.why_no_more.empty() ? "Kerf counts no further." : "Then: " + room.why_no_more));
    }
    if (const auto& node = scenario_->how_few_of) {
      const NodesNeeded needed = how_few_nodes(*trial_, *node);
      answer_.figures.insert(answer_.figures.end(), {{"nodes_needed", needed.nodes},
                                                     {"waiting_pods", needed.waiting_pods},
                                                     {"started_pods", needed.started_pods}});
      answer_.summary.push_back(fmt::format(
          "{} like {} would run {} of {}.{}", count_of(needed.nodes, "more node"), node->name,
          needed.started_pods, count_of(needed.waiting_pods, "waiting pod"),
          needed.started_pods < needed.waiting_pods ? " No number of them would run the rest."
                                                    : ""));
    }
  }

  const Snapshot* snapshot_;
  const Scenario* scenario_;
  std::optional<Trial> trial_;
  Standing before_;
  std::vector<PodId> submitted_;
  Answer answer_{"what-if"};
};

}  // namespace

Result<Answer> what_if(const Snapshot& snapshot, const Scenario& scenario) {
  if (!scenario.from_scratch) return Comparison(snapshot, scenario).run();
  const Snapshot empty = emptied(snapshot);
  return Comparison(empty, scenario).run();
}

}  // namespace kerf
