#include "scheduler/backfill/blocked_jobs.h"

#include "base/containers.h"

namespace kerf {

bool BlockedJobs::put(BlockedJob blocked) {
  const bool was_first = erase(blocked.id);
  const BlockedJob* added = &all_.emplace(blocked.id, std::move(blocked)).first->second;
  by_queue_[added->queue].insert(added);
  if (added->is_large) large_by_queue_[added->queue].insert(added);
  return was_first || first_of(added->queue) == added;
}

bool BlockedJobs::erase(PodId id) {
  const BlockedJob* known = find(id);
  if (known == nullptr) return false;
  const bool was_first = first_of(known->queue) == known;
  erase_from_group(by_queue_, known->queue, known);
  erase_from_group(large_by_queue_, known->queue, known);
  all_.erase(id);
  return was_first;
}

const BlockedJobs::BlockedJob* BlockedJobs::find(PodId id) const { return find_or_null(all_, id); }

const BlockedJobs::BlockedJob* BlockedJobs::first_of(QueueId queue) const {
  const auto* jobs = find_or_null(by_queue_, queue);
  return jobs != nullptr ? *jobs->begin() : nullptr;
}

}  // namespace kerf
