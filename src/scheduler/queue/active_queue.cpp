#include "scheduler/queue/active_queue.h"

#include <algorithm>
#include <utility>

namespace kerf {

void ReadyPods::insert(QueueId queue, Turn turn) {
  if (lanes_.size() <= queue.index()) lanes_.resize(queue.index() + 1);
  QueueLane& lane = lanes_[queue.index()];
  size_ += lane.pods.insert(turn).second ? 1 : 0;
  if (std::exchange(lane.is_in_heap, true)) return;
  heap_.push_back(queue);
  heap_version_.reset();
}

void ReadyPods::insert_urgent(Turn turn) { size_ += urgent_.insert(turn).second ? 1 : 0; }

void ReadyPods::erase(QueueId queue, Turn turn) {
  size_ -= urgent_.erase(turn);
  if (queue.index() < lanes_.size()) size_ -= lanes_[queue.index()].pods.erase(turn);
}

Turn ReadyPods::next() {
  --size_;
  if (!urgent_.empty()) return urgent_.extract(urgent_.begin()).value();
  const auto is_behind = [this](QueueId a, QueueId b) { return order_->precedes(b, a); };
  if (std::exchange(heap_version_, order_->version()) != order_->version()) {
    std::ranges::make_heap(heap_, is_behind);
  }
  while (lanes_[heap_.front().index()].pods.empty()) {
    lanes_[heap_.front().index()].is_in_heap = false;
    std::ranges::pop_heap(heap_, is_behind);
    heap_.pop_back();
  }
  Lane& first = lanes_[heap_.front().index()].pods;
  return first.extract(first.begin()).value();
}

}  // namespace kerf
