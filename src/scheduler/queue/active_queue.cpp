#include "scheduler/queue/active_queue.h"

#include <algorithm>
#include <utility>

namespace kerf {

void ActiveQueue::insert(QueueId queue, QueuedPod queued) {
  if (by_queue_.size() <= queue.index()) by_queue_.resize(queue.index() + 1);
  QueuePods& in_queue = by_queue_[queue.index()];
  size_ += in_queue.pods.insert(queued).second ? 1 : 0;
  if (std::exchange(in_queue.is_in_heap, true)) return;
  heap_.push_back(queue);
  heap_version_.reset();
}

void ActiveQueue::insert_urgent(QueuedPod queued) {
  size_ += urgent_.insert(queued).second ? 1 : 0;
}

void ActiveQueue::erase(QueueId queue, QueuedPod queued) {
  size_ -= urgent_.erase(queued);
  if (queue.index() < by_queue_.size()) size_ -= by_queue_[queue.index()].pods.erase(queued);
}

QueuedPod ActiveQueue::pop() {
  --size_;
  if (!urgent_.empty()) return urgent_.extract(urgent_.begin()).value();
  const auto is_behind = [this](QueueId a, QueueId b) { return order_->precedes(b, a); };
  if (std::exchange(heap_version_, order_->version()) != order_->version()) {
    std::ranges::make_heap(heap_, is_behind);
  }
  while (by_queue_[heap_.front().index()].pods.empty()) {
    by_queue_[heap_.front().index()].is_in_heap = false;
    std::ranges::pop_heap(heap_, is_behind);
    heap_.pop_back();
  }
  PodSet& first = by_queue_[heap_.front().index()].pods;
  return first.extract(first.begin()).value();
}

}  // namespace kerf
