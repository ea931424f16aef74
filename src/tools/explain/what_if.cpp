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
#include "tools/explain/submission_forecasts.h"
#include "tools/explain/top.h"

namespace kerf {
namespace {

struct PodOutcome {
  DryRun::State state = DryRun::State::kGone;
  std::optional<NodeId> node;  // Two dry runs of one snapshot give a node the same id.
  GpuSet gpus;

  bool operator==(const PodOutcome&) const = default;
};

// The state in which a dry run has ended.
struct ClusterOutcome {
  // By PodId. An evicted pod has the outcome of its last replacement.
  std::vector<PodOutcome> pods;
  std::vector<std::pair<const char*, Cell>> figures;
  std::vector<QueueReport> queues;
};

PodId last_replacement_of(const DryRun& dry_run, PodId id) {
  while (const auto next = dry_run.status_of(id).replacement) id = *next;
  return id;
}

ClusterOutcome cluster_outcome_of(DryRun& dry_run) {
  ClusterOutcome result{.queues = dry_run.engine().report().queues};
  std::size_t running = 0;
  std::size_t waiting = 0;
  MilliGpu wanted;
  result.pods.resize(dry_run.pod_count());
  dry_run.ledger().for_each_node([&](NodeId node) {
    for (const Booking& booking : dry_run.ledger().bookings(node)) {
      if (booking.pod == Booking::kUnknownPods || booking.is_for_a_waiting_pod()) continue;
      result.pods[booking.pod.index()] = {DryRun::State::kRunning, node, gpus_of(booking.gpus)};
    }
  });
  for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
    const PodId id = last_replacement_of(dry_run, PodId(i));
    PodOutcome& outcome = result.pods[i] = result.pods[id.index()];
    outcome.state = dry_run.status_of(id).state;
    if (id != PodId(i) || dry_run.is_a_reservation(id)) continue;
    running += outcome.state == DryRun::State::kRunning ? 1 : 0;
    if (outcome.state != DryRun::State::kWaiting) continue;
    ++waiting;
    wanted += dry_run.gpu_amount_of(id);
  }
  const ClusterUsage usage(dry_run);
  const GpuUsage& total = usage.total();
  result.figures = {{"GPUs", total.gpus - total.out_of_service},
                    {"allocated", total.allocated},
                    {"free", total.free()},
                    {"unusable", total.unusable()},
                    {"waited for", wanted},
                    {"running pods", running},
                    {"waiting pods", waiting}};
  return result;
}

// Runs a snapshot with and without a scenario's changes, and reports the differences.
class Comparison {
 public:
  Comparison(const Snapshot& snapshot, const Scenario& scenario)
      : snapshot_(&snapshot), scenario_(&scenario) {}

  Result<CommandOutput> run() && {
    EngineOptions settings = snapshot_->settings;
    if (!scenario_->policy.empty()) settings.policy = scenario_->policy;
    const bool needs_own_baseline =
        scenario_->from_scratch || settings.policy != snapshot_->settings.policy;
    parallel_for(needs_own_baseline ? 2 : 1, 2, [&](std::size_t side) {
      if (side == 0) {
        dry_run_.emplace(*snapshot_, settings);
        return;
      }
      DryRun unchanged(*snapshot_);
      unchanged.run_cycles();
      unchanged.run_until_stable();
      before_ = cluster_outcome_of(unchanged);
    });
    if (!scenario_->from_scratch) {
      dry_run_->run_cycles();
      dry_run_->run_until_stable();
      if (!needs_own_baseline) before_ = cluster_outcome_of(*dry_run_);
      dry_run_->restore_learned_workload();
    }
    KERF_TRY(make_changes());
    if (has_changes()) compare(cluster_outcome_of(*dry_run_));
    forecast_submitted();
    ask_questions();
    return std::move(output_);
  }

 private:
  bool has_changes() const {
    const Scenario& all = *scenario_;
    return all.from_scratch || !all.policy.empty() || !all.nodes.empty() || !all.objects.empty() ||
           !all.drained_nodes.empty() || !all.pods.empty();
  }

  Result<> make_changes() {
    for (const Node& node : scenario_->nodes) dry_run_->post_event(event::NodeChanged{node});
    for (const ClusterObject& object : scenario_->objects) {
      dry_run_->post_event(event::ObjectChanged{object});
    }
    for (const std::string& name : scenario_->drained_nodes) {
      const auto id = dry_run_->ledger().find_node(name);
      if (!id) return bad_input("there is no node {} to drain.", in_quotes(name));
      drain(*id);
    }
    dry_run_->run_until_stable();
    for (const Pod& pod : scenario_->pods) {
      const auto old = find_pod_in(*snapshot_, pod.constraints->name_space, pod.name);
      if (old && dry_run_->is_a_reservation(*old) ==
                     pod.constraints->scheduling->reservation.has_value()) {
        dry_run_->remove(*old);
        replaced_.insert(*old);
      }
      submitted_.push_back(dry_run_->submit(pod));
      // A scheduling attempt for a gang looks at all its members, so they are scheduled together at
      // the end, and not once for each member.
      if (pod.constraints->scheduling->gang.empty()) dry_run_->run_cycles();
    }
    dry_run_->run_until_stable();
    return {};
  }

