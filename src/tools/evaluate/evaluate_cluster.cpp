#include "tools/evaluate/evaluate_cluster.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "model/forecast.h"
#include "tools/explain/jobs.h"

namespace kerf {
namespace {

// A pod's namespace and name, which stay the same when it is placed anew.
using PodNames = std::set<std::string>;

// The cluster at one step of the evaluation.
struct Standing {
  const char* step = "today";
  PodNames waiting;
  MilliGpu served;  // What the running pods request today.
  MilliGpu on_idle_nodes;
  MilliGpu stranded;  // Free, on nodes that have some GPU in use.

  MilliGpu of_use() const { return served + on_idle_nodes; }
};

// Kubernetes gives these taints to a node that is cordoned, unreachable or short of a resource.
bool is_out_of_service(const Node& node) {
  return std::ranges::any_of(
      node.taints, [](const Taint& taint) { return taint.key.starts_with("node.kubernetes.io/"); });
}

class ClusterEvaluation {
 public:
  ClusterEvaluation(Snapshot cluster, const Assumptions& assumptions)
      : cluster_(std::move(cluster)), assumptions_(&assumptions) {
    cluster_.settings = {.node_order = NodeOrder::kByName, .preempts = false};
  }

  CommandOutput run() && {
    DryRun dry_run(cluster_);
    for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
      const PodId id(i);
      if (!dry_run.is_a_reservation(id) && !dry_run.constraints_of(id).terminating) {
        requested_[dry_run.name_of(id)] = dry_run.gpu_amount_of(id);
      }
    }
    workloads_ = workloads_in(dry_run);
    steps_.push_back(standing_of("today", dry_run));
    dry_run.run_cycles();
    steps_.push_back(standing_of("order", dry_run));
    pin_pods_out_of_service();
    add_step(placed_where_possible("packing", Assumptions()));
    add_step(assumptions_->half_gpu_percent > 0 ? placed_where_possible("sharing", *assumptions_)
                                                : Standing{"sharing"});
    return report(dry_run);
  }

 private:
  Standing standing_of(const char* step, const DryRun& dry_run) const {
    Standing standing{step};
    for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
      const auto pod = requested_.find(dry_run.name_of(PodId(i)));
      if (pod == requested_.end() || dry_run.is_a_reservation(PodId(i))) continue;
      if (dry_run.status_of(PodId(i)).state == DryRun::State::kWaiting) {
        standing.waiting.insert(pod->first);
      } else {
        standing.served += pod->second;
      }
    }
    const Ledger& ledger = dry_run.ledger();
    ledger.for_each_node([&](NodeId node) {
      if (is_out_of_service(ledger.node(node))) return;
      NodeState state = ledger.empty_state(node);
      for (const Booking& booking : ledger.bookings(node)) {
        if (!booking.is_for_a_waiting_pod() && !booking.constraints->terminating) {
          state.take(booking);
        }
      }
      (state.free_gpu == ledger.empty_state(node).free_gpu ? standing.on_idle_nodes
                                                           : standing.stranded) += state.free_gpu;
    });
    return standing;
  }

  void pin_pods_out_of_service() {
    std::set<std::string_view> nodes;
    for (const Node& node : cluster_.nodes) {
      if (is_out_of_service(node)) nodes.insert(node.name);
    }
    for (const BoundPod& pod : cluster_.running) {
      if (nodes.contains(pod.node)) {
        pinned_.insert(namespaced_name(pod.constraints->name_space, pod.name));
      }
    }
  }

  // A running pod that finds no place again stays where it is, and the others are placed around it.
  Standing placed_where_possible(const char* step, const Assumptions& sharing) {
    constexpr int kMaxRounds = 8;
    Standing standing = placed_anew(step, sharing);
    for (int round = 1; round < kMaxRounds; ++round) {
      const std::size_t before = pinned_.size();
      std::ranges::set_difference(standing.waiting, steps_.front().waiting,
                                  std::inserter(pinned_, pinned_.end()));
      if (pinned_.size() == before) break;
      standing = placed_anew(step, sharing);
    }
    return standing;
  }

  // Places the running GPU pods again in the order of their starts, and then the waiting pods.
  Standing placed_anew(const char* step, const Assumptions& sharing) {
    Snapshot empty = cluster_;
    std::vector<Pod> waiting = std::exchange(empty.waiting, {});
    empty = with_pods_unbound(std::move(empty), [this](const BoundPod& pod) {
      return (!pod.request.gpu.is_none() || !pod.constraints->resource_claims.empty()) &&
             !pinned_.contains(namespaced_name(pod.constraints->name_space, pod.name));
    });
    // Kerf's agent offers every GPU for shares too.
    for (Node& node : empty.nodes) {
      for (Gpu& gpu : node.gpus) {
        if (sharing.half_gpu_percent > 0 && gpu.mig_profile.empty() && !gpu.claimable) {
          gpu.pools.reset();
        }
      }
    }
    HalfGpuChooser chooser(sharing);
    for (std::vector<Pod>* pods : {&empty.waiting, &waiting}) {
      for (Pod& pod : *pods) {
        if (!chooser.apply(pod.request)) continue;
        PodConstraints constraints = *pod.constraints;
        std::erase_if(constraints.resources, [](const ResourceUse& use) {
          return use.name.starts_with(names::kGpuResource) ||
                 use.name.starts_with(names::kAmdGpuResource);
        });
        pod.constraints = Shared(std::move(constraints));
      }
    }
    DryRun dry_run(empty);
    dry_run.run_cycles();
    for (const Pod& pod : waiting) dry_run.submit(pod, pod.created);
    dry_run.run_cycles();
    return standing_of(step, dry_run);
  }

