// Measures the `kerf` policy on workloads that it was not tuned for: synthetic clusters of other
// shapes, a workload mix that shifts midway, and pods that exit. Given a node list and pod lists as
// arguments, it also runs the case with exiting pods on those.

#include <cmath>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "base/parallel.h"
#include "base/random.h"
#include "scheduler/engine.h"
#include "sim/run/simulator.h"
#include "sim/trace/generator.h"
#include "sim/trace/input_files.h"

namespace kerf {
namespace {

std::int64_t any_between(Random& random, std::int64_t least, std::int64_t most) {
  return least +
         static_cast<std::int64_t>(random.below(static_cast<std::size_t>(most - least + 1)));
}

std::vector<Node> random_nodes(Random& random) {
  std::vector<Node> nodes;
  for (std::int64_t type = any_between(random, 2, 5); type > 0; --type) {
    const int gpus = type == 1 ? 8 : 1 << random.below(5);
    const Node node{.cpu = MilliCpu(1000) * gpus * any_between(random, 8, 28),
                    .memory = kGibibyte * gpus * any_between(random, 40, 160),
                    .gpus = identical_gpus(gpus, fmt::format("M{}", type))};
    nodes.insert(nodes.end(), static_cast<std::size_t>(any_between(random, 400, 1200) / gpus),
                 node);
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i].name = std::to_string(i);
  return nodes;
}

// Adds pods from a new random mix until their GPU requests total `demand`.
void add_random_pods(Random& random, MilliGpu demand, std::vector<Pod>& pods) {
  const std::int64_t step = std::array{1, 10, 50, 125}[random.below(4)];
  const std::int64_t percent_shares = any_between(random, 30, 85);
  std::vector<Request> urn;
  for (int kind = 0; kind < 40; ++kind) {
    Request request{
        .gpu = GpuDemand::whole(std::array{0, 0, 1, 1, 1, 1, 1, 2, 4, 8}[random.below(10)])};
    if (any_between(random, 1, 100) <= percent_shares) {
      request.gpu =
          GpuDemand::share(MilliGpu(step * any_between(random, (49 / step) + 1, 900 / step)));
    }
    const std::int64_t size = request.gpu.is_none() ? 1000 : request.gpu.total().count();
    request.cpu = MilliCpu(size * any_between(random, 3, 18));
    request.memory = kMebibyte * size * any_between(random, 12, 80);
    if (request.gpu.count == 1 && random.below(10) == 0) request.models = {"M2"};
    const std::int64_t weight = request.gpu.count > 1 ? 1 : std::int64_t{1} << random.below(6);
    urn.insert(urn.end(), static_cast<std::size_t>(weight), request);
  }
  for (; demand > MilliGpu(); demand -= pods.back().request.total_gpu()) {
    pods.push_back({.request = urn[random.below(urn.size())]});
  }
}

void compare_on_random_clusters(bool shifting) {
  constexpr std::uint64_t kClusters = 100;
  std::vector<double> over_fgd;
  std::vector<double> over_best;
  for (std::uint64_t seed = 1; seed <= kClusters; ++seed) {
    Random random(seed, Random::Stream::kNodeTypes);
    Experiment experiment{.nodes = random_nodes(random),
                          .workloads = {{}},
                          .policies = live_policy_names(),
                          .seeds = {1}};
    for (int part = shifting ? 2 : 1; part > 0; --part) {
      add_random_pods(random, MilliGpu(experiment.capacity().count() / (shifting ? 2 : 1)),
                      experiment.workloads[0].pods);
    }
    std::map<std::string, double> allocated;
    for (const RunResult& run : run_experiment(experiment, available_cores())) {
      allocated[run.policy] = run.end.sample.allocated;
    }
    const double own = allocated.extract("kerf").mapped();
    over_fgd.push_back(own - allocated["fgd"]);
    double best = 0;
    for (const auto& [policy, percent] : allocated) best = std::max(best, percent);
    over_best.push_back(own - best);
  }
  for (const auto& [name, gains] : {std::pair("fgd", over_fgd), {"the best other", over_best}}) {
    fmt::print(
        "{} mix, against {}: mean {:+.2f}, worst {:+.2f}, best {:+.2f}, over 0.1 behind on {} of "
        "{}\n",
        shifting ? "Shifting" : "Steady", name, std::reduce(gains.begin(), gains.end()) / kClusters,
        std::ranges::min(gains), std::ranges::max(gains),
        std::ranges::count_if(gains, [](double gain) { return gain < -0.1; }), kClusters);
  }
}

// Pods arrive at a steady rate and run for a random time; a pod that fits nowhere is dropped. The
// pods of the first mean run time all arrive at once. After one more mean run time of warm-up,
// returns the mean percentage allocated over three more.
double with_departures(const Experiment& setting, const std::string& policy, double load,
                       std::uint64_t seed) {
  const std::vector<Pod>& pods = setting.workloads.front().pods;
  Engine engine(
      {.policy = policy,
       .mix = is_given_workload_mix(policy) ? std::optional(mix_of(pods)) : std::nullopt});
  Random random(seed, Random::Stream::kArrivals);
  std::vector<Node> nodes = setting.nodes;
  random.shuffle(nodes);
  for (const Node& node : nodes) engine.step({}, {event::NodeChanged{node}});
  double listed = 0;
  for (const Pod& pod : pods) listed += static_cast<double>(pod.request.total_gpu().count());
  const auto capacity = static_cast<double>(setting.capacity().count());
  const double mean_stay = load * capacity * static_cast<double>(pods.size()) / listed;

  std::multimap<double, std::pair<PodId, MilliGpu>> departures;
  MilliGpu allocated;
  double sum = 0;
  for (std::size_t number = 0; static_cast<double>(number) < 5 * mean_stay; ++number) {
    const double now = std::max(static_cast<double>(number) - mean_stay, 0.0);
    const Pod& pod = pods[random.below(pods.size())];
    const double stay =
        -mean_stay * std::log(static_cast<double>(1 + random.below(1 << 30)) / (1 << 30));
    std::vector<Event> events;
    for (; !departures.empty() && departures.begin()->first <= now;
         departures.erase(departures.begin())) {
      events.emplace_back(event::PodRemoved{departures.begin()->second.first});
      allocated -= departures.begin()->second.second;
    }
    events.emplace_back(event::PodPending{PodId(number), pod});
    const bool placed =
        std::holds_alternative<action::Bind>(engine.step({}, std::move(events)).front());
    const MilliGpu held = placed ? pod.request.total_gpu() : MilliGpu();
    allocated += held;
    departures.emplace(placed ? now + stay : now, std::pair(PodId(number), held));
    if (now >= mean_stay) sum += static_cast<double>(allocated.count());
  }
  return 100 * sum / (3 * mean_stay) / capacity;
}

// Returns whether `kerf` allocates at least as much as every other policy at every load.
bool compare_with_departures(const Experiment& setting) {
  const std::vector<std::string> policies = live_policy_names();
  bool leads = true;
  fmt::print("{:28}", setting.workloads.front().name);
  for (const double load : {0.9, 1.0, 1.1, 1.2}) {
    std::vector<double> allocated(policies.size());
    parallel_for(policies.size(), available_cores(), [&](std::size_t i) {
      for (std::uint64_t seed = 1; seed <= 3; ++seed) {
        allocated[i] += with_departures(setting, policies[i], load, seed) / 3;
      }
    });
    const auto best = std::max_element(allocated.begin() + 1, allocated.end());
    fmt::print("  {:.0f}%: {:.2f} / {:.2f}", 100 * load, allocated.front(), *best);
    leads &= allocated.front() >= *best;
  }
  fmt::print("\n");
  return leads;
}

Result<bool> measure_all(std::span<char*> files) {
  compare_on_random_clusters(false);
  compare_on_random_clusters(true);
  fmt::print("\nWith departures, by offered load, over three seeds: kerf / the best other\n");
  Experiment setting{.nodes = generate_nodes(600, 7)};
  setting.workloads = {{"generated", generate_pods(setting.nodes, std::nullopt, 7)}};
  bool leads = compare_with_departures(setting);
  InputExtras extras;
  for (std::size_t i = 1; i < files.size(); ++i) {
    setting.nodes = KERF_TRY(read_nodes(files[0], extras));
    const std::string path = files[i];
    setting.workloads = {{path.substr(path.rfind('/') + 1), KERF_TRY(read_pods(path, extras))}};
    leads &= compare_with_departures(setting);
  }
  return leads;
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a benchmark may crash.
  const auto leads = kerf::measure_all({argv + 1, argv + argc});
  if (!leads) fmt::print(stderr, "{}\n", leads.error().message);
  return leads.value_or(false) ? 0 : 1;
}
