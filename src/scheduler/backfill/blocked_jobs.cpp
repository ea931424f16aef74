#include "scheduler/backfill/blocked_jobs.h"

namespace kerf {

bool BlockedJobs::put(BlockedJob blocked) {
  const bool was_first = erase(blocked.id);
  const BlockedJob* added = &all_.emplace(blocked.id, std::move(blocked)).first->second;
  by_queue_[added->queue].insert(added);
  return was_first || first_of(added->queue) == added;
}

bool BlockedJobs::erase(PodId id) {
  const BlockedJob* known = find(id);
  if (known == nullptr) return false;
  const auto jobs = by_queue_.find(known->queue);
  const bool was_first = *jobs->second.begin() == known;
  jobs->second.erase(known);
  if (jobs->second.empty()) by_queue_.erase(jobs);
  all_.erase(id);
  return was_first;
}

const BlockedJobs::BlockedJob* BlockedJobs::find(PodId id) const {
  const auto entry = all_.find(id);
  return entry != all_.end() ? &entry->second : nullptr;
}

const BlockedJobs::BlockedJob* BlockedJobs::first_of(QueueId queue) const {
  const auto jobs = by_queue_.find(queue);
  return jobs != by_queue_.end() ? *jobs->second.begin() : nullptr;
}

}  // namespace kerf
