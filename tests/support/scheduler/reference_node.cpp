#include "support/scheduler/reference_node.h"

#include <algorithm>

#include "model/gpu_model.h"

namespace kerf::test {

ReferenceNode::ReferenceNode(const Node& of)
    : node(of), cpu(of.cpu.count()), memory(of.memory.count()), slots(of.max_pods) {
  for (const Gpu& one : of.gpus) {
    gpu.push_back(one.healthy ? 1000 : 0);
    mebibytes.push_back(one.memory.count() >> 20);
  }
}

ReferenceNode::ReferenceNode(const Ledger& ledger, NodeId id) : ReferenceNode(ledger.node(id)) {
  for (const Booking& booking : ledger.bookings(id)) {
    take({booking.cpu, booking.memory}, {});
    for (const GpuAllocation& allocation : booking.gpus) {
      gpu.at(allocation.gpu) -= allocation.compute.count();
      mebibytes.at(allocation.gpu) -= allocation.mebibytes;
    }
  }
}

void ReferenceNode::take(const Request& request, GpuSet gpus) {
  cpu -= request.cpu.count();
  memory -= request.memory.count();
  --slots;
  for (const std::size_t position : gpus) {
    gpu.at(position) -= request.gpu.each.count();
    mebibytes.at(position) -= mebibytes_for(request, position);
  }
}

std::int64_t ReferenceNode::mebibytes_for(const Request& request, std::size_t position) const {
  if (request.gpu.memory > Bytes()) return request.gpu.memory.count() >> 20;
  return (node.gpus[position].memory.count() >> 20) * request.gpu.each.count() / 1000;
}

bool ReferenceNode::is_over_committed() const {
  const auto is_short = [](std::int64_t left) { return left < 0; };
  return cpu < 0 || memory < 0 || slots < 0 || std::ranges::any_of(gpu, is_short) ||
         std::ranges::any_of(mebibytes, is_short);
}

bool ReferenceNode::accepts(const Request& request, std::size_t position) const {
  return any_model_covers(request.models, node.gpus[position].product) &&
         request.gpu.memory <= node.gpus[position].memory;
}

bool ReferenceNode::can_use(const Request& request, std::size_t position) const {
  return accepts(request, position) && gpu[position] >= request.gpu.each.count() &&
         mebibytes[position] >= mebibytes_for(request, position);
}

bool ReferenceNode::tolerates(const Request& request) const {
  return tolerates_all(request.tolerations, node.taints);
}

bool ReferenceNode::has_gpus_for(const Request& request) const {
  int usable = 0;
  for (std::size_t i = 0; i < gpu.size(); ++i) {
    if (can_use(request, i)) ++usable;
  }
  return usable >= request.gpu.count;
}

bool ReferenceNode::has_host_for(const Request& request) const {
  return cpu >= request.cpu.count() && memory >= request.memory.count() && slots > 0;
}

bool ReferenceNode::fits(const Request& request) const {
  return tolerates(request) && has_gpus_for(request) && has_host_for(request);
}

Reason PlainReason(const std::vector<ReferenceNode>& cluster, const Request& request) {
  bool model_exists = request.gpu.is_none();
  bool large_enough = false;
  bool could_fit = false;
  bool has_gpus = false;
  ReferenceNode total(Node{.max_pods = 0});
  std::int64_t free_gpu = 0;
  for (const ReferenceNode& reference : cluster) {
    const ReferenceNode empty(reference.node);
    model_exists |=
        empty.has_gpus_for({.gpu = {1, kWholeGpu, request.gpu.memory}, .models = request.models});
    large_enough |= empty.has_gpus_for(request) && empty.has_host_for(request);
    could_fit |= empty.fits(request);
    if (!reference.tolerates(request)) continue;
    has_gpus |= reference.has_gpus_for(request);
    total.cpu += reference.cpu;
    total.memory += reference.memory;
    total.slots += reference.slots > 0 ? 1 : 0;
    for (std::size_t i = 0; i < reference.gpu.size(); ++i) {
      if (reference.accepts(request, i)) free_gpu += reference.gpu[i];
    }
  }
  if (!model_exists) return Reason::kNoSuchModel;
  if (!could_fit) return large_enough ? Reason::kTainted : Reason::kTooLarge;
  if (free_gpu < request.gpu.total().count()) return Reason::kGpuFull;
  if (!total.has_host_for(request)) return Reason::kHostFull;
  if (request.gpu.is_none()) return Reason::kHostFragmented;
  return has_gpus ? Reason::kGpuStranded : Reason::kGpuFragmented;
}

}  // namespace kerf::test
