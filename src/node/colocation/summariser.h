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

// Makes a node's summary of its last samples.
class Summariser {
 public:
  static constexpr std::size_t kSamplesInWindow = 20;

  explicit Summariser(const ColocationOptions& options) : options_(&options) {}

  void add(const Readings& readings);
  void set_past(std::map<std::string, PodPast> past) { past_ = std::move(past); }

  // Without its name and time.
  NodeLoad summary(Load allocatable);

 private:
  struct Recent {
    std::shared_ptr<const MeteredPod> pod;
    std::deque<Load> loads;
  };

  std::vector<PodLoad> listed_pods() const;
  Reclaimed reclaimable(Load allocatable) const;

  const ColocationOptions* options_;
  std::deque<Load> node_;
  std::deque<Load> but_batch_;
  std::map<std::string, Recent> pods_;  // By UID, as is the next.
  std::map<std::string, PodPast> past_;
  Reclaimed advertised_;
};

}  // namespace kerf
