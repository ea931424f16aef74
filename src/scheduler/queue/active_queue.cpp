#include "scheduler/queue/active_queue.h"

#include <vector>

namespace kerf {

ActiveQueue::Branch& ActiveQueue::branch(QueueId queue) {
  if (branches_.size() <= queue.index()) branches_.resize(queue.index() + 1);
  return branches_[queue.index()];
}

void ActiveQueue::insert(QueueId queue, QueuedPod queued) {
  Branch& own = branch(queue);
  size_ += own.pods.insert(queued).second ? 1 : 0;
  if (!own.listed_with) to_list_.insert(queue);
}

void ActiveQueue::insert_urgent(QueuedPod queued) {
  size_ += urgent_.insert(queued).second ? 1 : 0;
}

void ActiveQueue::erase(QueueId queue, QueuedPod queued) {
  size_ -= urgent_.erase(queued) + branch(queue).pods.erase(queued);
}

QueueId ActiveQueue::parent_of(QueueId queue) const {
  const std::vector<QueueId>& path = order_->quota().tree()[queue].path;
  return path.size() > 1 ? path[1] : QueueTree::kRoot;
}

void ActiveQueue::list(QueueId queue) {
  for (; queue != QueueTree::kRoot && !branch(queue).listed_with; queue = parent_of(queue)) {
    branch(queue).listed_with = order_->key_of(queue);
    branch(parent_of(queue)).children.emplace(*branch(queue).listed_with, queue);
  }
}

void ActiveQueue::unlist(QueueId queue) {
  branch(parent_of(queue))
      .children.erase({*std::exchange(branch(queue).listed_with, std::nullopt), queue});
}

void ActiveQueue::follow_fair_order() {
  const ChangeLog<QueueId>& changes = order_->quota().changes();
  if (std::exchange(order_version_, order_->version()) != order_->version()) {
    seen_ = changes.version();
    for (std::size_t id = 0; id < branches_.size(); ++id) {
      branches_[id].children.clear();
      branches_[id].listed_with.reset();
      if (!branches_[id].pods.empty()) to_list_.insert(QueueId(id));
    }
  }
  changes.catch_up(seen_, [this](QueueId queue) {
    if (!branch(queue).listed_with) return;
    unlist(queue);
    list(queue);
  });
  for (const QueueId queue : to_list_) list(queue);
  to_list_.clear();
}

QueuedPod ActiveQueue::pop() {
  --size_;
  if (!urgent_.empty()) return urgent_.extract(urgent_.begin()).value();
  follow_fair_order();
  for (QueueId queue = QueueTree::kRoot;;) {
    Branch& first = branch(queue);
    if (!first.pods.empty()) return first.pods.extract(first.pods.begin()).value();
    if (first.children.empty()) {
      unlist(queue);
      queue = parent_of(queue);
    } else {
      queue = first.children.begin()->second;
    }
  }
}

}  // namespace kerf
