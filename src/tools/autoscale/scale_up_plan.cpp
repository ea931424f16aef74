#include "tools/autoscale/scale_up_plan.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/index/timeline.h"
#include "tools/autoscale/node_packing.h"
#include "tools/autoscale/node_shapes.h"

namespace kerf {
namespace {

constexpr int kMaxRestocks = 6;
constexpr std::size_t kMaxStock = 20'000;  // Of all shapes together.

std::string why_not_asked(DemandOutcome outcome) {
  switch (outcome) {
    case DemandOutcome::kAtMaximum:
      return "Kerf asks for no node for it, because that would exceed a maximum of nodes or GPUs.";
    case DemandOutcome::kUnavailable:
      return "The nodes that it needs were not delivered. Kerf has released any that were, and "
             "will ask again later.";
    case DemandOutcome::kQueueAtLimit:
      return "Kerf asks for no node for it, because the jobs ahead of it use up its queue's limit.";
    default:
      return "Kerf asks for no node for it, because it would fit on no node that Kerf may ask for.";
  }
}

class ScaleUpPlanner {
 public:
  ScaleUpPlanner(const Snapshot& snapshot, ScaleUpPlan& plan)
      : snapshot_(&snapshot), plan_(&plan), dry_run_(snapshot) {}

  void run() && {
    start_what_needs_no_node();
    const std::vector<Demand> demands =
        find_demands(dry_run_.planning(), plan_->shapes, first_new_pod());
    std::vector<const Demand*> jobs;
    jobs.reserve(demands.size());
    for (const Demand& demand : demands) jobs.push_back(&demand);
    // A gang keeps the nodes that it has asked for, whoever has joined the line since.
    std::ranges::stable_partition(jobs, [this](const Demand* job) { return has_scale_up(*job); });

    CandidateNodes candidates(dry_run_, plan_->shapes);
    const NodeAllowance allowance(*snapshot_, plan_->shapes);
    NodePacking packing = pack(candidates, allowance, jobs);
    std::vector<const Demand*> admitted;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      if (packing.placements[i].outcome == DemandOutcome::kPlaced) {
        admitted.push_back(jobs[i]);
      } else {
        note_refused(*jobs[i], packing.placements[i].outcome);
      }
    }
    std::erase_if(packing.placements,
                  [](const auto& one) { return one.outcome != DemandOutcome::kPlaced; });
    if (jobs.size() > 1) repack(candidates, allowance, admitted, packing);
    record(admitted, packing);
  }

 private:
  PodId first_new_pod() const {
    return PodId(snapshot_->running.size() + snapshot_->waiting.size());
  }

  bool has_scale_up(const Demand& job) const {
    return !job.gangs.empty() &&
           std::ranges::any_of(snapshot_->autoscaler->gangs, [&job](const GangScaleUp& one) {
             return one.gangs.front() == job.gangs.front();
           });
  }

  void start_what_needs_no_node() {
    dry_run_.run_cycles();
    std::vector<PodId> fit_now = dry_run_.take_bound();
    Millis boot_time{std::int64_t{1} << 50};
    for (const NodeShape& shape : plan_->shapes) {
      boot_time = std::min(boot_time, shape.group.boot_time);
    }
    const Millis now = snapshot_->taken_at;
    std::vector<PodId> ending;
    dry_run_.ledger().for_each_node([&](NodeId node) {
      for (const Booking& booking : dry_run_.ledger().bookings(node)) {
        const std::optional<Millis> end =
            booking.is_a_pod() ? declared_end_of(booking) : std::nullopt;
        if (end && *end >= now && *end <= now + boot_time && !plan_->shapes.empty()) {
          ending.push_back(booking.pod);
        }
      }
    });
    for (const PodId id : ending) dry_run_.remove(id);
    dry_run_.run_until_stable();
    std::vector<PodId> fit_soon = dry_run_.take_bound();
    std::erase_if(fit_soon, [this](PodId id) { return id >= first_new_pod(); });
    add_note(fit_soon,
             "Kerf asks for no node for it, because room will be free before one could start.");

    std::set<std::string_view> starting;
    for (const auto* pods : {&fit_now, &fit_soon}) {
      for (const PodId id : *pods) starting.insert(dry_run_.constraints_of(id).scheduling->gang);
    }
    for (const GangScaleUp& gang : snapshot_->autoscaler->gangs) {
      if (starting.contains(gang.gangs.front())) plan_->gangs.push_back({gang.gangs, gang.kept});
    }
  }

  // The stock starts from an estimate, and grows whenever a packing runs out of it.
  NodePacking pack(CandidateNodes& candidates, const NodeAllowance& allowance,
                   std::span<const Demand* const> jobs) {
    std::vector<float> cheapest(plan_->shapes.size());
    std::vector<float> largest(plan_->shapes.size());
    for (const Demand* job : jobs) {
      if (job->shapes_that_fit > 0) {
        cheapest[job->cheapest_shape] += job->nodes[job->cheapest_shape];
      }
      std::ranges::transform(largest, job->nodes, largest.begin(), std::ranges::max);
    }
    std::vector<std::size_t> sizes;
    for (std::size_t shape = 0; shape < cheapest.size(); ++shape) {
      const auto estimate =
          static_cast<std::size_t>(std::ceil((cheapest[shape] * 1.25) + (largest[shape] * 2)));
      sizes.push_back(
          candidates.is_unavailable(shape) ? 0 : std::min(estimate, allowance.left_of(shape)));
    }
    for (int restocks = 0;; ++restocks) {
      const std::size_t total = std::accumulate(sizes.begin(), sizes.end(), std::size_t{0});
      for (std::size_t& size : sizes) size = total > kMaxStock ? size * kMaxStock / total : size;
      candidates.stock_up(sizes);
      NodePacking packing = pack_on_new_nodes(dry_run_.planning(), *snapshot_->autoscaler,
                                              candidates, allowance, jobs);
      if (restocks == kMaxRestocks || std::ranges::all_of(packing.shortages, std::logical_not())) {
        return packing;
      }
      for (std::size_t shape = 0; shape < sizes.size(); ++shape) {
        const std::size_t more = std::min(packing.shortages[shape], allowance.left_of(shape));
        sizes[shape] = candidates.stock_of(shape).size() + more + (more > 0 ? 1 : 0);
      }
    }
  }

