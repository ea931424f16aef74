#include "controlplane/controllers/evictor.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/log.h"
#include "base/text.h"

namespace kerf {

void Evictor::evict(Eviction eviction) {
  const ObjectRef* pod = eviction.find_pod();
  if (pod == nullptr) return;
  evicting_.insert(pod->uid);
  const Membership* membership = view_->workloads().membership_of(pod->uid);
  const auto attempt = std::make_shared<Attempt>(
      Attempt{std::move(eviction), *pod, membership != nullptr ? *membership : Membership()});
  std::shared_ptr<Millis>& progress = progress_[attempt->eviction.purpose];
  if (!progress) progress = std::make_shared<Millis>();
  attempt->last_progress = progress;
  const auto prepare = [this, attempt]() -> std::optional<HttpRequest> {
    const Eviction& own = attempt->eviction;
    if (attempt->first_refused_at && own.is_still_needed && !own.is_still_needed()) {
      if (own.on_giving_up) own.on_giving_up();
    } else if (own.find_pod() != nullptr) {
      return eviction_request(attempt->pod.name_space, attempt->pod.name, attempt->pod.uid);
    }
    finish(*attempt);
    return std::nullopt;
  };
  queue_.push({prepare, [this, attempt](const HttpResponse& response) {
                 const WriteQueue::Verdict verdict = on_response(*attempt, response);
                 if (verdict == WriteQueue::Verdict::kDone) finish(*attempt);
                 return verdict;
               }});
}

void Evictor::finish(Attempt& attempt) {
  evicting_.extract(attempt.pod.uid);
  attempt.last_progress.reset();
  const auto progress = progress_.find(attempt.eviction.purpose);
  if (progress->second.use_count() == 1) progress_.erase(progress);
}

WriteQueue::Verdict Evictor::on_response(Attempt& attempt, const HttpResponse& response) {
  const Eviction& eviction = attempt.eviction;
  const ObjectRef& pod = attempt.pod;
  const std::string name = namespaced_name(pod.name_space, pod.name);
  if (response.status == 404 && eviction.ends_if_not_found) return WriteQueue::Verdict::kDone;
  if (response.ok()) {
    log::write(log::Level::kInfo, "evicted a pod", {{"pod", name}, {"why", eviction.message}});
    events_->record({"Pod", pod.name_space, pod.name, pod.uid, eviction.is_warning, eviction.reason,
                     eviction.message});
    workload_events_->note_evicted(pod.name_space, attempt.membership, eviction.reason,
                                   eviction.message);
    *attempt.last_progress = api_->now();
    if (eviction.on_evicted) eviction.on_evicted();
    return WriteQueue::Verdict::kDone;
  }
  log::write(log::Level::kWarning, "cannot evict a pod",
             {{"pod", name}, {"error", describe_failure(response)}});
  if (!attempt.first_refused_at) attempt.first_refused_at = api_->now();
  if (!eviction.timeout ||
      api_->now() <
          std::max(*attempt.first_refused_at, *attempt.last_progress) + *eviction.timeout) {
    return WriteQueue::Verdict::kTryAgain;
  }
  if (eviction.on_giving_up) eviction.on_giving_up();
  return WriteQueue::Verdict::kDone;
}

}  // namespace kerf
