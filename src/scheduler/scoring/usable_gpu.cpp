#include "scheduler/scoring/usable_gpu.h"

#include <algorithm>
#include <numeric>

#include "base/search.h"

namespace kerf {
namespace {

std::size_t as_index(MilliGpu amount) { return static_cast<std::size_t>(amount.count()); }

}  // namespace

UsableGpu::UsableGpu(const WorkloadMix& mix, const Ledger& ledger) {
  choose_steps(mix);
  single_pods_.resize(cell(ModelId(ledger.model_id_limit()), 0, 0));
  for (const auto& [request, count] : mix) {
    total_weight_ += count;
    if (request.gpu.is_none()) continue;
    const Shape shape = ledger.shape_of(request);
    const std::size_t cpu_step = count_up_to<MilliCpu>(cpu_steps_, request.cpu - MilliCpu(1)) + 1;
    if (request.gpu.count > 1 && !request.gpu.is_share()) {
      add_multi_gpu_pods(shape, cpu_step, count);
      continue;
    }
    for (std::size_t model = 0; model < ledger.model_id_limit(); ++model) {
      if (!shape.accepts(ModelId(model))) continue;
      single_pods_[cell(ModelId(model), cpu_step, room_steps_[as_index(request.gpu.each)])] +=
          count;
    }
  }
  total_weight_ = std::max<std::int64_t>(total_weight_, 1);
  accumulate();
}

void UsableGpu::choose_steps(const WorkloadMix& mix) {
  std::vector<MilliCpu> cpus;  // Ascending, as a mix is sorted by CPU first.
  for (const auto& [request, count] : mix) {
    if (request.gpu.is_none()) continue;
    if (cpus.empty() || cpus.back() != request.cpu) cpus.push_back(request.cpu);
    room_steps_[as_index(request.gpu.each)] = 1;
  }
  std::partial_sum(room_steps_.begin(), room_steps_.end(), room_steps_.begin());
  room_step_count_ = room_steps_.back() + 1U;

  const std::size_t steps = std::min(cpus.size(), kMaxCpuSteps);
  for (std::size_t step = 1; step <= steps; ++step) {
    cpu_steps_.push_back(cpus[(step * cpus.size() / steps) - 1]);
  }
}

void UsableGpu::add_multi_gpu_pods(const Shape& shape, std::size_t cpu_step, std::int64_t count) {
  auto group = std::ranges::find_if(multi_pods_, [&shape](const MultiGpuPods& other) {
    return other.shape.gpu == shape.gpu &&
           other.shape.mebibytes_by_model == shape.mebibytes_by_model;
  });
  if (group == multi_pods_.end()) {
    group = multi_pods_.insert(group, {shape, std::vector<std::int64_t>(cpu_steps_.size() + 1)});
  }
  group->up_to_cpu_step[cpu_step] += count;
}

// Turns "pods that request exactly this" into "pods that request at most this".
void UsableGpu::accumulate() {
  const std::size_t rows_per_model = cpu_steps_.size() + 1;
  for (std::size_t row = 0; row * room_step_count_ < single_pods_.size(); ++row) {
    std::int64_t in_row = 0;
    for (std::size_t i = row * room_step_count_; i < (row + 1) * room_step_count_; ++i) {
      in_row += single_pods_[i];
      single_pods_[i] =
          in_row + (row % rows_per_model == 0 ? 0 : single_pods_[i - room_step_count_]);
    }
  }
  for (MultiGpuPods& pods : multi_pods_) {
    std::vector<std::int64_t>& counts = pods.up_to_cpu_step;
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
  }
  std::ranges::sort(multi_pods_, {}, [](const MultiGpuPods& pods) { return pods.shape.gpu.count; });
}

UsableGpu::View UsableGpu::view(const NodeState& node, MilliCpu free_cpu) const {
  return {*this, node, count_up_to<MilliCpu>(cpu_steps_, free_cpu)};
}

UsableGpu::View::View(const UsableGpu& table, const NodeState& node, std::size_t cpu_step)
    : table_(&table), node_(&node), cpu_step_(cpu_step) {
  for (const GpuState& gpu : node.gpus) by_single_pods_ += by_single_pods(gpu.model, gpu.free);
}

std::int64_t UsableGpu::View::total_without(GpuSet gpus, MilliGpu each) const {
  std::int64_t total = by_single_pods_ + by_multi_pods(gpus);
  for (const std::size_t position : gpus) {
    const GpuState& gpu = node_->gpus[position];
    total += by_single_pods(gpu.model, gpu.free - each) - by_single_pods(gpu.model, gpu.free);
  }
  return total;
}

std::int64_t UsableGpu::View::by_single_pods(ModelId model, MilliGpu free) const {
  const std::size_t room_step = table_->room_steps_[as_index(free)];
  return free.count() * table_->single_pods_[table_->cell(model, cpu_step_, room_step)];
}

std::int64_t UsableGpu::View::by_multi_pods(GpuSet no_longer_idle) const {
  std::int64_t total = 0;
  for (const MultiGpuPods& pods : table_->multi_pods_) {
    if (pods.shape.gpu.count > node_->idle_gpus) break;
    int idle = 0;
    for (std::size_t gpu = 0; gpu < node_->gpus.size(); ++gpu) {
      if (pods.shape.can_use(node_->gpus[gpu]) && !no_longer_idle.contains(gpu)) ++idle;
    }
    if (idle >= pods.shape.gpu.count) {
      total += (kWholeGpu * idle).count() * pods.up_to_cpu_step[cpu_step_];
    }
  }
  return total;
}

}  // namespace kerf