  // The first packing, in queue order, has settled which jobs get nodes. This packs them again, and
  // keeps the result unless it costs more. Gangs go first, then the pods that fit the fewest
  // shapes, and among those the largest.
  void repack(CandidateNodes& candidates, const NodeAllowance& allowance,
              std::vector<const Demand*>& jobs, NodePacking& packing) {
    std::vector<const Demand*> sorted = jobs;
    std::ranges::stable_sort(sorted, {}, [](const Demand* job) {
      return job->gangs.empty() ? std::pair(job->shapes_that_fit, -job->cost)
                                : std::pair(std::size_t{0}, 0.0);
    });
    NodePacking other = pack(candidates, allowance, sorted);
    const auto is_placed = [](const auto& one) { return one.outcome == DemandOutcome::kPlaced; };
    if (std::ranges::all_of(other.placements, is_placed) &&
        std::pair(other.price, other.used.size()) <=
            std::pair(packing.price, packing.used.size())) {
      jobs = std::move(sorted);
      packing = std::move(other);
    }
  }

  void note_refused(const Demand& job, DemandOutcome outcome) {
    if (has_scale_up(job)) plan_->given_up.push_back(job.gangs.front());
    add_note(job.pods, why_not_asked(outcome));
  }

  void record(std::span<const Demand* const> jobs, const NodePacking& packing) {
    std::map<NodeId, std::size_t> positions;
    for (const CandidateNodes::Candidate& one : packing.used) {
      positions[one.node] = plan_->wanted.size();
      plan_->wanted.push_back(
          one.wanted != nullptr ? *one.wanted : WantedNode{.shape = plan_->shapes[one.shape].name});
      plan_->wanted.back().gang.clear();
    }
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      GangScaleUp gang{jobs[i]->gangs};
      std::map<std::string, std::size_t> by_group;
      const std::vector<NodeId>& nodes = packing.placements[i].nodes;
      for (const NodeId node : std::set(nodes.begin(), nodes.end())) {
        const std::size_t* position = find_or_null(positions, node);
        if (position == nullptr) {
          gang.kept.push_back(dry_run_.ledger().node(node).name);
          continue;
        }
        WantedNode& wanted = plan_->wanted[*position];
        if (wanted.gang.empty() && !gang.gangs.empty()) wanted.gang = gang.gangs.front();
        ++by_group[plan_->shapes[packing.used[*position].shape].group.name];
      }
      if (by_group.empty()) continue;
      std::vector<std::string> parts;
      parts.reserve(by_group.size());
      for (const auto& [group, count] : by_group) {
        parts.push_back(
            fmt::format("{} of the group {}", count_of(count, "new node"), in_quotes(group)));
      }
      add_note(jobs[i]->pods,
               fmt::format("{} waits for {}, which Kerf has asked for.",
                           gang.gangs.empty() ? "It" : "Its gang", fmt::join(parts, " and ")),
               true);
      if (!gang.gangs.empty()) plan_->gangs.push_back(std::move(gang));
    }
  }

  void add_note(std::span<const PodId> pods, std::string text, bool awaits_nodes = false) {
    if (pods.empty()) return;
    const auto [entry, is_new] = notes_by_text_.try_emplace(text, plan_->notes.size());
    if (is_new) plan_->notes.push_back({{}, std::move(text), awaits_nodes});
    append(plan_->notes[entry->second].pods, pods);
  }

  const Snapshot* snapshot_;
  ScaleUpPlan* plan_;
  DryRun dry_run_;
  std::map<std::string, std::size_t> notes_by_text_;
};

}  // namespace

Snapshot snapshot_for_a_plan(const Engine& engine, EngineOptions settings, AutoscalerState state,
                             Millis now) {
  return {.taken_at = now,
          .settings = std::move(settings),
          .learned = engine.learned(),
          .recent_use = engine.recent_use(),
          .budget_use = engine.budget_use(),
          .autoscaler = std::move(state)};
}

ScaleUpPlan plan_scale_up(Snapshot snapshot) {
  ScaleUpPlan plan{learn_shapes(snapshot)};
  if (snapshot.waiting.empty()) return plan;
  // The order of addition, and no soft taints, make an existing node win a tie with a new one.
  snapshot.settings.node_order = NodeOrder::kAsAdded;
  for (Node& node : snapshot.nodes) node.soft_taints.clear();
  snapshot.settings.keep_room_after.reset();
  // The DryRun takes the holds from the state, of which these may be older copies.
  std::erase_if(snapshot.objects, [](const ClusterObject& object) {
    return std::holds_alternative<NodeHold>(object);
  });
  ScaleUpPlanner(snapshot, plan).run();
  return plan;
}

}  // namespace kerf
