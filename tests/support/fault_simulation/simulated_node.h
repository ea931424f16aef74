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

// An emulated node in time. Its watches of the pods and of its Node lag at random, its agent makes
// a round each second, and its kubelet reports the allocatable every ten.
class SimulatedNode {
 public:
  static constexpr int kGpus = 4;

  // What it has last written to the API server.
  struct Report {
    std::string inventory;
    std::string labels;   // A JSON object.
    std::string devices;  // The JSON list of its ResourceSlice.
    std::map<std::string, std::int64_t> allocatable;
  };

  struct PodUpdate {
    std::string pod;    // As JSON, and so is the next.
    std::string claim;  // Empty if it has none.
    std::int64_t batch_cpu = 0;
    bool is_gone = false;
  };

  SimulatedNode(const std::string& name, std::uint64_t seed);
  SimulatedNode(SimulatedNode&&) noexcept;
  SimulatedNode& operator=(SimulatedNode&&) noexcept;
  ~SimulatedNode();

  // Each of these arrives some time after `now`, in order with the others of its kind.
  void send(PodUpdate update, Millis now);
  void send_batch_allocatable(std::int64_t batch_cpu, Millis now);

  // Does what is due. It fails if the kubelet refuses a pod.
  Result<> run(Millis now);

  const Report& report() const { return report_; }

 private:
  Result<> apply(const PodUpdate& update);
  void sync_agent();

  std::unique_ptr<EmulatedNode> node_;
  Random random_;
  std::deque<std::pair<Millis, PodUpdate>> pod_watch_;  // Each with the time of its arrival.
  std::deque<std::pair<Millis, std::int64_t>> node_watch_;
  std::int64_t batch_allocatable_ = 0;                // As the kubelet has seen it.
  std::map<std::string, std::int64_t> batch_by_pod_;  // Of all that it has admitted, by UID.
  bool agent_has_changes_ = false;
  bool kubelet_has_changes_ = false;
  Millis next_sync_;
  Millis next_status_;
  Report report_;
};

// Of the UUID of a simulated node's GPU, or of its name in a ResourceSlice.
int IndexOfGpu(const std::string& name);

}  // namespace kerf::test
