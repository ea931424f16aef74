#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "node/colocation/options.h"
#include "node/usage/pod_meter.h"

namespace kerf {

// Turns a sliding window of samples into the NodeLoad that the agent publishes: statistics of the
// node's use, its largest pods, and the capacity of the mid and batch tiers.
class Summariser {
 public:
  static constexpr std::size_t kSamplesInWindow = 20;

  explicit Summariser(const ColocationOptions& options) : options_(&options) {}

  void add(const Readings& readings);
  // Sets the last day's history of each pod, by UID.
  void set_past(std::map<std::string, PodPast> past) { past_ = std::move(past); }

  // Returns the summary of the current window. The caller sets its `name` and `measured_at`.
  NodeLoad summary(Load allocatable);

 private:
  struct Recent {
    std::shared_ptr<const MeteredPod> pod;
    std::deque<Load> loads;
    std::deque<std::int64_t> gpu;   // The samples of its GPUs' use since the last missing one.
    std::int64_t idle_samples = 0;  // How many of the latest samples have shown them as idle.
  };

  std::vector<PodLoad> listed_pods() const;
  Reclaimed reclaimable(Load allocatable) const;

  const ColocationOptions* options_;
  std::deque<Load> node_;
  std::deque<Load> non_batch_;           // The node's load minus that of batch pods.
  std::map<std::string, Recent> pods_;   // By UID.
  std::map<std::string, PodPast> past_;  // By UID.
  Reclaimed advertised_;                 // The tiers' capacity in the last summary.
};

}  // namespace kerf
