#include "scheduler/scoring/scoring_epochs.h"

#include <algorithm>

namespace kerf {

Epochs::Epochs(const Ledger& ledger, Index& index, std::optional<Mix> mix)
    : ledger_(&ledger), index_(&index) {
  mix ? index.set_mix(std::move(*mix)) : void(learner_.emplace());
}

void Epochs::observe(const Request& request) {
  if (learner_) learner_->observe(request);
}

void Epochs::restore(Lessons lessons) {
  if (!learner_) return;
  learner_->restore(std::move(lessons.mix), lessons.pods_seen);
  placed_ = lessons.placed_now;
  placed_lately_ = lessons.placed_lately;
  left_lately_ = lessons.left_lately;
  measured_layout_.reset();
  is_restored_ = true;
}

std::optional<Lessons> Epochs::lessons() const {
  if (!learner_) return std::nullopt;
  return Lessons{learner_->mix(), learner_->seen(), placed_, placed_lately_, left_lately_};
}

void Epochs::advance() {
  const bool follows_room = index_->policy().looks_at_what_is_free();
  if (follows_room && measured_layout_ != ledger_->layout_version()) measure_cluster();
  const auto longest =
      std::max<std::int64_t>(4096, 2 * static_cast<std::int64_t>(ledger_->node_id_limit()));
  if (!(learner_ && learner_->is_due(longest)) && !(follows_room && placed_ > most_placed_)) return;
  if (learner_) index_->set_mix(learner_->publish());
  if (!follows_room) return;
  const MilliGpu placed = placed_lately_ + placed_;
  index_->set_turnover(static_cast<double>(left_lately_.count()) /
                       static_cast<double>(std::max({placed, left_lately_, kWholeGpu}).count()));
  if (!std::exchange(is_restored_, false) || placed_ > most_placed_) {
    placed_ = MilliGpu();
    placed_lately_ = MilliGpu(placed.count() / 2);
    left_lately_ = MilliGpu(left_lately_.count() / 2);
  }
  measure_cluster();
}

void Epochs::measure_cluster() {
  MilliGpu capacity;
  MilliGpu free;
  ledger_->for_each_node([&](NodeId node) {
    capacity += ledger_->empty_state(node).free_gpu;
    free += ledger_->state(node).free_gpu;
  });
  measured_layout_ = ledger_->layout_version();
  // Prices go stale faster as less is free.
  most_placed_ = MilliGpu(std::max(free.count() * 3 / 10, capacity.count() / 25));
}

}  // namespace kerf
