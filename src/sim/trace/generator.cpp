#include "sim/trace/generator.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "model/limits.h"
#include "sim/trace/urn.h"

namespace kerf {
namespace {

struct NodeType {
  std::size_t weight;
  std::int64_t cores;
  std::int64_t memory_gib;
  int gpus;
  std::string_view model;
  std::int64_t gpu_memory_gib;
  std::string_view first_gpu_model = {};  // Set for a workstation with one larger card.
};

constexpr std::array kNodeTypes = {
    NodeType{22, 96, 768, 8, "A100-SXM4-80GB", 80},
    NodeType{10, 128, 1024, 8, "H100", 80},
    NodeType{10, 64, 512, 8, "V100", 32},
    NodeType{6, 32, 256, 4, "V100", 32},
    NodeType{14, 64, 384, 4, "L40S", 48},
    NodeType{20, 48, 192, 2, "T4", 16},
    NodeType{10, 16, 64, 1, "A10", 24},
    NodeType{3, 32, 128, 4, "RTX 3070", 8, "RTX 3090"},
};

struct PodSize {
  std::size_t weight = 0;
  GpuDemand gpu;
};

constexpr GpuDemand share(std::int64_t milli) { return GpuDemand::share(MilliGpu(milli)); }

constexpr std::array kPodSizes = {
    PodSize{120, GpuDemand()},         PodSize{30, share(100)},
    PodSize{40, share(200)},           PodSize{60, share(250)},
    PodSize{50, share(330)},           PodSize{40, share(400)},
    PodSize{90, share(500)},           PodSize{40, share(600)},
    PodSize{50, share(700)},           PodSize{50, share(800)},
    PodSize{370, GpuDemand::whole(1)}, PodSize{30, GpuDemand::whole(2)},
    PodSize{18, GpuDemand::whole(4)},  PodSize{12, GpuDemand::whole(8)},
};

constexpr std::size_t kRequestsPerSize = 10;
constexpr std::size_t kPercentNamingModels = 15;

std::int64_t between(Random& random, std::size_t least, std::size_t most) {
  return static_cast<std::int64_t>(least + random.below(most - least + 1));
}

std::size_t varied(Random& random, std::size_t weight) {
  return weight * static_cast<std::size_t>(between(random, 60, 140));
}

// Returns a request for CPU or memory that is roughly in proportion to the pod's part of the node's
// GPUs. It is a round number, as in requests that people write.
std::int64_t host_part(Random& random, std::int64_t host, MilliGpu gpu, const Node& node,
                       std::int64_t round_to) {
  const std::int64_t fair = host * gpu.count() / gpu_capacity(node).count();
  const std::int64_t wanted = fair * between(random, 25, 110) / 100;
  return std::clamp(wanted / round_to * round_to, round_to, host);
}

Request make_request(Random& random, GpuDemand gpu, const Urn<const Node*>& hosts) {
  const Node& node = *hosts.draw(random);
  const MilliGpu size = gpu.is_none() ? kWholeGpu : gpu.total();
  Request request{.gpu = gpu};
  request.cpu = MilliCpu(host_part(random, node.cpu.count(), size, node, 500));
  request.memory = Bytes(host_part(random, node.memory.count(), size, node, kGibibyte.count()));
  if (!gpu.is_none() && random.below(100) < kPercentNamingModels &&
      std::ranges::count(node.gpus, node.gpus.back().product, &Gpu::product) >= gpu.count) {
    const std::set models = {node.gpus.back().product, hosts.draw(random)->gpus.back().product};
    request.models.assign(models.begin(), models.end());
  }
  return request;
}

Urn<Request> make_requests(Random& random, std::span<const Node> nodes) {
  Urn<Request> requests;
  for (const PodSize& size : kPodSizes) {
    Urn<const Node*> hosts;
    for (const Node& node : nodes) {
      if (std::ssize(node.gpus) >= std::max(size.gpu.count, 1)) hosts.add(&node, node.gpus.size());
    }
    if (hosts.empty()) continue;
    const std::size_t weight = varied(random, size.weight);
    for (std::size_t rank = 1; rank <= kRequestsPerSize; ++rank) {
      requests.add(make_request(random, size.gpu, hosts), weight / rank);
    }
  }
  return requests;
}

}  // namespace

std::string numbered(std::string_view prefix, std::size_t number, std::size_t count) {
  return fmt::format("{}-{:0{}}", prefix, number, std::to_string(count - 1).size());
}

std::vector<Node> generate_nodes(std::size_t count, std::uint64_t seed) {
  Random random(seed, Random::Stream::kNodeTypes);
  Urn<NodeType> types;
  for (const NodeType& type : kNodeTypes) types.add(type, varied(random, type.weight));

  std::vector<Node> nodes(count);
  for (std::size_t i = 0; i < count; ++i) {
    const NodeType& type = types.draw(random);
    nodes[i] = {.name = numbered("node", i, count),
                .cpu = MilliCpu(1000 * type.cores),
                .memory = kGibibyte * type.memory_gib,
                .gpus = identical_gpus(type.gpus, type.model, kGibibyte * type.gpu_memory_gib)};
    if (!type.first_gpu_model.empty()) {
      nodes[i].gpus.front().product = type.first_gpu_model;
      nodes[i].gpus.front().memory = kGibibyte * 24;
    }
  }
  return nodes;
}

std::vector<Pod> generate_pods(std::span<const Node> nodes, std::optional<std::size_t> count,
                               std::uint64_t seed) {
  Random random(seed, Random::Stream::kPodTypes);
  const Urn<Request> requests = make_requests(random, nodes);
  MilliGpu unclaimed;
  for (const Node& node : nodes) unclaimed += gpu_capacity(node);

  std::vector<Pod> pods;
  while (pods.size() < count.value_or(kMaxPods) && (count || unclaimed > MilliGpu())) {
    pods.push_back({.request = requests.draw(random)});
    unclaimed -= pods.back().request.gpu.total();
  }
  for (std::size_t i = 0; i < pods.size(); ++i) pods[i].name = numbered("pod", i, pods.size());
  return pods;
}

}  // namespace kerf
