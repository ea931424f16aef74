#include "scheduler/scoring/scoring_epochs.h"

#include <algorithm>

namespace kerf {

namespace {

// Starting an epoch takes time for each different request of the mix. So with a large mix, only
// kBurstOfEpochs may follow each other as fast as the cluster fills. After that, an epoch lasts for
// one pod per kRequestsPerPod requests.
constexpr std::int64_t kLargeMix = 512;
constexpr std::int64_t kBurstOfEpochs = 32;
constexpr std::int64_t kRequestsPerPod = 16;

}  // namespace

ScoringEpochs::ScoringEpochs(const Ledger& ledger, ScoreIndex& index,
                             std::optional<WorkloadMix> mix)
    : ledger_(&ledger), index_(&index) {
  if (mix) {
    mix_size_ = std::ssize(*mix);
    index.set_mix(std::move(*mix));
  } else {
    learner_.emplace();
  }
}

void ScoringEpochs::observe(const Request& request) {
  if (learner_) learner_->observe(request);
}

void ScoringEpochs::count_placed(const Request& request) {
  placed_ += request.total_gpu();
  debt_ = std::max<std::int64_t>(debt_ - kRequestsPerPod, 0);
}

void ScoringEpochs::restore(LearnedWorkload learned) {
  if (!learner_) return;
  learner_->restore(std::move(learned.mix), learned.pods_seen);
  placed_ = learned.placed_now;
  placed_recently_ = learned.placed_recently;
  left_recently_ = learned.left_recently;
  measured_layout_.reset();
  debt_ = 0;
  is_restored_ = true;
}

std::optional<LearnedWorkload> ScoringEpochs::learned() const {
  if (!learner_) return std::nullopt;
  return LearnedWorkload{learner_->mix(), learner_->seen(), placed_, placed_recently_,
                         left_recently_};
}

void ScoringEpochs::advance() {
  end_epoch_if_due();
  index_->follow_ledger();
}

void ScoringEpochs::end_epoch_if_due() {
  const bool follows_room = index_->policy().depends_on_free_capacity();
  if (follows_room && measured_layout_ != ledger_->layout_version()) measure_cluster();
  const auto longest =
      std::max<std::int64_t>(4096, 2 * static_cast<std::int64_t>(ledger_->node_id_limit()));
  if (learner_) mix_size_ = std::ssize(learner_->mix());
  const bool has_filled =
      follows_room && placed_ > most_placed_ && debt_ <= kBurstOfEpochs * mix_size_;
  if (!(learner_ && learner_->is_due(longest)) && !has_filled) return;
  if (mix_size_ > kLargeMix) debt_ += mix_size_;
  if (learner_ && !learner_->is_published()) index_->set_mix(learner_->publish());
  if (!follows_room) return;
  const MilliGpu placed = placed_recently_ + placed_;
  index_->set_turnover(static_cast<double>(left_recently_.count()) /
                       static_cast<double>(std::max({placed, left_recently_, kWholeGpu}).count()));
  if (!std::exchange(is_restored_, false) || placed_ > most_placed_) {
    placed_ = MilliGpu();
    placed_recently_ = MilliGpu(placed.count() / 2);
    left_recently_ = MilliGpu(left_recently_.count() / 2);
  }
  measure_cluster();
}

void ScoringEpochs::measure_cluster() {
  MilliGpu capacity;
  MilliGpu free;
  ledger_->for_each_node([&](NodeId node) {
    capacity += ledger_->empty_state(node).free_gpu;
    free += ledger_->state(node).free_gpu;
  });
  measured_layout_ = ledger_->layout_version();
  // A policy's estimates go stale faster when less is free.
  most_placed_ = MilliGpu(std::max(free.count() * 3 / 20, capacity.count() / 50));
}

}  // namespace kerf
