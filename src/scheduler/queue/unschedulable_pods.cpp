#include "scheduler/queue/unschedulable_pods.h"

#include "base/containers.h"

namespace kerf {

UnschedulablePods::Buckets::iterator UnschedulablePods::acquire_bucket(const Pod& pod,
                                                                       QueueId queue,
                                                                       const QueueingHints& hints) {
  const SchedulingPolicy& scheduling = *pod.constraints->scheduling;
  const Request& request = hints.request ? *hints.request : pod.request;
  BucketKey key{family_of(request),
                queue,
                hints.want,
                hints.may_be_reviewed,
                scheduling.may_preempt,
                scheduling.reservation.has_value()};
  for (const ResourceUse& use : pod.constraints->resources) key.resources.push_back(use.name);
  const auto [entry, is_new] = buckets_.try_emplace(std::move(key));
  if (is_new) {
    PodConstraints least{.scheduling = pod.constraints->scheduling};
    for (const std::string& name : entry->first.resources) least.resources.push_back({name, 1});
    entry->second = std::make_shared<Bucket>();
    entry->second->smallest = {
        {.request = request, .constraints = Shared(std::move(least))}, queue, hints.want};
  }
  ++entry->second->size;
  return entry;
}

UnschedulablePods::Signatures::value_type* UnschedulablePods::acquire_signature(
    const Record& record, std::optional<JobSignature> signature) {
  if (!signature) return nullptr;
  const auto [entry, is_new] =
      signatures_.try_emplace({(*record.bucket)->second.get(), std::move(*signature)});
  if (is_new) entry->second.number = ++last_number_;
  ++entry->second.pods;
  return &*entry;
}

void UnschedulablePods::list(Record& record, const QueueingHints& hints) {
  JobSummary job{record.size};
  for (std::size_t i = 0; i < job.signatures.size(); ++i) {
    if (record.signatures[i] != nullptr) job.signatures[i] = record.signatures[i]->second.number;
  }
  if (record.bucket) (*record.bucket)->second->pods.insert(record.queued, job);
  Signature* affinity =
      record.signatures[kAffinity] != nullptr ? &record.signatures[kAffinity]->second : nullptr;
  if (affinity != nullptr) {
    if (!affinity->members) affinity->members = std::make_shared<Bucket>();
    affinity->members->pods.insert(record.queued, job);
  }
  if (hints.has_reservations) owners_[record.queued.id] = hints.want;
  if (hints.constraint == QueueingHints::Constraint::kNone) return;
  const Shared<PodConstraints>& constraints = record.queued.pod->constraints;
  if (affinity == nullptr || hints.failure_scope == FailureScope::kThisJob) {
    record.is_watcher = true;
    watchers_.insert(Watcher::of(record.queued.id), constraints,
                     hints.constraint == QueueingHints::Constraint::kOwnVolumeClaims);
  } else if (watching_signatures_.try_emplace(affinity->number, affinity->members).second) {
    // The signature watches for all its pods, since a sweep may skip them because of this failure.
    watchers_.insert({true, affinity->number}, constraints, false);
  }
}

void UnschedulablePods::unlist(const Record& record) {
  if (record.bucket) (*record.bucket)->second->pods.erase(record.queued);
  if (record.signatures[kAffinity] != nullptr) {
    record.signatures[kAffinity]->second.members->pods.erase(record.queued);
  }
  if (record.is_watcher) watchers_.erase(Watcher::of(record.queued.id));
  if (record.queued.pod != nullptr) owners_.erase(record.queued.id);
}

void UnschedulablePods::release(const Record& record) {
  for (Signatures::value_type* entry : record.signatures) {
    if (entry == nullptr || --entry->second.pods > 0) continue;
    if (watching_signatures_.erase(entry->second.number) > 0) {
      watchers_.erase({true, entry->second.number});
    }
    signatures_.erase(signatures_.find(entry->first));
  }
  if (record.bucket && --(*record.bucket)->second->size == 0) buckets_.erase(*record.bucket);
}

void UnschedulablePods::put(QueuedPod queued, QueueId queue, QueueingHints hints,
                            bool is_complete) {
  Record& record = records_[queued.id];
  const Record old = std::exchange(record, {queued, hints.size});
  unlist(old);
  if (hints.want != QueueingHints::Want::kNothing) {
    record.bucket = acquire_bucket(*queued.pod, queue, hints);
    record.signatures = {acquire_signature(record, std::move(hints.resource_signature)),
                         acquire_signature(record, std::move(hints.affinity_signature))};
  }
  list(record, hints);
  release(old);

  const Signatures::value_type* failed = nullptr;
  if (hints.failure_scope != FailureScope::kThisJob) {
    failed = record.signatures[hints.failure_scope == FailureScope::kSameAffinity ? kAffinity
                                                                                  : kResources];
  }
  for (const SweepRef& ref : old.sweeps) {
    if (sweep_of(ref).current() != queued.id) continue;
    if (ref.second == Cause::kReview && !is_complete) {
      record.sweeps.push_back(ref);
      continue;
    }
    // A pod that has left the reviews has been nominated.
    if (ref.second == Cause::kReview && hints.may_be_reviewed) ++failures_in_review_;
    sweep_of(ref).note_failure(failed != nullptr ? failed->second.number : 0, record.size);
    to_advance_.push_back(ref);
  }
}

void UnschedulablePods::erase(PodId id) {
  const auto known = records_.extract(id);
  if (known.empty()) return;
  unlist(known.mapped());
  release(known.mapped());
  for (const SweepRef& ref : known.mapped().sweeps) release_sweep(ref, id);
}

void UnschedulablePods::release_sweep(const SweepRef& ref, PodId id) {
  if (sweep_of(ref).current() != id) return;
  sweep_of(ref).release_current();
  to_advance_.push_back(ref);
}

bool UnschedulablePods::has_pods_in(absl::FunctionRef<bool(QueueId)> test) const {
  return std::ranges::any_of(buckets_,
                             [test](const auto& entry) { return test(entry.first.queue); });
}

void UnschedulablePods::start(const SweepRef& ref) {
  Sweep& sweep = sweep_of(ref);
  if (ref.second != Cause::kNewerOffer && sweep.must_finish_pass()) {
    sweep.repeat();
    return;
  }
  if (is_an_offer(ref.second) && !sweep.is_open()) ++open_offers_;
  if (sweep.restart()) to_advance_.push_back(ref);
}

void UnschedulablePods::start_offer(bool frees_quota) {
  if (frees_quota) {
    for (const auto& [id, want] : owners_) {
      if (want == QueueingHints::Want::kQuota) retries_.push_back({id, Cause::kConstraint});
    }
  }
  for (const auto& [key, bucket] : buckets_) {
    // The pods that the unfinished pass has left behind come first for what is freed now.
    if (sweep_of({bucket, Cause::kOffer}).must_finish_pass()) start({bucket, Cause::kNewerOffer});
    start({bucket, Cause::kOffer});
  }
}

bool UnschedulablePods::start_review() {
  failures_in_review_ = 0;
  bool had_ended = true;
  for (const auto& [key, bucket] : buckets_) {
    const SweepRef ref(bucket, Cause::kReview);
    had_ended &= !sweep_of(ref).is_open();
    if (key.may_be_reviewed && !sweep_of(ref).is_open()) start(ref);
  }
  return had_ended;
}

void UnschedulablePods::retry(std::span<const Watcher> watchers) {
  for (const auto [is_a_signature, number] : watchers) {
    if (is_a_signature) {
      start({watching_signatures_.at(number), Cause::kConstraint});
    } else {
      watchers_.erase({is_a_signature, number});
      retries_.push_back({PodId(number), Cause::kConstraint});
    }
  }
}

void UnschedulablePods::retry_owners(absl::FunctionRef<bool(const Pod&)> test) {
  for (const auto& [id, want] : owners_) {
    if (test(*records_.at(id).queued.pod)) retries_.push_back({id, Cause::kConstraint});
  }
}

void UnschedulablePods::note_delay(PodId id) {
  for (const SweepRef& ref : records_.at(id).sweeps) {
    if (sweep_of(ref).current() == id) sweep_of(ref).note_delay();
  }
}

bool UnschedulablePods::could_help(Bucket& bucket, Cause cause, const JobSize& size,
                                   const Tests& tests) {
  if (cause == Cause::kConstraint) return true;
  SmallestJob& smallest = bucket.smallest;
  size.apply_to(smallest.pod.request);
  smallest.pod.priority = size.priority();
  smallest.run_time = size.run_time();
  smallest.is_one_pod = size.members() <= 1;
  return is_an_offer(cause) ? tests.offer_could_help(smallest) : tests.might_preempt(smallest);
}

bool UnschedulablePods::confirm_offer(PodId id, const Tests& tests) {
  Record& record = records_.at(id);
  if (!record.bucket) return true;
  if (could_help(*(*record.bucket)->second, Cause::kOffer, record.size, tests)) return true;
  const auto is_for_an_offer = [](const SweepRef& ref) { return is_an_offer(ref.second); };
  for (const SweepRef& ref : record.sweeps) {
    if (is_for_an_offer(ref)) release_sweep(ref, id);
  }
  record.sweeps.erase(std::ranges::remove_if(record.sweeps, is_for_an_offer).begin(),
                      record.sweeps.end());
  return false;
}

std::vector<UnschedulablePods::Retry> UnschedulablePods::take_retries(const Tests& tests,
                                                                      WorkCounter& work) {
  std::erase_if(retries_, [this](const Retry& retry) { return !records_.contains(retry.id); });
  for (const SweepRef& ref : to_advance_) {
    Sweep& sweep = sweep_of(ref);
    if (!sweep.is_open() || sweep.current()) continue;
    Bucket& bucket = *ref.first;
    const Cause cause = ref.second;
    const auto is_helped = [&](const JobSize& size) {
      work.add(1);
      return could_help(bucket, cause, size, tests);
    };
    const auto accepts = [&](const Pod& pod) {
      return !is_an_offer(cause) || bucket.smallest.want != QueueingHints::Want::kRoom ||
             tests.may_use_offer(pod);
    };
    if (const std::optional<PodId> next = sweep.advance(bucket.pods, is_helped, accepts)) {
      auto& sweeps = records_.at(*next).sweeps;
      if (!contains(sweeps, ref)) sweeps.push_back(ref);
      retries_.push_back({*next, cause});
    } else if (is_an_offer(cause)) {
      --open_offers_;
    }
  }
  to_advance_.clear();
  return std::exchange(retries_, {});
}

}  // namespace kerf
