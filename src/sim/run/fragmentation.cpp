#include "sim/run/fragmentation.h"

#include <algorithm>
#include <numeric>

#include <absl/container/flat_hash_map.h>

namespace kerf {
namespace {

std::size_t index_of(Cause cause) { return static_cast<std::size_t>(cause); }

// Returns the GPU pods of `workload`, thinned to every n-th pod if there are too many different
// requests.
WorkloadMix sample_of_gpu_pods(WorkloadMix workload) {
  std::erase_if(workload, [](const auto& entry) { return entry.first.gpu.is_none(); });
  if (workload.size() <= FragmentationMeter::kMaxRequests) return workload;
  std::int64_t total = 0;
  for (const auto& [request, count] : workload) total += count;
  const std::int64_t stride = (total / std::int64_t{FragmentationMeter::kMaxRequests}) + 1;
  WorkloadMix sample;
  std::int64_t passed = 0;
  for (const auto& [request, count] : workload) {
    const std::int64_t picks = ((passed + count) / stride) - (passed / stride);
    if (picks > 0) sample[request] = picks;
    passed += count;
  }
  return sample;
}

}  // namespace

FragmentationMeter::FragmentationMeter(const Ledger& ledger, const WorkloadMix& workload)
    : ledger_(&ledger), by_node_(ledger.node_id_limit()), touched_(ledger.nodes_in_order()) {
  std::map<Request, std::size_t> group_positions;
  for (const auto& [request, count] : sample_of_gpu_pods(workload)) {
    const Request key{.gpu = request.gpu,
                      .models = request.models,
                      .tolerations = request.tolerations,
                      .pool = request.pool,
                      .extras = request.extras};
    const auto [position, is_new] = group_positions.try_emplace(key, groups_.size());
    if (is_new) groups_.push_back({ledger.shape_of(key)});
    Group& group = groups_[position->second];
    group.hosts.push_back({request.cpu, request.memory, count});
    group.largest = {std::max(group.largest.cpu, request.cpu),
                     std::max(group.largest.memory, request.memory)};
    group.pods += count;
    pods_ += count;
  }
}

template <typename Visit>
void FragmentationMeter::for_each_blocked(const NodeState& node, Visit visit) const {
  GpuSet not_full;
  for (std::size_t position = 0; position < node.gpus.size(); ++position) {
    if (node.gpus[position].free > MilliGpu()) not_full.insert(position);
  }
  const auto lacks_host = [&node](const HostDemand& host) {
    return node.free_cpu < host.cpu || node.free_memory < host.memory || node.free_pod_slots == 0;
  };
  for (const Group& group : groups_) {
    const bool has_gpus = gpus_fit(node, group.shape);
    std::int64_t stranded = 0;
    if (has_gpus && lacks_host(group.largest)) {
      for (const HostDemand& host : group.hosts) stranded += lacks_host(host) ? host.pods : 0;
    }
    const bool tolerated = group.shape.tolerates(node.taints);
    for (const std::size_t position : not_full) {
      const GpuState& gpu = node.gpus[position];
      if (!tolerated || !group.shape.accepts(gpu.model)) {
        visit(position, Cause::kWrongModel, group.pods);
      } else if (!has_gpus || !group.shape.can_use(gpu)) {
        visit(position, Cause::kTooSmall, group.pods);
      } else {
        visit(position, Cause::kStranded, stranded);
      }
    }
  }
}

FragmentationMeter::Counts FragmentationMeter::counts_of(const NodeState& node) const {
  Counts counts{};
  for_each_blocked(node, [&](std::size_t gpu, Cause cause, std::int64_t pods) {
    counts[index_of(cause)] += node.gpus[gpu].free.count() * pods;
  });
  return counts;
}

void FragmentationMeter::touch(NodeId node) { touched_.push_back(node); }

std::array<double, kCauses> FragmentationMeter::measure() {
  std::ranges::sort(touched_);
  touched_.erase(std::unique(touched_.begin(), touched_.end()), touched_.end());
  // Results are cached by state, because many nodes are alike, especially at the start of a run.
  absl::flat_hash_map<NodeState, Counts> known;
  for (const NodeId id : touched_) {
    const NodeState& node = ledger_->state(id);
    Counts now{};
    if (node.free_gpu > MilliGpu()) {
      const auto [entry, is_new] = known.try_emplace(node);
      if (is_new) entry->second = counts_of(node);
      now = entry->second;
    }
    const Counts before = std::exchange(by_node_[id.index()], now);
    for (std::size_t cause = 0; cause < kCauses; ++cause) {
      total_[cause] += now[cause] - before[cause];
    }
  }
  touched_.clear();

  std::array<double, kCauses> milli_gpu{};
  for (std::size_t cause = 0; cause < kCauses && pods_ > 0; ++cause) {
    milli_gpu[cause] = static_cast<double>(total_[cause]) / static_cast<double>(pods_);
  }
  return milli_gpu;
}

std::vector<FragmentationMeter::Counts> FragmentationMeter::blocked_by_gpu(
    const NodeState& state) const {
  std::vector<Counts> blocked(state.gpus.size());
  for_each_blocked(state, [&blocked](std::size_t gpu, Cause cause, std::int64_t pods) {
    blocked[gpu][index_of(cause)] += pods;
  });
  return blocked;
}

std::vector<std::optional<Cause>> FragmentationMeter::causes_among_accepting_pods(
    NodeId node) const {
  std::vector<std::optional<Cause>> causes;
  const std::vector<Counts> when_empty = blocked_by_gpu(ledger_->empty_state(node));
  for (const auto& [wrong_model, too_small, stranded] : blocked_by_gpu(ledger_->state(node))) {
    // Pods that are too large for the node have no say, unless there are no others.
    const Counts& always = when_empty[causes.size()];
    const std::int64_t accepting = pods_ - wrong_model;
    std::int64_t too_large =
        always[index_of(Cause::kTooSmall)] + always[index_of(Cause::kStranded)];
    if (too_large == accepting) too_large = 0;
    std::optional<Cause>& cause = causes.emplace_back();
    if (2 * (too_small + stranded - too_large) > accepting - too_large) {
      cause = too_small >= stranded ? Cause::kTooSmall : Cause::kStranded;
    }
    if (wrong_model == pods_ && pods_ > 0) cause = Cause::kWrongModel;
  }
  return causes;
}

std::vector<std::optional<Cause>> FragmentationMeter::main_causes(NodeId node) const {
  const std::vector<Counts> blocked = blocked_by_gpu(ledger_->state(node));
  std::vector<std::optional<Cause>> causes(blocked.size());
  for (std::size_t gpu = 0; gpu < blocked.size(); ++gpu) {
    const Counts& counts = blocked[gpu];
    if (2 * std::reduce(counts.begin(), counts.end()) <= pods_) continue;
    causes[gpu] = static_cast<Cause>(std::ranges::max_element(counts) - counts.begin());
  }
  return causes;
}

}  // namespace kerf
