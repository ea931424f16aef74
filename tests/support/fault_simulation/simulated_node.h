#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/random.h"
#include "base/units.h"
#include "support/fault_simulation/cluster_state.h"

namespace kerf {
class EmulatedNode;
}

namespace kerf::test {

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
    // The GPUs of the pods for which Kerf did not choose them, by pod UID.
    std::map<std::string, std::vector<int>> holders;
    int version = 0;  // It grows whenever the rest may have changed.
  };

  struct PodUpdate {
    std::string pod;    // The pod as JSON.
    std::string claim;  // The pod's ResourceClaim as JSON, or empty if it has none.
    std::int64_t batch_cpu = 0;
    bool is_gone = false;
    bool is_foreign = false;
    std::vector<int> gpus;  // Those that Kerf chose.
  };

  // The kubelet has refused a pod, or has given one of Kerf's pods other GPUs than Kerf chose.
  struct Incident {
    enum class Kind : std::uint8_t { kNoGpus, kNoBatchCpu, kOtherGpus };

    Kind kind;
    std::string uid;
    std::string message;
    bool is_of_foreign_pod = false;
  };

  SimulatedNode(const std::string& name, const StoredNode& node, std::uint64_t seed);
  SimulatedNode(SimulatedNode&&) noexcept;
  SimulatedNode& operator=(SimulatedNode&&) noexcept;
  ~SimulatedNode();

  // Each of these updates arrives some time after `now`, in order with the others of its kind.
  void send(PodUpdate update, Millis now);
  void send_batch_allocatable(std::int64_t batch_cpu, Millis now);
  // The kubelet's devices change at once, and the reports follow.
  void set_gpus(const std::vector<GpuHealth>& gpus);

  // Does the work that is due.
  std::vector<Incident> run(Millis now);

  const Report& report() const { return report_; }

 private:
  void apply(const PodUpdate& update, std::vector<Incident>& incidents);
  Result<> prepare_claim(const PodUpdate& update);
  void sync_agent(std::vector<Incident>& incidents);

  std::string name_;
  std::string zone_;
  bool has_mig_;
  std::unique_ptr<EmulatedNode> node_;
  Random random_;
  std::deque<std::pair<Millis, PodUpdate>> pod_watch_;  // Updates and their arrival times.
  std::deque<std::pair<Millis, std::int64_t>> node_watch_;
  std::int64_t batch_allocatable_ = 0;                // The amount that the kubelet has seen.
  std::map<std::string, std::int64_t> batch_by_pod_;  // Each admitted pod's batch CPU, by UID.
  std::set<std::string> foreign_pods_;                // By UID.
  bool is_disturbed_ = false;  // Whether it has had a foreign pod, or a GPU has changed.
  bool has_new_gpus_ = true;
  std::set<std::string> held_by_plugin_;  // As in the last ResourceSlice.
  bool agent_has_changes_ = false;
  bool kubelet_has_changes_ = false;
  Millis next_sync_;
  Millis next_status_;
  Report report_;
};

// Returns the index of a simulated node's GPU, given its UUID or its name in a ResourceSlice.
int IndexOfGpu(const std::string& name);

}  // namespace kerf::test
