#include "scheduler/scoring/free_totals.h"

namespace kerf {

FreeTotals::FreeTotals(const Ledger& ledger)
    : pools_(ledger.taint_set_id_limit(),
             Pool{.gpu_by_model = std::vector<MilliGpu>(ledger.model_id_limit())}) {}

void FreeTotals::count(const NodeState& node, int sign) {
  Pool& pool = pools_[node.taints.index()];
  pool.cpu += WideInt{sign} * node.free_cpu.count();
  pool.memory += WideInt{sign} * node.free_memory.count();
  pool.pod_slots += WideInt{sign} * node.free_pod_slots;
  for (const GpuState& gpu : node.gpus) pool.gpu_by_model[gpu.model.index()] += gpu.free * sign;
}

bool FreeTotals::has_gpu_for(const Shape& pod) const {
  MilliGpu free;
  for (std::size_t taints = 0; taints < pools_.size(); ++taints) {
    if (!pod.tolerates(TaintSetId(taints))) continue;
    const std::vector<MilliGpu>& by_model = pools_[taints].gpu_by_model;
    for (std::size_t model = 0; model < by_model.size(); ++model) {
      if (pod.accepts(ModelId(model))) free += by_model[model];
    }
  }
  return free >= pod.gpu.total();
}

bool FreeTotals::has_host_for(const Shape& pod) const {
  Pool free;
  for (std::size_t taints = 0; taints < pools_.size(); ++taints) {
    if (!pod.tolerates(TaintSetId(taints))) continue;
    free.cpu += pools_[taints].cpu;
    free.memory += pools_[taints].memory;
    free.pod_slots += pools_[taints].pod_slots;
  }
  return free.cpu >= pod.cpu.count() && free.memory >= pod.memory.count() && free.pod_slots > 0;
}

}  // namespace kerf