  // Nobody has to move a pod. So a step that would do worse, or would leave a pod waiting that runs
  // today, keeps the placement of the step before.
  void add_step(Standing standing) {
    const bool runs_all = std::ranges::includes(steps_.front().waiting, standing.waiting);
    if (!runs_all) unplaced_steps_.emplace_back(standing.step);
    if (!runs_all || standing.of_use() <= steps_.back().of_use()) {
      const char* step = standing.step;
      standing = steps_.back();
      standing.step = step;
    }
    steps_.push_back(std::move(standing));
  }

  static bool waits_at(const Standing& step, const DryRun& dry_run, const WorkloadPods& workload) {
    return std::ranges::any_of(
        workload.waiting, [&](PodId id) { return step.waiting.contains(dry_run.name_of(id)); });
  }

  CommandOutput report(const DryRun& dry_run) const {
    GpusWon won;
    for (std::size_t gain = 0; gain < won.size(); ++gain) {
      won.at(gain) = steps_[gain + 1].of_use() - steps_[gain].of_use();
    }
    MilliGpu capacity;
    for (const Node& node : cluster_.nodes) capacity += gpu_capacity(node);
    CommandOutput output = report_of_gains(won, capacity, *assumptions_);
    CommandOutput::Table& table = output.add_table(
        "steps", "The GPUs as each feature is added",
        {"step", "gpus_won", "work_running", "on_idle_nodes", "stranded", "waiting_workloads"});
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Standing& step = steps_[i];
      const auto waiting = std::ranges::count_if(
          workloads_, [&](const WorkloadPods& one) { return waits_at(step, dry_run, one); });
      table.rows.push_back({step.step, i > 0 ? Cell(won.at(i - 1)) : Cell(), step.served,
                            step.on_idle_nodes, step.stranded, waiting});
    }
    add_workloads(dry_run, output);
    std::vector<std::string> assumed = {
        "The baseline is the cluster as it stands, which may not be a typical moment.",
        "A GPU is won if it runs work that waits today, or is on a node that would be idle.",
        "Order is what Kerf would start at once, without moving or preempting any pod.",
        "Packing places all GPU pods anew. The cluster nears that as pods are replaced."};
    if (!pinned_.empty()) {
      assumed.push_back(fmt::format(
          "{} stayed in place, for lack of another or on a node that is out of service. One is {}.",
          count_of(pinned_.size(), "running pod"), *pinned_.begin()));
    }
    for (const std::string& step : unplaced_steps_) {
      assumed.push_back(fmt::format(
          "No gain from {} is counted, because some running pod found no place again.", step));
    }
    add_assumptions(std::move(assumed), *assumptions_, output);
    return output;
  }

  void add_workloads(const DryRun& dry_run, CommandOutput& output) const {
    struct Team {
      std::size_t waiting = 0;
      std::size_t would_run = 0;
      Millis waited;
    };
    std::map<std::string, Team> teams;
    CommandOutput::Table& started = output.add_table(
        "would_run", "Waiting workloads that would run", {"workload", "kind", "thanks_to", "gpus"});
    std::size_t waiting = 0;
    std::vector<PodId> held;
    for (const WorkloadPods& workload : workloads_) {
      if (workload.waiting.empty()) continue;
      const Pod& pod = cluster_.waiting[workload.waiting.front().index() - cluster_.running.size()];
      Team& team = teams[tenant_of({workload.name_space, pod.constraints->scheduling->queue})];
      ++waiting;
      ++team.waiting;
      if (pod.created != Millis()) {
        team.waited += std::max(cluster_.taken_at - pod.created, Millis());
      }
      const std::optional<Refusal>& why = dry_run.status_of(workload.waiting.front()).why;
      if (why && kind_of(why->reason) == ReasonKind::kHeld) {
        held.push_back(workload.waiting.front());
      }
      if (waits_at(steps_.back(), dry_run, workload)) continue;
      ++team.would_run;
      MilliGpu gpus;
      for (const PodId id : workload.waiting) gpus += dry_run.gpu_amount_of(id);
      const auto first = std::ranges::find_if_not(
          steps_, [&](const Standing& step) { return waits_at(step, dry_run, workload); });
      started.rows.push_back(
          {namespaced_name(workload.name_space, workload.name), workload.kind, first->step, gpus});
    }
    output.figures.insert(
        output.figures.end(),
        {{"waiting_workloads", waiting}, {"workloads_that_would_run", started.rows.size()}});
    output.summary.push_back(fmt::format(
        "Of {} now, {} would run.", count_of(waiting, "waiting workload"), started.rows.size()));
    if (!held.empty()) {
      output.summary.push_back(fmt::format(
          "Room would not help {}. For example, {}: {}", count_of(held.size(), "workload"),
          dry_run.name_of(held.front()),
          explain(*dry_run.status_of(held.front()).why, dry_run.request_of(held.front()))));
    }
    CommandOutput::Table& table =
        output.add_table("teams", "Waiting workloads by team",
                         {"team", "waiting", "would_run", "mean_wait_so_far_minutes"});
    for (const auto& [name, team] : teams) {
      table.rows.push_back(
          {name, team.waiting, team.would_run,
           team.waited.count() / 60'000 / static_cast<std::int64_t>(team.waiting)});
    }
  }

  Snapshot cluster_;
  const Assumptions* assumptions_;
  std::map<std::string, MilliGpu> requested_;  // By pod.
  std::vector<WorkloadPods> workloads_;
  std::vector<Standing> steps_;
  PodNames pinned_;  // The running pods that are not placed anew.
  std::vector<std::string> unplaced_steps_;
};

}  // namespace

CommandOutput evaluate_cluster(Snapshot cluster, const Assumptions& assumptions) {
  return ClusterEvaluation(std::move(cluster), assumptions).run();
}

}  // namespace kerf
