#pragma once

#include <string>
#include <utility>

#include "model/node.h"
#include "model/pod.h"
#include "scheduler/ledger/shape.h"

namespace kerf::test {

// Builds a Node. By default it has 64 cores, 256 GiB and no GPU.
class ANode : public Node {
 public:
  explicit ANode(std::string node_name)
      : Node{std::move(node_name), MilliCpu(64'000), kGibibyte * 256} {}

  ANode& with_gpus(int count, const std::string& model = "T4") {
    for (int i = 0; i < count; ++i) {
      const int index = static_cast<int>(gpus.size());
      gpus.push_back({index, "GPU-" + std::to_string(index), model, kGibibyte * 16});
    }
    return *this;
  }
  ANode& cores(int count) { return cpu = MilliCpu(1000) * count, *this; }
  ANode& gib(int count) { return memory = kGibibyte * count, *this; }
  ANode& slots(int count) { return max_pods = count, *this; }
  ANode& tainted(const std::string& key) {
    return taints.push_back({key, "", "NoSchedule"}), *this;
  }
};

// Builds a Pod. By default it requests nothing.
class APod : public Pod {
 public:
  APod& share(int milli) { return request.gpu = GpuDemand::share(MilliGpu(milli)), *this; }
  APod& gpus(int count) { return request.gpu = GpuDemand::whole(count), *this; }
  APod& gpu_gib(int count) { return request.gpu.memory = kGibibyte * count, *this; }
  APod& of(const std::string& model) { return request.models.push_back(model), *this; }
  APod& from(const std::string& pool) {
    return request.pool = GpuPool::from_stored_form(pool), *this;
  }
  APod& cores(int count) { return request.cpu = MilliCpu(1000) * count, *this; }
  APod& gib(int count) { return request.memory = kGibibyte * count, *this; }
  APod& tolerating(const std::string& key) { return request.tolerations.push_back({key}), *this; }
};

inline Booking BookingOf(std::size_t pod, const Shape& shape, const NodeState& node, GpuSet gpus) {
  return {PodId(pod), shape.cpu, shape.memory, allocations_of(node, shape, gpus)};
}

}  // namespace kerf::test
