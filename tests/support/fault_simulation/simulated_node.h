#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "base/units.h"

namespace kerf {
class EmulatedNode;
}

namespace kerf::test {

inline constexpr const char* kBatchCpu = "kubernetes.io/batch-cpu";

// An EmulatedNode with realistic delays. Its watches of the pods and of its Node lag at random, its
// agent syncs every second, and its kubelet reports the allocatable every ten seconds.
class SimulatedNode {
 public:
  static constexpr int kGpus = 4;

  // What the node has last written to the API server.
  struct Report {
    std::string inventory;
    std::string labels;   // A JSON object.
    std::string devices;  // The JSON list of its ResourceSlice.
    std::map<std::string, std::int64_t> allocatable;
  };

  struct PodUpdate {
    std::string pod;    // The pod as JSON.
    std::string claim;  // The pod's ResourceClaim as JSON, or empty if it has none.
    std::int64_t batch_cpu = 0;
    bool is_gone = false;
  };

  SimulatedNode(const std::string& name, std::uint64_t seed);
  SimulatedNode(SimulatedNode&&) noexcept;
  SimulatedNode& operator=(SimulatedNode&&) noexcept;
  ~SimulatedNode();

  // Each of these updates arrives some time after `now`, in order with the others of its kind.
  void send(PodUpdate update, Millis now);
  void send_batch_allocatable(std::int64_t batch_cpu, Millis now);

  // Does the work that is due. Fails if the kubelet refuses a pod.
  Result<> run(Millis now);

  const Report& report() const { return report_; }

 private:
  Result<> apply(const PodUpdate& update);
  void sync_agent();

  std::unique_ptr<EmulatedNode> node_;
  Random random_;
  std::deque<std::pair<Millis, PodUpdate>> pod_watch_;  // Updates and their arrival times.
  std::deque<std::pair<Millis, std::int64_t>> node_watch_;
  std::int64_t batch_allocatable_ = 0;                // The amount that the kubelet has seen.
  std::map<std::string, std::int64_t> batch_by_pod_;  // Each admitted pod's batch CPU, by UID.
  bool agent_has_changes_ = false;
  bool kubelet_has_changes_ = false;
  Millis next_sync_;
  Millis next_status_;
  Report report_;
};

// Returns the index of a simulated node's GPU, given its UUID or its name in a ResourceSlice.
int IndexOfGpu(const std::string& name);

}  // namespace kerf::test
