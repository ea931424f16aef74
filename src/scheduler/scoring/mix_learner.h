#pragma once

#include <cstdint>
#include <optional>

#include "model/workload_mix.h"

namespace kerf {

// Learns the mix from the pods seen, and slowly forgets: a pod's weight halves over the next 2,700.
// A new mix costs the index its scores, so one is due only when the number seen has doubled.
class MixLearner {
 public:
  // Past this many different requests all weights are halved, which forgets the rarest.
  static constexpr std::size_t kMaxRequests = 16384;

  void observe(const Request& request);

  // Starts over from what another learner published.
  void restore(WorkloadMix mix, std::optional<std::int64_t> seen);

  // `longest_epoch` is a number of pods after which one is due in any case.
  bool is_due(std::int64_t longest_epoch) const;
  const WorkloadMix& publish();

  const WorkloadMix& mix() const { return weights_; }
  std::int64_t seen() const { return seen_; }

 private:
  WorkloadMix weights_;
  std::int64_t seen_ = 0;
  std::optional<std::int64_t> published_at_ = 0;  // Absent if a restored mix is yet to be.
};

}  // namespace kerf