  // Evicts a node's pods and cordons it. Only a disruption budget that allows no eviction at all
  // keeps a pod there, since any other budget lets a drain finish eventually.
  void drain(NodeId id) {
    const Ledger& ledger = dry_run_->ledger();
    for (const Booking& booking : ledger.bookings(id)) {
      if (!booking.is_a_pod() ||
          booking.constraints->scheduling->lifespan == Lifespan::kPartOfNode) {
        continue;
      }
      DisruptionBudgets budgets(dry_run_->engine().object_store());
      budgets.spend(*booking.constraints);
      const DisruptionBudget* budget =
          booking.counts_against_budgets() ? budgets.broken_for(*booking.constraints) : nullptr;
      if (budget != nullptr) {
        output_.summary.push_back(
            fmt::format("The drain would stop at {}: the disruption budget {} allows no eviction.",
                        dry_run_->name_of(booking.pod), in_quotes(budget->name)));
      } else {
        dry_run_->evict(booking.pod, "its node is drained");
      }
    }
    Node node = ledger.node(id);
    for (Gpu& gpu : node.gpus) gpu.healthy = false;
    node.taints.push_back({"node.kubernetes.io/unschedulable", "", "NoSchedule"});
    std::ranges::sort(node.taints);
    dry_run_->post_event(event::NodeChanged{std::move(node)});
  }

  static const char* change_between(const PodOutcome& before, const PodOutcome& after) {
    if (after.state == DryRun::State::kGone) return "ends";
    if (after.state == DryRun::State::kWaiting) return "waits";
    return before.state == DryRun::State::kRunning ? "moves" : "starts";
  }

  void add_pods(const ClusterOutcome& after, CommandOutput::Table& table) {
    std::vector<PodId> ids = submitted_;
    for (std::size_t i = 0; i < snapshot_->running.size() + snapshot_->waiting.size(); ++i) {
      if (before_.pods[i] != after.pods[i]) ids.emplace_back(i);
    }
    std::map<std::string_view, std::size_t> counts;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const PodOutcome& now = after.pods[ids[i].index()];
      const char* change =
          change_between(i < submitted_.size() ? PodOutcome() : before_.pods[ids[i].index()], now);
      ++counts[change];
      std::string why = dry_run_->status_of(ids[i]).evicted_for;
      if (!why.empty()) why = fmt::format("Evicted: {}.", why);
      if (const auto& refusal = dry_run_->status_of(last_replacement_of(*dry_run_, ids[i])).why) {
        why += (why.empty() ? "" : " ") + explain(*refusal, dry_run_->request_of(ids[i]));
      }
      const Node* node = now.node ? &dry_run_->ledger().node(*now.node) : nullptr;
      table.rows.push_back({dry_run_->name_of(ids[i]), change, node != nullptr ? node->name : "",
                            node != nullptr ? indexes_of(*node, now.gpus) : "", why});
    }
    // Pods without a node come first, because an operator looks for what goes wrong.
    std::ranges::stable_sort(table.rows, {}, [](const std::vector<Cell>& row) {
      return row[2].text()->empty() ? 0 : 1;
    });
    output_.summary.push_back(
        ids.empty()
            ? "No pod would be affected."
            : fmt::format("Pods that would start: {}. Move: {}. Wait: {}. End: {}.",
                          counts["starts"], counts["moves"], counts["waits"], counts["ends"]));
  }

  void compare(const ClusterOutcome& after) {
    CommandOutput::Table& totals =
        output_.add_table("totals", "The cluster", {"figure", "before", "after", "difference"});
    for (std::size_t i = 0; i < after.figures.size(); ++i) {
      const Cell& old = before_.figures[i].second;
      const auto& [name, now] = after.figures[i];
      totals.rows.push_back({name, old, now, *now.number() - *old.number()});
    }
    add_pods(after, output_.add_table("pods", "Pods", {"pod", "change", "node", "gpus", "why"}));
    for (const QueueReport& queue : after.queues) {
      if (queue.problem.empty() || queue.problem == before(queue).problem) continue;
      output_.summary.push_back(
          fmt::format("The queue {} would be invalid: {}", in_quotes(queue.name), queue.problem));
    }
    for (const GpuVendor vendor : kGpuVendors) add_queues(after, vendor);
  }

