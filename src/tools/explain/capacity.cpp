#include "tools/explain/capacity.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "tools/snapshot/node_copies.h"

namespace kerf {
namespace {

// Schedules the same waiting pods again and again, each time with a different number of new nodes.
// The pods are removed after each run.
class NewNodeRuns {
 public:
  NewNodeRuns(DryRun& dry_run, const Node& model_node)
      : dry_run_(&dry_run), model_node_(&model_node) {
    for (std::size_t i = 0; i < dry_run.pod_count(); ++i) {
      const PodId id(i);
      const bool is_waiting = dry_run.status_of(id).state == DryRun::State::kWaiting;
      if (!is_waiting || dry_run.is_a_reservation(id)) continue;
      pods_.push_back(dry_run.pod_of(id));
      dry_run.remove(id);
    }
    for (const auto& [name, slice] : dry_run.engine().object_store().all<ResourceSlice>()) {
      if (slice.available_on.node == model_node.name) slices_.emplace_back(slice);
    }
  }

  std::size_t waiting() const { return pods_.size(); }

  // Schedules the pods with that many new nodes. Returns how many pods start, and how many of the
  // new nodes they use.
  std::pair<std::size_t, std::size_t> run(std::size_t nodes) {
    // The offset keeps these names apart from those of the nodes that a scenario adds.
    const auto node = [this](std::size_t number) {
      return empty_copy_of(*model_node_, 1'000'000 + number);
    };
    for (; nodes_ < nodes; ++nodes_) {
      Node added = node(nodes_);
      for (ClusterObject& slice : slices_for(added, *model_node_, slices_)) {
        dry_run_->post_event(event::ObjectChanged{std::move(slice)});
      }
      dry_run_->post_event(event::NodeChanged{std::move(added)});
    }
    for (; nodes_ > nodes; --nodes_) {
      dry_run_->post_event(event::NodeRemoved{node(nodes_ - 1).name});
    }
    const std::size_t first = dry_run_->pod_count();
    for (const Pod& pod : pods_) dry_run_->submit(pod, pod.created);
    dry_run_->restore_learned_workload();
    dry_run_->run_cycles();
    std::size_t started = 0;
    std::set<NodeId> used;
    for (std::size_t i = first; i < first + pods_.size(); ++i) {
      if (const auto location = dry_run_->location_of(PodId(i))) {
        ++started;
        if (dry_run_->ledger().node(location->node).name.starts_with("new-")) {
          used.insert(location->node);
        }
      }
      dry_run_->remove(PodId(i));
    }
    return {started, std::min(used.size(), nodes)};
  }

 private:
  DryRun* dry_run_;
  const Node* model_node_;
  std::vector<ClusterObject> slices_;
  std::vector<Pod> pods_;
  std::size_t nodes_ = 0;
};

}  // namespace

RoomForMore how_many_fit(DryRun& dry_run, const Pod& pod) {
  dry_run.engine().stop_preempting();
  const std::size_t first = dry_run.pod_count();
  const auto least =
      static_cast<std::size_t>(std::max(pod.constraints->scheduling->gang_spec->minimum, 1));
  RoomForMore room;
  for (std::size_t submitted = 0; room.pods == submitted && submitted < RoomForMore::kMaxCounted;) {
    const std::size_t next =
        std::min(submitted + std::max(least, submitted / 4), RoomForMore::kMaxCounted);
    for (; submitted < next; ++submitted) dry_run.submit(pod);
    dry_run.run_cycles();
    for (std::size_t i = first + room.pods; i < first + submitted; ++i) {
      const DryRun::PodStatus& status = dry_run.status_of(PodId(i));
      room.pods += status.state == DryRun::State::kRunning ? 1 : 0;
      if (status.why && room.why_no_more.empty()) {
        room.why_no_more = explain(*status.why, dry_run.request_of(PodId(i)));
      }
    }
  }
  for (std::size_t i = first; i < dry_run.pod_count(); ++i) dry_run.remove(PodId(i));
  return room;
}

NodesNeeded count_nodes_needed(DryRun& dry_run, const Node& model_node) {
  dry_run.engine().stop_preempting();
  dry_run.engine().stop_choosing_backfill_heads();
  NewNodeRuns runs(dry_run, model_node);
  const std::size_t most = std::min(runs.waiting(), NodesNeeded::kMaxCounted);
  const auto [started, used] = runs.run(most);
  // The answer is usually close to the number of nodes that were used, so the search starts there,
  // with small steps that grow.
  std::size_t least = 0;
  std::size_t enough = most;
  for (std::size_t guess = used, stride = 1; least < enough; stride *= 2) {
    guess = std::clamp(guess, least, enough - 1);
    const bool suffices = runs.run(guess).first >= started;
    if (suffices) {
      enough = guess;
    } else {
      least = guess + 1;
    }
    const std::size_t step = std::min(stride, (enough - least + 1) / 2);
    guess = suffices ? guess - step : guess + step;
  }
  return {enough, runs.waiting(), started};
}

}  // namespace kerf
