// The fake driver's calls that build graphs, node by node or by stream capture.

#include <algorithm>
#include <utility>

#include "fakes/cuda/process.h"

namespace kerf::cuda {

using namespace fake_cuda;

Status cuGraphCreate(Graph* graph, unsigned /*flags*/) {
  return set_output(graph, new OpaqueGraph);
}

Status cuGraphAddMemAllocNode(GraphNode* node, Graph graph, const GraphNode* /*after*/,
                              Size /*count*/, AllocationNode* allocation) {
  GraphNode added = &graph->nodes.emplace_back(OpaqueGraphNode{kAllocationNode});
  allocation->address = reinterpret_cast<Address>(added);
  added->allocation = *allocation;
  set_output(node, added);
  return Status::kSuccess;
}

Status cuGraphAddMemFreeNode(GraphNode* node, Graph graph, const GraphNode* /*after*/,
                             Size /*count*/, Address address) {
  set_output(node, &graph->nodes.emplace_back(OpaqueGraphNode{kFreeNode, {.address = address}}));
  return Status::kSuccess;
}

Status cuGraphGetNodes(Graph graph, GraphNode* nodes, Size* count) {
  *count = nodes != nullptr ? std::min(*count, graph->nodes.size()) : graph->nodes.size();
  for (Size i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &graph->nodes[i];
  return Status::kSuccess;
}

Status cuGraphNodeGetType(GraphNode node, int* type) { return set_output(type, node->type); }
Status cuGraphChildGraphNodeGetGraph(GraphNode /*node*/, Graph* /*graph*/) {
  return Status::kInvalidValue;
}
Status cuGraphMemAllocNodeGetParams(GraphNode node, AllocationNode* allocation) {
  return set_output(allocation, node->allocation);
}
Status cuGraphMemFreeNodeGetParams(GraphNode node, Address* address) {
  return set_output(address, node->allocation.address);
}

Status cuGraphInstantiateWithFlags(GraphExec* exec, Graph graph, std::uint64_t /*flags*/) {
  return set_output(exec, new OpaqueGraphExec{*graph});
}
Status cuGraphInstantiate(GraphExec* exec, Graph graph, GraphNode* /*node*/, char* /*log*/,
                          Size /*size*/) {
  return cuGraphInstantiateWithFlags(exec, graph, 0);
}
Status cuGraphInstantiate_v2(GraphExec* exec, Graph graph, GraphNode* node, char* log, Size size) {
  return cuGraphInstantiate(exec, graph, node, log, size);
}
Status cuGraphInstantiateWithParams(GraphExec* exec, Graph graph, void* /*more*/) {
  return cuGraphInstantiateWithFlags(exec, graph, 0);
}
Status cuGraphInstantiateWithParams_ptsz(GraphExec* exec, Graph graph, void* more) {
  return cuGraphInstantiateWithParams(exec, graph, more);
}

Status cuGraphExecDestroy(GraphExec exec) {
  delete exec;
  return Status::kSuccess;
}

Status cuStreamBeginCapture_v2(Stream stream, int /*mode*/) {
  return locked([&](Process& process) {
    return set_output(&process.capture, Capture{stream, new OpaqueGraph});
  });
}

Status cuStreamEndCapture(Stream /*stream*/, Graph* graph) {
  return locked([&](Process& process) {
    const Capture capture = std::exchange(process.capture, {});
    return capture.is_invalidated ? Status::kInvalidValue : set_output(graph, capture.graph);
  });
}

Status cuStreamIsCapturing(Stream stream, int* state) {
  return locked([&](Process& process) { return set_output(state, process.is_capturing(stream)); });
}

Status cuThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, this_thread().capture_mode);
  return Status::kSuccess;
}

}  // namespace kerf::cuda
