#include "sim/run/experiment.h"

#include "base/text.h"
#include "model/limits.h"

namespace kerf {

std::size_t Experiment::runs_in_shard() const {
  const std::size_t runs = workloads.size() * policies.size() * seeds.size();
  return (runs / shards) + (shard < runs % shards ? 1 : 0);
}

MilliGpu Experiment::capacity() const {
  MilliGpu total;
  for (const Node& node : nodes) total += gpu_capacity(node);
  return total;
}

std::optional<MilliGpu> Experiment::target_demand() const {
  if (!load_ppm) return std::nullopt;
  const WideInt millionths = WideInt{capacity().count()} * *load_ppm;
  return MilliGpu(static_cast<std::int64_t>((millionths + 999'999) / 1'000'000));
}

void Experiment::find_ceilings() {
  for (Workload& workload : workloads) {
    const WorkloadMix own = mix_of(workload.pods);
    MilliGpu listed;
    for (const auto& [request, pods] : own) listed += request.total_gpu() * pods;
    const MilliGpu demand = target_demand().value_or(listed);
    workload.ceilings_at_end = ceilings_for(nodes, own, demand);
    if (demand >= capacity()) workload.ceilings_at_full_load = ceilings_for(nodes, own, capacity());
  }
}

Result<> Experiment::check() const {
  if (runs_in_shard() > kMaxRuns) {
    return bad_input("the experiment has {}, but the limit is {}. Split them with --shard.",
                     count_of(runs_in_shard(), "run"), with_commas(kMaxRuns));
  }
  const auto target = target_demand();
  if (!target) return {};
  if (*target == MilliGpu()) return bad_input("--load needs a cluster with a healthy GPU.");
  for (const Workload& workload : workloads) {
    MilliGpu demand;
    for (const Pod& pod : workload.pods) demand += pod.request.total_gpu();
    if (demand == MilliGpu()) {
      return bad_input("--load cannot be reached: no pod of {} asks for a GPU.",
                       in_quotes(workload.name));
    }
    if (WideInt{target->count()} * workload.pods.size() > WideInt{demand.count()} * kMaxPods) {
      return bad_input("--load would take more arrivals of {} than the limit of {}.",
                       in_quotes(workload.name), with_commas(kMaxPods));
    }
  }
  return {};
}

}  // namespace kerf