  QueueReport before(const QueueReport& queue) const {
    const auto known = std::ranges::find(before_.queues, queue.name, &QueueReport::name);
    return known != before_.queues.end() ? *known : QueueReport();
  }

  // Lists the queues that change. Only NVIDIA's table is there even if it is empty.
  void add_queues(const ClusterOutcome& after, GpuVendor vendor) {
    const bool is_amd = vendor == GpuVendor::kAmd;
    const auto gpus_of = [vendor](const QueueReport& queue) {
      return std::pair(gpus_in(queue.used, vendor), gpus_in(queue.waiting, vendor));
    };
    std::vector<std::vector<Cell>> rows;
    for (const QueueReport& queue : after.queues) {
      const QueueReport old = before(queue);
      const bool has_changed = is_amd ? gpus_of(old) != gpus_of(queue)
                                      : old.used != queue.used || old.waiting != queue.waiting;
      if (!has_changed) continue;
      rows.push_back({queue.name, gpus_in(old.used, vendor), gpus_in(queue.used, vendor),
                      gpus_in(old.waiting, vendor), gpus_in(queue.waiting, vendor)});
    }
    if (is_amd && rows.empty()) return;
    output_
        .add_table(is_amd ? "amd_queues" : "queues",
                   is_amd ? "Queues' GPUs from AMD" : "Queues' GPUs",
                   {"queue", "allocated_before", "allocated", "waiting_before", "waiting"})
        .rows = std::move(rows);
  }

  // A drain and a new placement are over in the comparison, and so have no place in a forecast.
  void forecast_submitted() {
    const auto waits = [this](PodId id) {
      return dry_run_->status_of(id).state == DryRun::State::kWaiting;
    };
    if (scenario_->from_scratch || !scenario_->drained_nodes.empty() ||
        std::ranges::none_of(submitted_, waits)) {
      return;
    }
    ObservedState state;
    for (const auto* nodes : {&snapshot_->nodes, &scenario_->nodes}) {
      for (const Node& node : *nodes) state.apply(event::NodeChanged{node});
    }
    for (const auto* objects : {&snapshot_->objects, &scenario_->objects}) {
      for (const ClusterObject& object : *objects) state.apply(event::ObjectChanged{object});
    }
    const auto stays = [this](PodId id) { return !replaced_.contains(id); };
    std::size_t next_id = 0;
    for (const BoundPod& pod : snapshot_->running) {
      if (const PodId id(next_id++); stays(id)) state.apply(event::PodBound{id, pod});
    }
    for (const Pod& pod : snapshot_->waiting) {
      if (const PodId id(next_id++); stays(id)) state.apply(event::PodPending{id, pod});
    }
    Snapshot changed = *snapshot_;
    changed.settings.policy = dry_run_->planning().options().policy;
    state.copy_into(changed);
    add_submission_forecasts(changed, scenario_->pods, output_);
  }

  void ask_questions() {
    if (const auto& pod = scenario_->how_many_of) {
      const RoomForMore room = how_many_fit(*dry_run_, *pod);
      output_.figures.emplace_back("more_pods", room.pods);
      output_.summary.push_back(fmt::format(
          "There is room for {}{} like {}. {}", room.why_no_more.empty() ? "at least " : "",
          count_of(room.pods, "more pod"), pod->name,
          room.why_no_more.empty() ? "Kerf counts no further."
                                   : "The next one would wait: " + room.why_no_more));
    }
    if (const auto& node = scenario_->nodes_needed_like) {
      const NodesNeeded needed = count_nodes_needed(*dry_run_, *node);
      output_.figures.insert(output_.figures.end(), {{"nodes_needed", needed.nodes},
                                                     {"waiting_pods", needed.waiting_pods},
                                                     {"started_pods", needed.started_pods}});
      output_.summary.push_back(fmt::format(
          "{} like {} would run {} of {}.{}", count_of(needed.nodes, "more node"), node->name,
          needed.started_pods, count_of(needed.waiting_pods, "waiting pod"),
          needed.started_pods < needed.waiting_pods ? " More such nodes would not help the rest."
                                                    : ""));
    }
  }

  const Snapshot* snapshot_;
  const Scenario* scenario_;
  std::optional<DryRun> dry_run_;
  ClusterOutcome before_;
  std::vector<PodId> submitted_;
  std::set<PodId> replaced_;  // The pods of the snapshot that submitted ones replace.
  CommandOutput output_{"what-if"};
};

}  // namespace

Result<CommandOutput> what_if(const Snapshot& snapshot, const Scenario& scenario) {
  if (!scenario.from_scratch) return Comparison(snapshot, scenario).run();
  const Snapshot empty = with_pods_unbound(snapshot, [](const BoundPod& /*pod*/) { return true; });
  return Comparison(empty, scenario).run();
}

}  // namespace kerf
