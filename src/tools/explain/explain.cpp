#include "tools/explain/explain.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "scheduler/filters/kubelet_counts.h"
#include "scheduler/scoring/preferences.h"
#include "tools/explain/remedies.h"
#include "tools/explain/top.h"
#include "tools/explain/topology_room.h"
#include "tools/snapshot/recorded_nodes.h"

namespace kerf {
namespace {

constexpr std::size_t kAlternativesShown = 5;

// Returns the pod with the GPUs of its ResourceClaims in its request, as the engine sees it.
Pod with_claims_resolved(DryRun& dry_run, PodId id) {
  Pod pod = dry_run.pod_of(id);
  if (pod.constraints->resource_claims.empty()) return pod;
  const Pod* waiting = dry_run.planning().find_waiting(id);
  return waiting != nullptr ? *waiting : dry_run.planning().with_claims_resolved(std::move(pod));
}

// Builds the explanation of one pod, sentence by sentence.
class PodExplainer {
 public:
  PodExplainer(DryRun& dry_run, PodId id)
      : dry_run_(&dry_run),
        planning_(&dry_run.planning()),
        id_(id),
        pod_(with_claims_resolved(dry_run, id)),
        name_(dry_run.name_of(id)) {}

  CommandOutput make() && {
    const StatusReport report = dry_run_->engine().report();
    const bool has_a_node = id_.index() < dry_run_->snapshot().running.size();
    output_.figures = {{"pod", name_}, {"state", has_a_node ? "running" : "waiting"}};
    if (const auto location = dry_run_->location_of(id_)) {
      explain_placement(*location, has_a_node);
    } else if (dry_run_->status_of(id_).state == DryRun::State::kWaiting) {
      explain_wait(report);
    } else {
      say(dry_run_->is_a_reservation(id_)
              ? "{} has ended."
              : "{} is bound to a node that does not exist, or is faulty.",
          name_);
    }
    describe_queues(report);
    describe_gang();
    const auto remedies = std::ranges::find(output_.tables, "remedies", &CommandOutput::Table::key);
    if (remedies != output_.tables.end()) {
      output_.figures.emplace_back("remedies_title", remedies->title);
    }
    return std::move(output_);
  }

 private:
  template <typename... Args>
  void say(std::string_view format, const Args&... args) {
    output_.summary.push_back(fmt::format(fmt::runtime(format), args...));
  }

  void explain_wait(const StatusReport& report) {
    const SchedulingUnit unit = planning_->unit_of(id_);
    const Refusal why = dry_run_->status_of(id_).why.value_or(unit.refusal.value_or(Refusal()));
    say("{} waits. {}", name_, explain(why, pod_.request));
    output_.figures.emplace_back(
        "reason", std::string(kReasonKindNames[static_cast<std::size_t>(kind_of(why.reason))]));
    if (const auto place = std::ranges::find(report.positions, id_, &QueuePosition::pod);
        place != report.positions.end()) {
      say("It is number {} in line{}.", place->position,
          place->expected_start
              ? ", and is expected to start by " + format_timestamp(*place->expected_start)
              : "");
    }
    if (pod_.constraints->scheduling->other_scheduler) {
      say("It is another scheduler's pod, judged here as if it were Kerf's.");
    }
    if (pod_.hold) return;
    if (why.reason != Reason::kVolumeNotReady) {
      Transaction transaction(planning_->ledger());
      Nominator::unbook_all(planning_->nominations_of(unit), transaction);
      describe_free_gpus();
      add_filter_counts();
    }
    if (!unit.refusal && why.reason != Reason::kPreempting) {
      add_remedies(*dry_run_, unit, output_);
    }
  }

  void describe_free_gpus() {
    if (pod_.request.gpu.is_none()) return;
    const Ledger& ledger = planning_->ledger();
    const Shape shape = ledger.shape_of(pod_.request);
    MilliGpu free;
    MilliGpu largest;
    std::size_t pieces = 0;
    int most_idle = 0;
    ledger.for_each_node([&](NodeId node) {
      int idle = 0;
      for (const GpuState& gpu : ledger.state(node).gpus) {
        if (!shape.accepts(gpu.model) || gpu.free == MilliGpu()) continue;
        free += gpu.free;
        largest = std::max(largest, gpu.free);
        ++pieces;
        idle += gpu.free == kWholeGpu ? 1 : 0;
      }
      most_idle = std::max(most_idle, idle);
    });
    if (pieces == 0) {
      say("Nothing is free on the GPUs that it accepts.");
      return;
    }
    say("Free on the GPUs that it accepts: {}, spread over {}. {}", in_gpus(free),
        count_of(pieces, "GPU"),
        most_idle > 0
            ? fmt::format("No node has more than {} of them completely idle.", most_idle)
            : fmt::format("The most that is free on one GPU is {}/1000.", largest.count()));
  }

