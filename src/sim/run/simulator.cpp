#include "sim/run/simulator.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "base/parallel.h"
#include "scheduler/engine.h"
#include "sim/run/arrivals.h"
#include "sim/run/recorder.h"

namespace kerf {
namespace {

constexpr std::size_t kArrivalsPerReport = 4096;

// Steps the engine with one event. Passing a braced list would copy the event.
std::vector<Action> step_with(Engine& engine, Event event) {
  std::vector<Event> events;
  events.push_back(std::move(event));
  return engine.step(Millis(), std::move(events));
}

std::vector<NodeGpuMap> gpu_map_of(const Experiment& experiment, const Ledger& ledger,
                                   const FragmentationMeter& meter) {
  const std::size_t count = std::min(experiment.nodes.size(), kMaxMappedNodes);
  std::vector<NodeGpuMap> gpu_map;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t position = i * experiment.nodes.size() / count;
    const auto id = ledger.find_node(experiment.nodes[position].name);
    KERF_CHECK(id.has_value());
    const NodeState& state = ledger.state(*id);
    gpu_map.push_back({static_cast<std::uint32_t>(position),
                       state.free_cpu,
                       state.free_memory,
                       {},
                       meter.main_causes(*id)});
    for (const GpuState& gpu : state.gpus) gpu_map.back().free_gpu.push_back(gpu.free);
  }
  return gpu_map;
}

// Adds the nodes to the engine, and returns the position in the node list of each NodeId.
std::vector<std::uint32_t> add_nodes(const Experiment& experiment, std::uint64_t seed,
                                     Engine& engine) {
  const auto order = plan_node_order(experiment.nodes.size(), experiment.shuffle, seed);
  for (const std::uint32_t position : order) {
    step_with(engine, event::NodeChanged{experiment.nodes[position]});
  }
  const std::vector<NodeId> ids = engine.ledger().nodes_in_order();
  KERF_CHECK(ids.size() == order.size());
  std::vector<std::uint32_t> positions(engine.ledger().node_id_limit());
  for (std::size_t rank = 0; rank < ids.size(); ++rank) positions[ids[rank].index()] = order[rank];
  return positions;
}

// Returns `request` with the GPUs that were really booked. How much a pod's ResourceClaims take is
// known only once they are allocated.
Request as_booked(Request request, const GpuAllocations& gpus) {
  request.gpu = {};
  GpuExtras extras;
  for (const GpuAllocation& allocation : gpus) {
    if (request.gpu.is_none() || allocation.compute == request.gpu.each) {
      request.gpu = {request.gpu.count + 1, allocation.compute};
    } else {
      extras.more_parts.push_back({{1, allocation.compute}});
    }
  }
  request.extras = Shared(std::move(extras));
  return request;
}

// Returns a pod for its second or later arrival. That counts towards the load as the first arrival
// did, so it needs ResourceClaims of its own.
Pod repeated_arrival_of(Pod pod) {
  if (!pod.request.pool.is_claims()) return pod;
  PodConstraints constraints = *pod.constraints;
  for (ResourceClaimUse& use : constraints.resource_claims) use.synthetic = true;
  pod.constraints = Shared(std::move(constraints));
  return pod;
}

// Performs one run, and fills in `run`, whose workload, policy and seed are already set.
void simulate(const Experiment& experiment, const WorkloadMix& workload_mix, bool keep_gpu_map,
              RunResult& run, const std::function<void(double)>& add_progress) {
  const std::vector<Pod>& pods = experiment.workloads[run.workload].pods;
  const auto arrivals =
      plan_arrivals(pods, experiment.shuffle, experiment.target_demand(), run.seed);
  const bool is_given_mix = !experiment.mix && is_given_workload_mix(run.policy);
  // In this simulation no pod waits or exits, so the engine needs no timers and no preemption.
  Engine engine({.policy = run.policy,
                 .seed = run.seed,
                 .mix = is_given_mix ? workload_mix : experiment.mix,
                 .refresh_after = std::nullopt,
                 .preempts = false,
                 .keep_room_after = std::nullopt});
  const std::vector<std::uint32_t> node_positions = add_nodes(experiment, run.seed, engine);
  for (const ClusterObject& object : experiment.objects) {
    step_with(engine, event::ObjectChanged{object});
  }
  Recorder recorder(
      engine.ledger(), workload_mix, experiment.capacity(),
      experiment.load_ppm.value_or(std::numeric_limits<std::int64_t>::max()) / 10'000);

  const auto fraction = [&](std::size_t count) {
    return static_cast<double>(count) / static_cast<double>(arrivals.size());
  };
  std::vector<bool> has_arrived(pods.size());
  for (std::size_t number = 0; number < arrivals.size(); ++number) {
    const PodId id(number);
    const Pod& pod = pods[arrivals[number]];
    ArrivalOutcome outcome{.pod = arrivals[number]};
    const std::vector<Action> actions = step_with(
        engine, event::PodPending{id, has_arrived[outcome.pod] ? repeated_arrival_of(pod) : pod});
    has_arrived[outcome.pod] = true;
    KERF_CHECK(!actions.empty());  // A Wait may be followed by a Deallocate.
    if (const auto* bind = std::get_if<action::Bind>(&actions.front())) {
      step_with(engine, event::BindSucceeded{id});
      recorder.placed(bind->claims.empty() ? pod.request : as_booked(pod.request, bind->gpus),
                      bind->node);
      outcome.node = node_positions[bind->node.index()];
      outcome.gpus = gpus_of(bind->gpus);
    } else {
      step_with(engine, event::PodRemoved{id});
      recorder.refused(pod.request, std::get<action::Wait>(actions.front()).why.reason);
    }
    if (experiment.keep_outcomes) run.outcomes.push_back(outcome);
    if ((number + 1) % kArrivalsPerReport == 0) add_progress(fraction(kArrivalsPerReport));
  }
  add_progress(fraction(arrivals.size() % kArrivalsPerReport));
  recorder.finish(run);
  if (keep_gpu_map) run.gpu_map = gpu_map_of(experiment, engine.ledger(), recorder.meter());
}

std::vector<RunResult> runs_of_shard(const Experiment& experiment) {
  const std::size_t seeds = experiment.seeds.size();
  const std::size_t per_workload = experiment.policies.size() * seeds;
  std::vector<RunResult> runs;
  while (runs.size() < experiment.runs_in_shard()) {
    const std::size_t number = experiment.shard + (runs.size() * experiment.shards);
    runs.push_back({.workload = number / per_workload,
                    .policy = experiment.policies[number % per_workload / seeds],
                    .seed = experiment.seeds[number % seeds]});
  }
  return runs;
}

}  // namespace

std::vector<RunResult> run_experiment(const Experiment& experiment, unsigned threads,
                                      const ProgressObserver& observe) {
  std::vector<WorkloadMix> mixes(experiment.workloads.size());
  std::ranges::transform(experiment.workloads, mixes.begin(),
                         [](const Workload& workload) { return mix_of(workload.pods); });
  std::vector<RunResult> runs = runs_of_shard(experiment);

  std::mutex progress_mutex;
  double runs_done = 0;
  const auto add_progress = [&](double part_of_run) {
    const std::scoped_lock lock(progress_mutex);
    runs_done += part_of_run;
    if (observe) observe(runs_done / static_cast<double>(runs.size()));
  };
  parallel_for(runs.size(), threads, [&](std::size_t i) {
    const bool first_seed =
        i == 0 || runs[i - 1].workload != runs[i].workload || runs[i - 1].policy != runs[i].policy;
    simulate(experiment, mixes[runs[i].workload], experiment.keep_gpu_maps && first_seed, runs[i],
             add_progress);
  });
  return runs;
}

}  // namespace kerf
