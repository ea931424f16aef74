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
  ANode& cores(int count) {
    cpu = MilliCpu(1000) * count;
    return *this;
  }
  ANode& gib(int count) {
    memory = kGibibyte * count;
    return *this;
  }
  ANode& slots(int count) {
    max_pods = count;
    return *this;
  }
  ANode& tainted(const std::string& key) {
    taints.push_back({key, "", "NoSchedule"});
    return *this;
  }
};

// Builds a Pod. By default it requests nothing.
class APod : public Pod {
 public:
  APod& share(int milli) {
    request.gpu = GpuDemand::share(MilliGpu(milli));
    return *this;
  }
  APod& gpus(int count) {
    request.gpu = GpuDemand::whole(count);
    return *this;
  }
  APod& gpu_gib(int count) {
    request.gpu.memory = kGibibyte * count;
    return *this;
  }
  APod& of(const std::string& model) {
    request.models.push_back(model);
    return *this;
  }
  APod& from(const std::string& pool) {
    request.pool = GpuPool::from_stored_form(pool);
    return *this;
  }
  APod& cores(int count) {
    request.cpu = MilliCpu(1000) * count;
    return *this;
  }
  APod& gib(int count) {
    request.memory = kGibibyte * count;
    return *this;
  }
  APod& tolerating(const std::string& key) {
    request.tolerations.push_back({key});
    return *this;
  }
};

inline Booking BookingOf(std::size_t pod, const Shape& shape, const NodeState& node, GpuSet gpus) {
  return {PodId(pod), shape.cpu, shape.memory, allocations_of(node, shape, gpus)};
}

}  // namespace kerf::test
