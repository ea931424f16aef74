#include "sim/run/job_splitting.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "base/rounding.h"
#include "base/text.h"
#include "model/gpu_kind.h"
#include "model/limits.h"

namespace kerf {
namespace {

// Whether the job is a row of a trace, and not a pod that somebody has written a manifest for.
bool has_only_a_topology(const SchedulingPolicy& scheduling) {
  return scheduling == SchedulingPolicy{.gang_spec = scheduling.gang_spec};
}

Shared<PodConstraints> as_gang(PodConstraints constraints, std::string name, int size) {
  const GangSpec spec{.minimum = size, .topology = constraints.scheduling->gang_spec->topology};
  constraints.scheduling =
      Shared(SchedulingPolicy{.gang = std::move(name), .gang_spec = Shared(spec)});
  return Shared(std::move(constraints));
}

int most_gpus_on_a_node(std::span<const Node> nodes, const Request& request) {
  const auto suits = [&request](const Gpu& gpu) {
    return gpu.healthy && GpuKind::of(gpu).suits(request);
  };
  std::ptrdiff_t most = 0;
  for (const Node& node : nodes) most = std::max(most, std::ranges::count_if(node.gpus, suits));
  return static_cast<int>(most);
}

// Divides `all` evenly among that many nodes. If a part would then be above `largest`, it returns
// parts of that size and a remainder.
std::vector<int> divide(int all, int nodes, int largest) {
  nodes = std::clamp(nodes, 1, all);
  std::vector<int> parts;
  if (divide_rounding_up(all, nodes) > largest) {
    for (int left = all; left > 0; left -= largest) parts.push_back(std::min(left, largest));
    return parts;
  }
  parts.assign(static_cast<std::size_t>(nodes), all / nodes);
  std::fill_n(parts.begin(), all % nodes, (all / nodes) + 1);
  return parts;
}

// Returns `own` parts of `total`, out of `all`.
template <typename Unit>
Amount<Unit> part_for(Amount<Unit> total, int own, int all) {
  return Amount<Unit>(static_cast<std::int64_t>(WideInt{total.count()} * own / all));
}

}  // namespace

Result<> split_large_jobs(std::vector<TimedJob>& jobs, std::span<const Node> nodes) {
  std::size_t pods = jobs.size();
  std::map<std::vector<std::string>, int> largest_by_models;
  for (std::size_t position = 0; position < jobs.size(); ++position) {
    TimedJob& job = jobs[position];
    const Request& request = job.pods.front().request;
    // A job without GPUs is divided by its nodes, and any other by its GPUs.
    const int all = request.gpu.is_none() ? job.nodes : request.gpu.count;
    if (job.pods.size() > 1 || all < 2 ||
        !has_only_a_topology(*job.pods.front().constraints->scheduling) ||
        request.pool.is_claims()) {
      continue;
    }
    int largest = all;
    if (!request.gpu.is_none()) {
      const auto [known, is_new] = largest_by_models.try_emplace(request.models);
      if (is_new) known->second = most_gpus_on_a_node(nodes, request);
      largest = known->second;
    }
    if (largest == 0) continue;
    const std::vector<int> parts = divide(all, job.nodes, largest);
    if (parts.size() < 2) continue;
    pods += parts.size() - 1;
    if (pods > kMaxPods) {
      return bad_input("with the job {}, the trace has more than the limit of {}.",
                       in_quotes(job.name), count_of(kMaxPods, "pod"));
    }

    Pod whole = std::move(job.pods.front());
    whole.constraints = as_gang(*whole.constraints, fmt::format("{}/{}", position, job.name),
                                static_cast<int>(parts.size()));
    job.pods.clear();
    for (const int own : parts) {
      Request& part = job.pods.emplace_back(whole).request;

      if (!part.gpu.is_none()) part.gpu.count = own;
      part.cpu = part_for(part.cpu, own, all);
      part.memory = part_for(part.memory, own, all);
    }
  }
  return {};
}

}  // namespace kerf
