#include "tools/explain/capacity.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>

namespace kerf {
namespace {

std::vector<PodId> pods_that_wait(const Trial& trial) {
  std::vector<PodId> ids;
  for (std::size_t i = 0; i < trial.pod_count(); ++i) {
    if (trial.life_of(PodId(i)).state == Trial::State::kWaiting) ids.emplace_back(i);
  }
  return ids;
}

// Runs the same pods on more or fewer new nodes, and takes them away again.
class NodeTrials {
 public:
  NodeTrials(Trial& trial, const Node& kind) : trial_(&trial), kind_(&kind) {
    std::vector<PodId> ids = pods_that_wait(trial);
    std::erase_if(ids, [&](PodId id) { return trial.is_a_reservation(id); });
    for (const PodId id : ids) {
      pods_.push_back(trial.pod_of(id));
      trial.remove(id);
    }
    for (const auto& [name, slice] : trial.engine().catalog().all<DeviceSlice>()) {
      if (slice.reach.node == kind.name) slices_.emplace_back(slice);
    }
  }

  std::size_t waiting() const { return pods_.size(); }

  // How many pods start, and how many of the new nodes they use.
  std::pair<std::size_t, std::size_t> run(std::size_t nodes) {
    // Far above the numbers of the nodes that a scenario adds.
    const auto node = [this](std::size_t number) {
      return another_like(*kind_, 1'000'000 + number);
    };
    for (; nodes_ < nodes; ++nodes_) {
      Node added = node(nodes_);
      for (Fact& slice : slices_for(added, *kind_, slices_)) {
        trial_->tell(event::FactChanged{std::move(slice)});
      }
      trial_->tell(event::NodeChanged{std::move(added)});
    }
    for (; nodes_ > nodes; --nodes_) trial_->tell(event::NodeRemoved{node(nodes_ - 1).name});
    const std::size_t first = trial_->pod_count();
    for (const Pod& pod : pods_) trial_->submit(pod, pod.created);
    trial_->restore_lessons();
    trial_->decide();
    std::size_t started = 0;
    std::set<NodeId> used;
    for (std::size_t i = first; i < first + pods_.size(); ++i) {
      if (const auto lodging = trial_->lodging_of(PodId(i))) {
        ++started;
        if (trial_->ledger().node(lodging->node).name.starts_with("new-")) {
          used.insert(lodging->node);
        }
      }
      trial_->remove(PodId(i));
    }
    return {started, std::min(used.size(), nodes)};
  }

 private:
  Trial* trial_;
  const Node* kind_;
  std::vector<Fact> slices_;
  std::vector<Pod> pods_;
  std::size_t nodes_ = 0;
};

}  // namespace

Node another_like(const Node& node, std::size_t number) {
  Node copy = node;
  copy.name = fmt::format("new-{}-{}", node.name, number);
  std::vector<Labels::Entry> labels = node.labels.entries();
  for (auto& [key, value] : labels) {
    if (key == "kubernetes.io/hostname") value = copy.name;
  }
  copy.labels = Labels(std::move(labels));
  // What has befallen the one does not befall the other.
  std::erase_if(copy.taints,
                [](const Taint& taint) { return taint.key.starts_with("node.kubernetes.io/"); });
  for (Gpu& gpu : copy.gpus) gpu.healthy = true;
  copy.holders.reset();
  return copy;
}

std::vector<Fact> slices_for(const Node& copy, const Node& node, std::span<const Fact> facts) {
  std::vector<Fact> slices;
  for (const Fact& fact : facts) {
    const auto* original = std::get_if<DeviceSlice>(&fact);
    if (original == nullptr || original->reach.node != node.name) continue;
    DeviceSlice slice = *original;
    std::vector<PublishedDevice> devices = *slice.devices;
    slice.reach = {copy.name};
    for (PublishedDevice& device : devices) device.reach = slice.reach;
    slice.devices = Shared(std::move(devices));
    slice.name = fmt::format("{}-{}", copy.name, slice.name);
    slice.pool = fmt::format("{}-{}", copy.name, slice.pool);
    slices.emplace_back(std::move(slice));
  }
  return slices;
}

RoomForMore how_many_fit(Trial& trial, const Pod& pod) {
  trial.books().options.preempts = false;
  const std::size_t first = trial.pod_count();
  const auto least = static_cast<std::size_t>(std::max(pod.traits->tenancy->gang_rules->size, 1));
  RoomForMore room;
  for (std::size_t submitted = 0;
       room.pods == submitted && submitted < RoomForMore::kMostCounted;) {
    const std::size_t next =
        std::min(submitted + std::max(least, submitted / 4), RoomForMore::kMostCounted);
    for (; submitted < next; ++submitted) trial.submit(pod);
    trial.decide();
    for (std::size_t i = first + room.pods; i < first + submitted; ++i) {
      const Trial::Life& life = trial.life_of(PodId(i));
      room.pods += life.state == Trial::State::kRunning ? 1 : 0;
      if (life.why && room.why_no_more.empty()) {
        room.why_no_more = explain(*life.why, trial.request_of(PodId(i)));
      }
    }
  }
  for (std::size_t i = first; i < trial.pod_count(); ++i) trial.remove(PodId(i));
  return room;
}

NodesNeeded how_few_nodes(Trial& trial, const Node& kind) {
  trial.books().options.preempts = false;
  trial.books().options.keep_room_after = Millis(1LL << 50);
  NodeTrials trials(trial, kind);
  const std::size_t most = std::min(trials.waiting(), NodesNeeded::kMostCounted);
  const auto [started, used] = trials.run(most);
  // The answer is mostly near the number that were used, so the search starts there in small steps.
  std::size_t least = 0;
  std::size_t enough = most;
  for (std::size_t guess = used, stride = 1; least < enough; stride *= 2) {
    guess = std::clamp(guess, least, enough - 1);
    const bool suffices = trials.run(guess).first >= started;
    suffices ? enough = guess : least = guess + 1;
    const std::size_t step = std::min(stride, (enough - least + 1) / 2);
    guess = suffices ? guess - step : guess + step;
  }
  return {enough, trials.waiting(), started};
}

}  // namespace kerf
