#include "controlplane/scheduler/volume_binder.h"

#include <algorithm>

#include "controlplane/scheduler/pod_requests.h"
#include "scheduler/filters/volumes.h"

namespace kerf {

void VolumeBinder::bind(const PodObject& pod, const std::string& node,
                        const std::vector<VolumeChoice>& choices, Done done) {
  const auto job = std::make_shared<Job>(node, choices);
  job->deadline = api_->now() + kBindTimeout;
  job->done = std::move(done);
  std::vector<HttpRequest> requests;
  for (const VolumeChoice& choice : choices) {
    const VolumeClaim& claim = *engine_->object_store().find<VolumeClaim>(choice.claim);
    const auto* volume = engine_->object_store().find<PersistentVolume>(choice.volume);
    job->claim_versions.push_back(claim.version);
    if (volume != nullptr ? volume->claim_uid == claim.uid : claim.selected_node == node) continue;
    requests.push_back(volume != nullptr ? reserve_volume_request(*volume, claim)
                                         : select_node_request(claim, node));
  }
  jobs_.push_back(job);
  if (pod.is_a_reservation()) {
    send(job, requests);
    return;
  }
  // The nomination only informs others, so the bind goes on even if that write fails.
  job->is_nominating = true;
  queue_.push(nomination_request(ref_of(pod), node),
              [this, job, requests](const HttpResponse& /*response*/) {
                job->is_nominating = false;
                send(job, requests);
                return WriteQueue::Verdict::kDone;
              });
}

void VolumeBinder::send(const std::shared_ptr<Job>& job, const std::vector<HttpRequest>& requests) {
  for (const HttpRequest& request : requests) {
    // A failed write is not retried: the engine schedules the pod again, and sees the outcome then.
    queue_.push(request, [job](const HttpResponse& response) {
      if (!response.ok()) job->refusal = describe_failure(response);
      return WriteQueue::Verdict::kDone;
    });
  }
}

void VolumeBinder::pump() {
  queue_.pump();
  for (std::size_t left = std::min(jobs_.size(), kChecksPerPump); left > 0; --left) {
    const Result<bool> bound = check(*jobs_.front());
    if (bound == false) {
      jobs_.splice(jobs_.end(), jobs_, jobs_.begin());
    } else {
      jobs_.front()->done(bound.map([](bool /*yes*/) {}));
      jobs_.pop_front();
    }
  }
}

Result<bool> VolumeBinder::check(const Job& job) const {
  if (job.is_nominating) return false;
  if (job.refusal) return failed("{}", *job.refusal);
  const auto node = engine_->ledger().find_node(job.node);
  if (!node) return failed("the node has gone");
  for (std::size_t i = 0; i < job.choices.size(); ++i) {
    const auto& [name, chosen] = job.choices[i];
    const auto* claim = engine_->object_store().find<VolumeClaim>(name);
    if (claim == nullptr || claim->unusable) return failed("the claim {} has gone", name);
    const auto* volume =
        claim->bound ? engine_->object_store().find<PersistentVolume>(claim->volume) : nullptr;
    if (volume != nullptr) {
      if (can_reach(engine_->ledger().node(*node), *volume)) continue;
      return failed("the claim {} got a volume that the node cannot reach", name);
    }
    // A provisioner asks for another node by removing the selected-node annotation.
    if (chosen.empty() && claim->selected_node != job.node &&
        claim->version != job.claim_versions[i]) {
      return failed("no volume could be provisioned there for the claim {}", name);
    }
    if (api_->now() > job.deadline) return failed("the claim {} was not bound in time", name);
    return false;
  }
  return true;
}

}  // namespace kerf
