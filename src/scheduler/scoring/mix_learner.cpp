#include "scheduler/scoring/mix_learner.h"

#include <algorithm>

namespace kerf {
namespace {

constexpr std::int64_t kWeightOfAPod = 256;
constexpr std::int64_t kPodsBetweenFades = 512;

// Reduces each weight by 1 / `parts`, and drops those that reach zero.
void fade(WorkloadMix& weights, std::int64_t parts) {
  for (auto& [request, weight] : weights) weight -= (weight + parts - 1) / parts;
  std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });
}

}  // namespace

void MixLearner::observe(const Request& request) {
  while (weights_.size() >= kMaxRequests && !weights_.contains(request)) fade(weights_, 2);
  weights_[request] += kWeightOfAPod;
  if (++seen_ % kPodsBetweenFades == 0) fade(weights_, 8);
}

void MixLearner::restore(WorkloadMix mix, std::optional<std::int64_t> seen) {
  weights_ = std::move(mix);
  seen_ = 0;
  for (const auto& [request, weight] : weights_) seen_ += weight;
  seen_ = seen.value_or(seen_ / kWeightOfAPod);
  published_at_.reset();
}

bool MixLearner::is_due(std::int64_t longest_epoch) const {
  return !published_at_ ||
         seen_ - *published_at_ >= std::clamp<std::int64_t>(*published_at_, 1, longest_epoch);
}

const WorkloadMix& MixLearner::publish() {
  published_at_ = seen_;
  return weights_;
}

}  // namespace kerf
