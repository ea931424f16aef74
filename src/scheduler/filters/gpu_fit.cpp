#include "scheduler/filters/gpu_fit.h"

#include <algorithm>
#include <tuple>

#include "base/containers.h"
#include "model/connected_set.h"

namespace kerf {
namespace {

bool is_listed(const Gpu& gpu, const std::vector<std::string>& uuids) {
  if (uuids.empty()) return false;
  const std::string placeholder = placeholder_uuid(gpu.index);
  const std::string_view physical = physical_uuid(gpu.uuid);
  return std::ranges::any_of(uuids, [&](const std::string& one) {
    return one == gpu.uuid || one == physical || (one == placeholder && is_called(gpu, one));
  });
}

// A backtracking search that takes one allocation after another, each from the tightest GPU.
class GpuSearch {
 public:
  GpuSearch(const std::vector<Shape>& parts, NodeState node, GpuSet preferred_gpus, int max_steps)
      : parts_(&parts),
        node_(std::move(node)),
        preferred_gpus_(preferred_gpus),
        max_steps_(max_steps) {}

  std::optional<GpuAllocations> run() {
    return fill(0, {}) ? std::optional(std::move(allocations_)) : std::nullopt;
  }
  int steps() const { return std::min(steps_, max_steps_); }

 private:
  bool fill(std::size_t part, GpuSet taken) {
    if (part == parts_->size()) return true;
    const Shape& shape = (*parts_)[part];
    if (taken.size() == shape.gpu.count) return fill(part + 1, {});
    const std::vector<std::size_t> candidates = candidates_for(part, taken);
    if (std::ssize(candidates) < shape.gpu.count - taken.size()) return false;

    std::vector<GpuState> tried;
    for (const std::size_t gpu : candidates) {
      const GpuState before = node_.gpus[gpu];
      if (contains(tried, before) || ++steps_ > max_steps_) continue;
      tried.push_back(before);
      allocations_.push_back(allocations_of(node_, shape, {gpu}).front());
      node_.gpus[gpu].subtract(allocations_.back());
      GpuSet with_it = taken;
      with_it.insert(gpu);
      if (fill(part, with_it)) return true;
      node_.gpus[gpu] = before;
      allocations_.pop_back();
    }
    return false;
  }

  std::vector<std::size_t> candidates_for(std::size_t part, GpuSet taken) const {
    std::vector<std::size_t> gpus;
    for (std::size_t gpu = 0; gpu < node_.gpus.size(); ++gpu) {
      if (!taken.contains(gpu) && (*parts_)[part].can_use(node_.gpus[gpu])) gpus.push_back(gpu);
    }
    std::ranges::sort(gpus, {}, [&](std::size_t gpu) {
      return std::tuple(part > 0 || !preferred_gpus_.contains(gpu), node_.gpus[gpu].free, gpu);
    });
    return gpus;
  }

  const std::vector<Shape>* parts_;
  NodeState node_;
  GpuSet preferred_gpus_;
  GpuAllocations allocations_;
  int max_steps_;
  int steps_ = 0;
};

}  // namespace

bool GpuFit::is_needed_for(const Request& request) {
  const GpuExtras& extras = *request.extras;
  return !extras.more_parts.empty() || !extras.uuids.empty() || !extras.banned_uuids.empty();
}

GpuFit::GpuFit(const Ledger& ledger, const Request& request)
    : ledger_(&ledger), extras_(&*request.extras) {
  for (const Request& part : request.by_gpu_part()) {
    parts_.push_back(ledger.shape_of(part));
    total_ += parts_.back().gpu.total();
    allocations_ += part.gpu.count;
  }
}

std::optional<GpuAllocations> GpuFit::plan(NodeId node, const NodeState& state,
                                           GpuSet preferred_gpus, bool is_final) const {
  if (state.free_gpu < total_) return std::nullopt;
  ledger_->work().add(state.gpus.size() *
                      (1 + extras_->uuids.size() + extras_->banned_uuids.size()) / 8);
  NodeState open = state;
  for (std::size_t position = 0; position < open.gpus.size(); ++position) {
    if (!is_within_uuid_lists(ledger_->node(node).gpus[position], *extras_)) {
      open.gpus[position].free = MilliGpu();
    }
  }
  if (!is_final && failed_states_.contains(open.gpus)) return std::nullopt;
  const int few_steps = 2 * allocations_;
  GpuSearch search(parts_, open, preferred_gpus,
                   is_final || steps_wasted_ < kStepsPerPod ? kStepsPerNode : few_steps);
  auto allocations = search.run();
  ledger_->work().add(3 * static_cast<std::size_t>(search.steps()));
  if (!allocations && preferred_gpus.empty() && search.steps() >= few_steps) {
    steps_wasted_ = std::min(steps_wasted_ + search.steps(), kStepsPerPod);
    failed_states_.insert(open.gpus);
  }
  return allocations;
}

bool is_within_uuid_lists(const Gpu& gpu, const GpuExtras& extras) {
  return (extras.uuids.empty() || is_listed(gpu, extras.uuids)) &&
         !is_listed(gpu, extras.banned_uuids);
}

GpuSet well_connected(const Ledger& ledger, NodeId node, const Shape& pod, GpuSet chosen) {
  const std::vector<std::int32_t>& closeness = ledger.node(node).closeness;
  if (pod.gpu.count < 2 || closeness.empty()) return chosen;
  const auto& gpus = ledger.state(node).gpus;
  std::vector<std::size_t> usable;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    if (pod.can_use(gpus[gpu])) usable.push_back(gpu);
  }
  std::vector<SetCandidate> candidates(usable.size());
  for (std::size_t i = 0; i < usable.size(); ++i) {
    candidates[i].closeness_to_required = chosen.contains(usable[i]) && pod.gpu.is_share() ? 1 : 0;
    for (const std::size_t other : usable) {
      candidates[i].closeness.push_back(closeness[(usable[i] * gpus.size()) + other]);
      candidates[i].same_model_count += gpus[other].model == gpus[usable[i]].model ? 1 : 0;
    }
  }
  GpuSet best;
  const auto size = static_cast<std::size_t>(pod.gpu.count);
  for (const std::size_t i : best_connected_set(candidates, size)) best.insert(usable[i]);
  return best;
}

}  // namespace kerf