  // Adds the table of how many nodes each filter rules out. Returns the nodes that pass all
  // filters.
  std::vector<NodeId> add_filter_counts() {
    std::map<FilterFailure, std::pair<std::size_t, std::size_t>> counts;
    for (const FilterFailure always :
         {FilterFailure::kGpu, FilterFailure::kCpu, FilterFailure::kMemory}) {
      counts[always];
    }
    std::vector<NodeId> feasible;
    for (const auto& [node, filter_failures] : planning_->placer().filter_failures_for(pod_)) {
      if (filter_failures.empty()) feasible.push_back(node);
      for (const FilterFailure one : filter_failures) {
        ++counts[one].first;
        counts[one].second += filter_failures.size() == 1 ? 1 : 0;
      }
    }
    const std::size_t nodes = planning_->ledger().nodes().in_order().size();
    CommandOutput::Table& table =
        output_.add_table("constraints",
                          fmt::format("Of {}, {} could take it", count_of(nodes, "node"),
                                      with_commas(std::ssize(feasible))),
                          {"ruled_out", "nodes", "by_this_alone"});
    for (const auto& [filter_failure, count] : counts) {
      table.rows.push_back(
          {describe(filter_failure, "another resource"), count.first, count.second});
    }
    output_.figures.emplace_back("open_nodes", feasible.size());
    return feasible;
  }

  // Returns why the kubelet would not admit the pod yet, judged by the node's allocatable counts in
  // the snapshot.
  // REQUIRES: the pod is booked on `node`.
  std::optional<KubeletShortfall> shortfall_on(NodeId node) {
    const std::vector<Node>& recorded = dry_run_->snapshot().nodes;
    const auto found =
        std::ranges::find(recorded, planning_->ledger().node(node).name, &Node::name);
    if (found == recorded.end() || dry_run_->is_a_reservation(id_)) return std::nullopt;
    Transaction transaction(planning_->ledger());
    transaction.release(id_, node);
    return kubelet_shortfall(planning_->ledger(), node, upgraded_from_v1(*found).gpu_resources,
                             pod_.constraints->resources);
  }

  void explain_placement(BookingRef location, bool is_bound) {
    const Node& node = planning_->ledger().node(location.node);
    const Booking booking = *planning_->ledger().find_booking(location.node, id_);
    const std::string gpus = indexes_of(node, gpus_of(booking.gpus));
    std::string place = node.name + (gpus.empty() ? "" : ", GPU " + gpus);
    for (const GpuAllocation& allocation : booking.gpus) {
      if (const auto mig = PlacementId::parse(device_id_of(node, allocation))) {
        place += fmt::format(", MIG {} at slice {}", mig->profile, mig->start);
      }
    }
    output_.figures.insert(output_.figures.end(), {{"node", node.name}, {"gpus", gpus}});
    const BindingRecord& binding_record = planning_->binding_record_of(id_);
    const bool is_of_other_scheduler = pod_.constraints->scheduling->other_scheduler;
    if (const auto shortfall = is_bound ? std::nullopt : shortfall_on(location.node)) {
      say("{} waits, but has room on {}. {}", name_, place, describe(*shortfall, node.name));
      say("If that lasts more than a few seconds, check that Kerf's agent runs on that node.");
    } else if (!is_bound) {
      say("{} waits, but Kerf would start it now on {}.", name_, place);
      say(is_of_other_scheduler ? "It is another scheduler's pod."
                                : "If it keeps waiting, check that Kerf's scheduler is running.");
    } else {
      say("{} is on {}.", name_, place);
      if (is_of_other_scheduler) say("Another scheduler placed it there.");
      if (!binding_record.moved_from.empty()) {
        say("kerf defrag moved it there from {}.", binding_record.moved_from);
      } else if (!binding_record.reservation.empty()) {
        say("It used a reservation on that node.");
      }
    }
    describe_devices(*booking.constraints);
    if (pod_.hold && !pod_.constraints->resource_claims.empty()) return;
    Transaction transaction(planning_->ledger());
    transaction.release(id_, location.node);
    rank_among(add_filter_counts(), location.node);
  }

  void describe_devices(const PodConstraints& constraints) {
    if (constraints.resource_claims.empty()) return;
    CommandOutput::Table& table = output_.add_table("devices", "Its claims' devices",
                                                    {"claim", "request", "driver", "device"});
    for (const ResourceClaimUse& use : constraints.resource_claims) {
      if (!use.allocation) continue;
      for (const AllocatedDevice& one : (*use.allocation)->devices) {
        table.rows.push_back(
            {use.is_real() ? use.claim : use.template_name, one.request, one.driver, one.device});
      }
    }
  }

