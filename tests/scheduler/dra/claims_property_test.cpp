#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/random.h"
#include "base/text.h"
#include "support/scheduler/claim_manifests.h"
#include "support/scheduler/team_cluster.h"

namespace kerf::test {
namespace {

// Pods of all kinds come and go on two nodes. Plain sums over the stored objects check the engine.
class ClaimStory {
 public:
  explicit ClaimStory(std::uint64_t seed) : random_(seed, Random::Stream::kArrivals) {}

  void go_on() {
    const std::string name = fmt::format("p{}", ++count_);
    switch (below(8)) {
      case 0:
        cluster_.change_leader();
        break;
      case 1:
        cluster_.wait(40);
        break;
      case 2:
        cluster_.end_the_evicted();
        break;
      case 3:
        end_one();
        break;
      default:
        submit(name);
    }
  }

  // The thousandths in use of each device, keyed by "NODE/gN".
  std::map<std::string, std::int64_t> use() const {
    std::map<std::string, std::int64_t> sums;
    for (const std::string& name : claims_) {
      const auto allocation = cluster_.claim(name).allocation.value_or(Shared<DeviceAllocation>());
      for (const AllocatedDevice& one : allocation->devices) {
        sums[one.pool + '/' + one.device] += one.share ? one.share->at("milli") / 1000 : 1000;
      }
    }
    for (const auto& [name, milli] : plugin_pods_) {
      if (!cluster_.has_a_node(name)) continue;
      const std::string state = cluster_.state(name);
      for (const std::string& gpu : split_list(state.substr(2), ',')) {
        sums[fmt::format("{}/g{}", state[0], gpu)] += milli;
      }
    }
    return sums;
  }

  MilliGpu free_once_nobody_waits() {
    cluster_.end_the_evicted();
    for (const std::string& name : pods_) {
      if (!cluster_.has_a_node(name)) cluster_.end(name);
    }
    return cluster_.free_gpu();
  }

 private:
  int below(int limit) { return static_cast<int>(random_.below(static_cast<std::size_t>(limit))); }

  void end_one() {
    if (!pods_.empty()) {
      cluster_.end(pods_[static_cast<std::size_t>(below(static_cast<int>(pods_.size())))]);
    }
  }

  std::string any_request(const std::string& name) {
    const int milli = 250 * (1 + below(3));
    const std::vector<std::string> all = {
        Exactly("gpu", fmt::format("count: {}", 1 + below(3)), name),
        Exactly(
            "gpu",
            fmt::format("capacity: {{requests: {{milli: {}, memory: {}Mi}}}}", milli, 16 * milli),
            name),
        Exactly(
            "gpu",
            Selecting("device.attributes['gpu.kerf.dev'].numaNode == 1") + "allocationMode: All",
            name),
        Exactly("nic", "", name),
        "{name: " + name +
            ", firstAvailable: [{name: x, deviceClassName: gpu, count: 2}, {name: y, "
            "deviceClassName: nic}]}, "};
    return all[static_cast<std::size_t>(below(5))];
  }

  void submit(const std::string& name) {
    PodYaml pod = P(pods_.emplace_back(name)).priority(below(3)).in(below(2) == 0 ? "x" : "y");
    if (below(5) == 0) pod.gang(fmt::format("g{}", count_ / 6), 2);
    const int way = below(5);
    if (way == 0) {
      plugin_pods_[name] = 1000;
      pod.gpus(1 + below(2));
    } else if (way == 1) {
      pod.share(plugin_pods_[name] = 250 * (1 + below(3)));
    } else {
      if (way > 2 || claims_.empty()) {
        const std::string first = any_request("r");
        cluster_.apply(
            {AClaim(claims_.emplace_back(name), below(3) == 0 ? first + any_request("s") : first)});
      }
      pod.claiming(claims_.back());
    }
    cluster_.apply(pod);
  }

  Random random_;
  TeamCluster cluster_{
      {GpuNode("a", 4), GpuSlice("a", 4), GpuNode("b", 4), GpuSlice("b", 4),
       AClass("gpu", "gpu.kerf.dev"), AClass("nic", "nic.test"),
       ASlice("remote", "nic.test", "allNodes: true", "{name: x}, {name: y}"),
       AQueue("x", "guarantee: {nvidia.com/gpu: 4}"), AQueue("y", "limit: {nvidia.com/gpu: 5}")},
      {}};
  int count_ = 0;
  std::vector<std::string> pods_;
  std::vector<std::string> claims_;
  std::map<std::string, int> plugin_pods_;
};

TEST(Claims, WhateverHappensNoDeviceIsGivenTwiceAndNothingLeaks) {
  for (std::uint64_t seed = 1; seed <= 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    ClaimStory story(seed);
    for (int step = 0; step < 50; ++step) {
      story.go_on();
      for (const auto& [device, milli] : story.use()) {
        ASSERT_LE(milli, 1000) << device << " at step " << step;
      }
    }
    MilliGpu all = story.free_once_nobody_waits();
    for (const auto& [device, milli] : story.use()) {
      all += MilliGpu(device.starts_with("remote") ? 0 : milli);
    }
    EXPECT_EQ(all, kWholeGpu * 8);
  }
}

}  // namespace
}  // namespace kerf::test
