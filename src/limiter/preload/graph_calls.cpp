// Intercepts the calls that instantiate and destroy graphs. The driver allocates a graph's memory
// at launch, which is too late for a program to recover from a refusal. The memory is therefore
// charged when the graph is instantiated.

#include <algorithm>

#include "limiter/preload/charging.h"

namespace kerf::cuda {

using namespace limit;

namespace {

// The peak memory that a graph needs on each device, if its nodes run in the order in which the
// driver lists them.
class GraphPeakMemory {
 public:
  explicit GraphPeakMemory(Graph graph) { add(graph); }

  std::uint64_t on(Device device) const { return peak_[static_cast<std::size_t>(device)]; }

 private:
  void add(Graph graph) {
    Size count = 0;
    if (!ok(driver().cuGraphGetNodes(graph, nullptr, &count)) || count == 0) return;
    auto* nodes = static_cast<GraphNode*>(allocate_zeroed(count * sizeof(void*)));
    if (ok(driver().cuGraphGetNodes(graph, nodes, &count))) {
      for (Size i = 0; i < count; ++i) add(nodes[i]);
    }
    std::free(static_cast<void*>(nodes));
  }

  void add(GraphNode node) {
    int type = 0;
    Graph child = nullptr;
    AllocationNode allocation{};
    driver().cuGraphNodeGetType(node, &type);
    if (type == kChildGraphNode && ok(driver().cuGraphChildGraphNodeGetGraph(node, &child))) {
      add(child);
    }
    if (type == kFreeNode && ok(driver().cuGraphMemFreeNodeGetParams(node, &allocation.address))) {
      if (const auto freed = live_.take(allocation.address)) {
        current_[position_of(*freed)] -= freed->bytes;
      }
    }
    if (type != kAllocationNode || !ok(driver().cuGraphMemAllocNodeGetParams(node, &allocation))) {
      return;
    }
    const std::size_t device = position_of(allocation);
    if (allocation.pool.location.type != kOnDevice || device >= current_.size()) return;
    if (live_.find(allocation.address) == nullptr) live_.put(allocation.address, allocation);
    peak_[device] = std::max(peak_[device], current_[device] += allocation.bytes);
  }

  static std::size_t position_of(const AllocationNode& node) {
    return static_cast<std::size_t>(node.pool.location.id);
  }

  Table<AllocationNode> live_;
  std::array<std::uint64_t, Tenant::kMaxDevices> current_{};
  std::array<std::uint64_t, Tenant::kMaxDevices> peak_{};
};

// Combines a graph and a device into one key. A handle is an address, so its highest byte is
// unused.
std::uint64_t graph_key(GraphExec exec, Device device) {
  return key_of(exec) ^ static_cast<std::uint64_t>(device) << 56;
}

template <typename Instantiate>
Status charge_and_instantiate(GraphExec* exec, Graph graph, Instantiate instantiate) {
  Tenant& tenant = Tenant::get();
  Holdings& holdings = tenant.holdings();
  const GraphPeakMemory needs(graph);
  std::array<Holding, Tenant::kMaxDevices> taken;
  Status status = Status::kSuccess;
  for (Device device = 0; device < Tenant::kMaxDevices && ok(status); ++device) {
    Account* account = needs.on(device) > 0 ? tenant.account_of(device) : nullptr;
    if (account == nullptr) continue;
    const Holding holding{
        account, needs.on(device),
        &holdings.find_or_add_cache({Cache::Kind::kGraphs, nullptr, device, account})};
    if (holdings.charge(holding)) {
      taken[static_cast<std::size_t>(device)] = holding;
    } else {
      status = Status::kOutOfMemory;
    }
  }
  if (ok(status)) status = instantiate();
  for (const Holding& one : taken) {
    if (one.account == nullptr) continue;
    if (ok(status)) {
      holdings.put(Holdings::Kind::kGraph, graph_key(*exec, one.cache->device), one);
    } else {
      holdings.refund(one);
    }
  }
  return status;
}

}  // namespace

Status cuGraphInstantiate(GraphExec* exec, Graph graph, GraphNode* node, char* log, Size size) {
  return charge_and_instantiate(
      exec, graph, [&] { return driver().cuGraphInstantiate(exec, graph, node, log, size); });
}

Status cuGraphInstantiate_v2(GraphExec* exec, Graph graph, GraphNode* node, char* log, Size size) {
  return charge_and_instantiate(
      exec, graph, [&] { return driver().cuGraphInstantiate_v2(exec, graph, node, log, size); });
}

Status cuGraphInstantiateWithFlags(GraphExec* exec, Graph graph, std::uint64_t flags) {
  return charge_and_instantiate(
      exec, graph, [&] { return driver().cuGraphInstantiateWithFlags(exec, graph, flags); });
}

Status cuGraphInstantiateWithParams(GraphExec* exec, Graph graph, void* more) {
  return charge_and_instantiate(
      exec, graph, [&] { return driver().cuGraphInstantiateWithParams(exec, graph, more); });
}

Status cuGraphInstantiateWithParams_ptsz(GraphExec* exec, Graph graph, void* more) {
  return charge_and_instantiate(
      exec, graph, [&] { return driver().cuGraphInstantiateWithParams_ptsz(exec, graph, more); });
}

// Memory that the driver keeps after the graph is destroyed stays charged to the device's Cache.
Status cuGraphExecDestroy(GraphExec exec) {
  Holdings& holdings = Tenant::get().holdings();
  for (Device device = 0; device < Tenant::kMaxDevices; ++device) {
    if (const auto holding = holdings.take(Holdings::Kind::kGraph, graph_key(exec, device))) {
      holdings.refund(*holding);
    }
  }
  return driver().cuGraphExecDestroy(exec);
}

}  // namespace kerf::cuda
