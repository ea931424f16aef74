#include "sim/trace/rack_generator.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/portable_math.h"
#include "model/topology.h"
#include "sim/trace/generator.h"
#include "sim/trace/urn.h"

namespace kerf {
namespace {

constexpr double kSigma = 1.1;
constexpr double kLongestHours = 48;

// Returns a number that is uniform in (0, 1].
double draw_fraction(Random& random) {
  constexpr std::size_t kSteps = std::size_t{1} << 40;
  return static_cast<double>(random.below(kSteps) + 1) / kSteps;
}

// Marsaglia's polar method.
double draw_normal(Random& random) {
  while (true) {
    const double x = (2 * draw_fraction(random)) - 1;
    const double y = (2 * draw_fraction(random)) - 1;
    const double square = (x * x) + (y * y);
    if (square > 0 && square < 1) return x * std::sqrt(-2 * portable_log(square) / square);
  }
}

Millis whole_seconds(double seconds) { return Millis(1000 * std::llround(seconds)); }

}  // namespace

std::vector<Node> generate_racks(const RackBenchmark& benchmark) {
  const auto gpus = static_cast<int>(benchmark.gpus_per_node);
  std::vector<Node> nodes(benchmark.racks * benchmark.nodes_per_rack);
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const std::string rack = numbered("rack", i / benchmark.nodes_per_rack, benchmark.racks);
    nodes[i] = {.name = numbered("node", i, nodes.size()),
                .cpu = MilliCpu(36'000) * gpus,
                .memory = kGibibyte * 240 * gpus,
                .gpus = identical_gpus(gpus, "GB200"),
                .labels = Labels({{std::string(kCliqueLabel), rack}})};
  }
  return nodes;
}

std::vector<TimedJob> generate_rack_jobs(const RackBenchmark& benchmark, std::uint64_t seed) {
  Urn<int> sizes;
  for (const auto& [gpus, weight] : benchmark.weights_by_gpus) sizes.add(gpus, weight);
  const Shared confined(
      PodConstraints{.scheduling = Shared(SchedulingPolicy{
                         .gang_spec = Shared(GangSpec{.topology = {std::string(kCliqueLabel)}})})});

  Random of_jobs(seed, Random::Stream::kPodTypes);
  std::vector<TimedJob> jobs(benchmark.jobs);
  double gpu_seconds = 0;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const int gpus = sizes.draw(of_jobs);
    const double hours = std::sqrt(std::sqrt(gpus)) * portable_exp(kSigma * draw_normal(of_jobs));
    const double seconds = std::max(3600 * std::min(hours, kLongestHours), 1.0);
    gpu_seconds += gpus * seconds;
    Pod pod{.request = {.gpu = GpuDemand::whole(gpus)}};
    if (std::cmp_greater(gpus, benchmark.gpus_per_node)) pod.constraints = confined;
    jobs[i] = {numbered("job", i, jobs.size()), {}, whole_seconds(seconds), {std::move(pod)}};
  }

  const auto gpus_offered = static_cast<double>(benchmark.racks * benchmark.nodes_per_rack *
                                                benchmark.gpus_per_node * benchmark.load_percent) /
                            100;
  const double mean_gap = gpu_seconds / gpus_offered / static_cast<double>(jobs.size());
  Random of_arrivals(seed, Random::Stream::kArrivals);
  double now = 0;
  for (TimedJob& job : jobs) {
    job.submitted = whole_seconds(now);
    now -= mean_gap * portable_log(draw_fraction(of_arrivals));
  }
  return jobs;
}

}  // namespace kerf
