#include "sim/run/ceiling.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_map.h>

#include "scheduler/ledger/ledger.h"
#include "sim/run/packing_lp.h"

namespace kerf {
namespace {

// These limits keep the linear program small. Beyond them, different node types, requests or sizes
// are merged, in a way that can only raise the bound.
constexpr std::size_t kMaxNodeTypes = 64;
constexpr std::size_t kMaxDistinctRequests = 1000;
constexpr std::size_t kMaxShareSizes = 100;

template <typename Unit>
double in_units(Amount<Unit> amount, std::int64_t unit) {
  return static_cast<double>(amount.count()) / static_cast<double>(unit);
}

// A group of nodes that the linear program treats as one.
struct NodeType {
  NodeState largest;  // The most CPU and memory of any node in the group.
  // The totals over the group.
  double cores = 0;
  double gibibytes = 0;
  std::map<ModelId, double> gpus;
};

std::vector<NodeType> node_types(const Ledger& ledger, bool by_gpus_alone) {
  std::vector<NodeType> types;
  absl::flat_hash_map<NodeState, std::size_t> positions;
  ledger.for_each_node([&](NodeId id) {
    const NodeState& node = ledger.state(id);
    if (node.free_gpu == MilliGpu()) return;
    NodeState key = node;
    key.free_pod_slots = 1;
    if (by_gpus_alone) {
      key.free_cpu = {};
      key.free_memory = {};
    }
    const auto [position, is_new] = positions.try_emplace(key, types.size());
    if (is_new) types.push_back({key});
    NodeType& type = types[position->second];
    type.largest.free_cpu = std::max(type.largest.free_cpu, node.free_cpu);
    type.largest.free_memory = std::max(type.largest.free_memory, node.free_memory);
    type.cores += in_units(node.free_cpu, 1000);
    type.gibibytes += in_units(node.free_memory, kGibibyte.count());
    for (const GpuState& gpu : node.gpus) type.gpus[gpu.model] += in_units(gpu.free, 1000);
  });
  return types.size() > kMaxNodeTypes && !by_gpus_alone ? node_types(ledger, true) : types;
}

// Rounds each CPU and memory request down to its `bits` leading bits, or to fewer if too many
// different requests remain. Pods without GPUs are dropped.
WorkloadMix coarsened(const WorkloadMix& mix, int bits) {
  const auto rounded_down = [bits](std::int64_t amount) {
    const int dropped =
        std::max(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(amount))) - bits, 0);
    return amount >> dropped << dropped;
  };
  WorkloadMix merged;
  for (const auto& [exact, pods] : mix) {
    Request request = exact;
    request.cpu = MilliCpu(rounded_down(request.cpu.count()));
    request.memory = Bytes(rounded_down(request.memory.count()));
    if (!request.gpu.is_none()) merged[request] += pods;
  }
  return merged.size() > kMaxDistinctRequests && bits > 0 ? coarsened(mix, std::min(bits - 1, 3))
                                                          : merged;
}

class CeilingFinder {
 public:
  CeilingFinder(std::span<const Node> nodes, const WorkloadMix& mix, MilliGpu demand)
      : mix_(coarsened(mix, 63)), demand_(in_units(demand, 1000)) {
    for (const Node& node : nodes) {
      ledger_.put_node(node);
      capacity_ += in_units(gpu_capacity(node), 1000);
    }
    double listed = 0;
    std::set<MilliGpu> sizes;
    for (const auto& [request, pods] : mix_) {
      listed += static_cast<double>(pods) * in_units(request.total_gpu(), 1000);
      sizes.insert(request.gpu.each);
    }
    scale_ = listed > 0 ? demand_ / listed : 0;
    size_step_ = sizes.size() > kMaxShareSizes ? 10 : 1;
  }

  Ceilings find() const {
    if (capacity_ == 0 || scale_ == 0) return {};
    const auto percent = [this](double gpus) {
      return 100 * std::min({gpus, demand_, capacity_}) / capacity_;
    };
    return {percent(oracle()), percent(in_order())};
  }

 private:
  // Returns the share of each GPU, rounded down to the size step. A share that rounds to zero is
  // left out of the packing.
  std::int64_t size_of(const Request& request) const {
    return request.gpu.each.count() / size_step_ * size_step_;
  }

  double in_order() const {
    PackingLp program;
    const std::size_t gpus = program.add_gpus(capacity_);
    std::map<int, double> entries = {{program.add_row(1), 1}};
    for (const auto& [request, pods] : mix_) {
      if (size_of(request) == 0) continue;
      entries[program.share_row(gpus, size_of(request))] +=
          scale_ * static_cast<double>(pods) * request.gpu.count;
    }
    program.add_column(demand_, {entries.begin(), entries.end()});
    return program.upper_bound();
  }

  double oracle() const {
    PackingLp program;
    const std::vector<NodeType> types = node_types(ledger_, false);
    std::map<ModelId, double> gpus_by_model;
    for (const NodeType& type : types) {
      for (const auto& [model, count] : type.gpus) gpus_by_model[model] += count;
    }
    std::map<ModelId, std::size_t> sets;
    for (const auto& [model, count] : gpus_by_model) sets[model] = program.add_gpus(count);
    std::vector<std::tuple<const Request*, Shape, int>> wanted;
    for (const auto& [request, pods] : mix_) {
      wanted.emplace_back(&request, ledger_.shape_of(request),
                          program.add_row(scale_ * static_cast<double>(pods)));
    }

    for (const NodeType& type : types) {
      const int cpu_row = program.add_row(type.cores);
      const int memory_row = program.add_row(type.gibibytes);
      for (const auto& [model, count] : type.gpus) {
        const int gpu_row = program.add_row(count);
        for (const auto& [request, shape, pods_row] : wanted) {
          if (!shape.accepts(model) || !fits(type.largest, shape)) continue;
          PackingLp::Entries entries = {{pods_row, 1},
                                        {cpu_row, in_units(shape.cpu, 1000)},
                                        {memory_row, in_units(shape.memory, kGibibyte.count())},
                                        {gpu_row, in_units(shape.gpu.total(), 1000)}};
          if (size_of(*request) > 0) {
            entries.emplace_back(program.share_row(sets[model], size_of(*request)),
                                 shape.gpu.count);
          }
          program.add_column(in_units(request->total_gpu(), 1000), entries);
        }
      }
    }
    return program.upper_bound();
  }

  Ledger ledger_{NodeOrder::kAsAdded};
  WorkloadMix mix_;
  double demand_;        // In GPUs.
  double capacity_ = 0;  // In GPUs.
  double scale_ = 0;     // The number of pods for each unit of weight in the mix.
  std::int64_t size_step_ = 1;
};

}  // namespace

Ceilings ceilings_for(std::span<const Node> nodes, const WorkloadMix& mix, MilliGpu demand) {
  return CeilingFinder(nodes, mix, demand).find();
}

}  // namespace kerf
