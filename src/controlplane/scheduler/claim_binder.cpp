#include "controlplane/scheduler/claim_binder.h"

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "controlplane/scheduler/pod_requests.h"
#include "k8s/client/protobuf.h"

namespace kerf {

void ClaimBinder::bind(const PodObject& pod, const std::string& node,
                       const std::vector<ResourceClaimUse>& claims, Millis timeout, Done done) {
  const auto job =
      std::make_shared<Job>(ref_of(pod), node, timeout, std::move(done), claims.size());
  for (const ResourceClaimUse& use : claims) {
    const ClaimRecords::Record* record = view_->claims().find(use.claim);
    std::deque<ClaimWrite>& claim_writes = claim_writes_[use.claim];
    const Shared<DeviceAllocation>& chosen = use.allocation.value();
    claim_writes.push_back({job,
                            record != nullptr ? record->uid : "",
                            {chosen, view_->claims().binding_conditions_of(*chosen), api_->now()}});
    if (claim_writes.size() > 1) continue;
    view_->claim_is_being_written(use.claim, use.allocation);
    send_next(use.claim);
  }
}

void ClaimBinder::pump() {
  std::erase_if(deallocated_versions_, [this](const auto& entry) {
    const ClaimRecords::Record* record = view_->claims().find(entry.first);
    return record == nullptr || record->version != entry.second;
  });
  for (std::size_t left = std::min(awaiting_.size(), kChecksPerPump); left > 0; --left) {
    std::string claim = std::move(awaiting_.front());
    awaiting_.pop_front();
    if (!check_devices(claim)) awaiting_.push_back(std::move(claim));
  }
  queue_.pump();
}

void ClaimBinder::send_next(const std::string& claim) {
  queue_.push(
      {[this, claim] { return prepare(claim); },
       [this, claim](const HttpResponse& response) { return on_response(claim, response); }});
}

std::optional<HttpRequest> ClaimBinder::prepare(const std::string& claim) {
  ClaimWrite& claim_write = claim_writes_.at(claim).front();
  const ClaimRecords::Record* record = view_->claims().find(claim);
  if (record == nullptr || record->uid != claim_write.claim_uid) {
    finish(claim, failed("the claim {} has gone", claim));
    return std::nullopt;
  }
  claim_write.is_fetching = false;
  std::optional<HttpRequest> request = next_change(*record, claim_write);
  if (!request) return std::nullopt;
  set_server_timeout(*request, claim_write.job->timeout);
  claim_write.version_sent = record->version;
  return request;
}

// Returns the next request for a claim. If none is needed, it finishes the write or waits for
// devices.
std::optional<HttpRequest> ClaimBinder::next_change(const ClaimRecords::Record& record,
                                                    ClaimWrite& claim_write) {
  const ResourceClaim& stored = record.stored;
  const std::string& claim = stored.name;
  const std::string& pod_uid = claim_write.job->pod.uid;
  const auto stop = [&](Result<> outcome) {
    finish(claim, std::move(outcome));
    return std::nullopt;
  };
  // An allocation that is being removed cannot be relied on, so that write is completed first.
  if (const auto sent = deallocated_versions_.find(claim);
      sent != deallocated_versions_.end() && sent->second == record.version) {
    return deallocate_claim_request(record);
  }
  const bool is_reserved = std::ranges::count(stored.users, pod_uid) > 0;
  if (!claim_write.preparation) {
    if (!is_reserved) return stop(claim_write.preparation);
    const bool is_only_user = stored.users.size() == 1 && !stored.has_other_users;
    return is_only_user ? deallocate_claim_request(record)
                        : unreserve_claim_request(record, pod_uid);
  }
  if (stored.allocation &&
      !(*stored.allocation)->has_the_devices_of(*claim_write.allocation.chosen)) {
    return stop(failed("the claim {} has been given other devices", claim));
  }
  if (is_reserved && record.preparation.is_done()) return stop({});
  if (is_reserved) {
    await_devices(claim);
    return std::nullopt;
  }
  if (stored.terminating) return stop(failed("the claim {} is being deleted", claim));
  // Without the finalizer, Kubernetes would not deallocate the claim when the pod ends.
  if (!stored.allocation && !record.has_finalizer) return add_finalizer(record, claim_write);
  return reserve_claim_request(record, view_->claims(), claim_write.allocation,
                               claim_write.job->pod.name, pod_uid);
}

void ClaimBinder::await_devices(const std::string& claim) {
  awaiting_.push_back(claim);
  Job& job = *claim_writes_.at(claim).front().job;
  if (std::exchange(job.is_nominated, true)) return;
  // The nomination only informs other schedulers and autoscalers, so the bind goes on if it fails.
  queue_.push(nomination_request(job.pod, job.node),
              [](const HttpResponse& /*response*/) { return WriteQueue::Verdict::kDone; });
}

bool ClaimBinder::check_devices(const std::string& claim) {
  ClaimWrite& claim_write = claim_writes_.at(claim).front();
  const ClaimRecords::Record* record = view_->claims().find(claim);
  if (record == nullptr ||
      std::ranges::count(record->stored.users, claim_write.job->pod.uid) == 0) {
    claim_write.preparation = failed("the claim {} is no longer reserved for the pod", claim);
  } else if (const DevicePreparation& devices = record->preparation; !devices.failure.empty()) {
    claim_write.preparation = failed("in the claim {}, {}", claim, devices.failure);
  } else if (!devices.is_done()) {
    const Millis since = devices.allocated_at.value_or(claim_write.allocation.chosen_at);
    if (!claim_write.job->outcome) {
      claim_write.preparation = claim_write.job->outcome;  // Another claim of the pod has failed.
    } else if (api_->now() > since + kTimeToPrepareDevices) {
      claim_write.preparation =
          failed("in the claim {}, {} did not become true in time", claim, devices.awaited);
    } else {
      return false;
    }
  }
  send_next(claim);
  return true;
}

HttpRequest ClaimBinder::add_finalizer(const ClaimRecords::Record& record,
                                       ClaimWrite& claim_write) {
  if (record.config.empty()) return protect_claim_request(record);
  claim_write.is_fetching = claim_write.verbatim.empty();
  return claim_write.is_fetching
             ? fetch_verbatim_request(record)
             : replace_verbatim_request(record, std::exchange(claim_write.verbatim, {}));
}

void ClaimBinder::take_fetched(const std::string& claim, const std::string& object) {
  auto changed = with_finalizer(object, kClaimFinalizer);
  if (!changed) {
    finish(claim, failed("the claim {} was not returned as protobuf", claim));
    return;
  }
  claim_writes_.at(claim).front().verbatim = std::move(*changed);
  send_next(claim);
}

WriteQueue::Verdict ClaimBinder::on_response(const std::string& claim,
                                             const HttpResponse& response) {
  ClaimWrite& claim_write = claim_writes_.at(claim).front();
  if (claim_write.is_fetching && response.ok()) {
    take_fetched(claim, response.body);
    return WriteQueue::Verdict::kDone;
  }
  if (const auto written =
          response.ok() ? scratch_.parse(response.body) : tl::unexpected(SyntaxError())) {
    view_->claim_written(*written);
    const ClaimRecords::Record* record = view_->claims().find(claim);
    // If nothing has changed, a webhook undoes the write, and repeating it at once would not help.
    if (record != nullptr && record->version == claim_write.version_sent) {
      finish(claim, failed("the claim {} was not changed by a successful write", claim));
    } else {
      send_next(claim);
    }
    return WriteQueue::Verdict::kDone;
  }
  const std::string cause = describe_failure(response);
  log::write(log::Level::kWarning, "cannot write to a claim", {{"claim", claim}, {"error", cause}});
  if (!is_client_error(response)) {
    claim_write.version_in_doubt = claim_write.version_sent;
    in_doubt_until_ = api_->now() + claim_write.job->timeout;
  }
  if (claim_write.version_in_doubt == claim_write.version_sent || !is_final_refusal(response)) {
    return WriteQueue::Verdict::kTryAgain;
  }
  finish(claim, failed("the claim {} cannot be allocated: {}", claim, cause));
  return WriteQueue::Verdict::kDone;
}

void ClaimBinder::finish(const std::string& claim, Result<> outcome) {
  std::deque<ClaimWrite>& claim_writes = claim_writes_.at(claim);
  const std::shared_ptr<Job> job = claim_writes.front().job;
  claim_writes.pop_front();
  if (claim_writes.empty()) {
    view_->claim_is_being_written(claim, std::nullopt);
    claim_writes_.erase(claim);
  } else {
    view_->claim_is_being_written(claim, claim_writes.front().allocation.chosen);
    send_next(claim);
  }
  if (job->outcome) job->outcome = std::move(outcome);
  if (--job->claims_left == 0) job->done(job->outcome);
}

void ClaimBinder::deallocate(const action::Deallocate& action) {
  if (!deallocating_.insert(action.claim).second) return;
  const ClaimRecords::Record* seen = view_->claims().find(action.claim);
  const std::uint64_t version = seen != nullptr ? seen->version : 0;
  const auto prepare = [this, name = action.claim, version]() -> std::optional<HttpRequest> {
    const ClaimRecords::Record* record = view_->claims().find(name);
    // After any change, the engine decides on the claim anew.
    if (record != nullptr && record->version == version && record->stored.allocation &&
        !claim_writes_.contains(name)) {
      deallocated_versions_[name] = version;
      return deallocate_claim_request(*record);
    }
    deallocating_.erase(name);
    return std::nullopt;
  };
  const auto on_answer = [this, name = action.claim](const HttpResponse& response) {
    log::write(response.ok() ? log::Level::kInfo : log::Level::kWarning,
               "deallocating a claim whose pod cannot run where its devices are",
               {{"claim", name}, {"error", response.ok() ? "" : describe_failure(response)}});
    if (!response.ok() && !is_final_refusal(response)) {
      return WriteQueue::Verdict::kTryAgain;
    }
    deallocating_.erase(name);
    return WriteQueue::Verdict::kDone;
  };
  queue_.push({prepare, on_answer});
}

}  // namespace kerf
