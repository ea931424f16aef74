#pragma once

#include <cstdint>
#include <optional>

#include "model/workload_mix.h"

namespace kerf {

// Learns the WorkloadMix from the pods that it sees, and slowly forgets: a pod's weight halves over
// the next 2,700 pods. Publishing a mix discards the cached scores, so a new one is due only when
// the number of pods seen has doubled.
class MixLearner {
 public:
  // Beyond this many different requests all weights are halved, which forgets the rarest.
  static constexpr std::size_t kMaxRequests = 16384;

  void observe(const Request& request);

  // Starts over from what another learner published.
  void restore(WorkloadMix mix, std::optional<std::int64_t> seen);

  // Whether it is time to publish(). After `longest_epoch` pods it is time in any case.
  bool is_due(std::int64_t longest_epoch) const;
  const WorkloadMix& publish();
  // Whether publish() would return the same as it last did.
  bool is_published() const { return published_at_ == seen_; }

  const WorkloadMix& mix() const { return weights_; }
  std::int64_t seen() const { return seen_; }

 private:
  WorkloadMix weights_;
  std::int64_t seen_ = 0;
  // `seen_` at the last publish(). Absent if a restored mix has not been published yet.
  std::optional<std::int64_t> published_at_ = 0;
};

}  // namespace kerf
