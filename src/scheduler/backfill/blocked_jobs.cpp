#include "scheduler/backfill/blocked_jobs.h"

namespace kerf {

bool Contenders::put(Contender contender) {
  const bool was_first = erase(contender.id);
  const Contender* added = &all_.emplace(contender.id, std::move(contender)).first->second;
  by_queue_[added->queue].insert(added);
  return was_first || first_of(added->queue) == added;
}

bool Contenders::erase(PodId id) {
  const Contender* known = find(id);
  if (known == nullptr) return false;
  const auto line = by_queue_.find(known->queue);
  const bool was_first = *line->second.begin() == known;
  line->second.erase(known);
  if (line->second.empty()) by_queue_.erase(line);
  all_.erase(id);
  return was_first;
}

const Contenders::Contender* Contenders::find(PodId id) const {
  const auto entry = all_.find(id);
  return entry != all_.end() ? &entry->second : nullptr;
}

const Contenders::Contender* Contenders::first_of(QueueId queue) const {
  const auto line = by_queue_.find(queue);
  return line != by_queue_.end() ? *line->second.begin() : nullptr;
}

}  // namespace kerf