  // Scores the feasible nodes, and reports the rank of `own`, the pod's node, among them.
  // REQUIRES: the pod's booking has been released.
  void rank_among(std::vector<NodeId> feasible, NodeId own) {
    if (std::ranges::count(feasible, own) == 0) {
      say("If it were created now, it could not be placed on that node.");
      return;
    }
    const Ledger& ledger = planning_->ledger();
    ScoreIndex& index = planning_->placer().index();
    planning_->refresh_scores();
    const Shape shape = index.shape_of(pod_.request);
    absl::flat_hash_map<NodeId, NodeScore> scores;
    for (const NodeId node : feasible) scores[node] = index.score(node, shape);
    const Preferences preferences(planning_->placer().cluster(), pod_);
    std::ranges::stable_sort(feasible, std::greater(), [&](NodeId node) {
      return std::tuple(-preferences.penalty_of(ledger.nodes().rank_of(node)), scores[node].score,
                        node == own);
    });
    const auto rank =
        static_cast<std::size_t>(std::ranges::find(feasible, own) - feasible.begin()) + 1;
    output_.figures.emplace_back("rank", rank);
    if (feasible.size() == 1) {
      say("No other node could take it.");
    } else {
      say("As the cluster is now, the policy {} ranks that node number {} of the {} that could "
          "take it.",
          planning_->options().policy, rank, with_commas(std::ssize(feasible)));
    }
    if (feasible.size() > 1 && Preferences::exist_for(ledger.nodes(), pod_)) {
      say("Nodes that meet the pod's preferences better come first, whatever their scores.");
    }
    CommandOutput::Table& table = output_.add_table(
        "choices", "The best nodes, and what would stay free on each beside this pod",
        {"node", "gpus", "score_behind_best", "left_on_those", "idle_gpus", "cpu", "memory_gib"});
    for (std::size_t i = 0; i < feasible.size(); ++i) {
      if (i >= kAlternativesShown && feasible[i] != own) continue;
      const NodeScore& node_score = scores[feasible[i]];
      NodeState after = ledger.state(feasible[i]);
      after.take({id_, shape.cpu, shape.memory, allocations_of(after, shape, node_score.gpus)});
      MilliGpu left;
      for (const std::size_t gpu : node_score.gpus) left += after.gpus[gpu].free;
      const Node& node = ledger.node(feasible[i]);
      table.rows.push_back(
          {node.name, indexes_of(node, node_score.gpus),
           static_cast<double>(WideInt{scores[feasible.front()].score} - node_score.score), left,
           after.idle_gpus, static_cast<double>(after.free_cpu.count()) / 1000,
           after.free_memory.count() / kGibibyte.count()});
    }
  }

  void describe_queues(const StatusReport& report) {
    const QueueTree& tree = planning_->quota().tree();
    for (const QueueId id : tree[tree.membership_of(*pod_.constraints).queue].path) {
      const Queue& spec = tree[id].spec;
      const auto queue = std::ranges::find(report.queues, spec.name, &QueueReport::name);
      if (queue == report.queues.end()) continue;
      const GpuVendor vendor = pod_.request.pool.vendor();
      say("The queue {} holds {}{}, is guaranteed {}, and {}.", in_quotes(spec.name),
          in_gpus(gpus_in(queue->used, vendor)), vendor == GpuVendor::kAmd ? " from AMD" : "",
          in_gpus(gpus_in(queue->guarantee, vendor)),
          spec.limit.contains({.vendor = vendor})
              ? "is limited to " + in_gpus(gpus_in(spec.limit, vendor))
              : "has no overall GPU limit");
      if (!queue->warning.empty()) say("{}", queue->warning);
    }
  }

  void describe_topology() {
    std::vector<std::string> parts;
    for (const LevelRoom& room : room_by_level(*planning_)) {
      parts.push_back(
          fmt::format("{} in one {}", in_gpus(room.largest_gang), in_quotes(room.name)));
    }
    if (!parts.empty()) say("The largest gang that fits now has {}.", fmt::join(parts, ", or "));
    for (const std::string& problem : planning_->topology().problems()) say("{}", problem);
  }

  void describe_gang() {
    const GangTracker::Gang* gang = planning_->gangs().find(pod_.constraints->scheduling->gang);
    if (gang == nullptr) return;
    const auto waiting = std::ranges::count(gang->members, GangTracker::State::kWaiting,
                                            [](const auto& one) { return one.second.state; });
    say("Its gang {} has a size of {}, with {} placed and {} waiting.", in_quotes(gang->name),
        gang->spec().minimum, gang->placed, waiting);
    if (const Nominator::Handle room = planning_->nominator().of(gang->room_id)) {
      say("Room is held for {} that the gang does not have yet.",
          count_of(room->plan.assignments.size(), "pod"));
    }
    const std::string& level = gang->spec().topology.preferred_level;
    if (!level.empty() && planning_->topology().level(level).labelled().empty()) {
      say("It prefers the topology level {}, but no node has that label.", in_quotes(level));
    }
    describe_topology();
    if (gang->rules.problem.empty() && !gang->awaits_members() && gang->members_needed > waiting) {
      output_
          .add_table("remedies", "What must happen before Kerf looks for room", {"kind", "remedy"})
          .rows.push_back(
              {"change",
               fmt::format("Create {} of the gang, or lower its size.",
                           count_of(static_cast<std::size_t>(gang->members_needed - waiting),
                                    "more pod"))});
    }
  }

  DryRun* dry_run_;
  const PlanningContext* planning_;
  PodId id_;
  Pod pod_;
  std::string name_;
  CommandOutput output_{"explain"};
};

}  // namespace

CommandOutput explain_pod(DryRun& dry_run, PodId id) { return PodExplainer(dry_run, id).make(); }

}  // namespace kerf
