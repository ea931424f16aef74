#include "controlplane/scheduler/binder.h"

#include <memory>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "controlplane/scheduler/reservation_requests.h"

namespace kerf {

void Binder::bind(const action::Bind& action, const Fence& fence) {
  const PendingPod* pending = deps_.view->find_pending(action.pod);
  // The pod has been bound or deleted since the events on which the engine decided.
  if (pending == nullptr) {
    deps_.view->add(event::BindFailed{action.pod});
    return;
  }
  const PodObject& pod = pending->object;
  deps_.status_updater->withdraw(action.pod);
  const Node& node = deps_.engine->ledger().node(action.node);
  std::vector<const Gpu*> gpus;
  std::vector<std::string> ids;
  std::vector<std::string> indexes;
  for (const GpuAllocation& allocation : action.gpus) {
    gpus.push_back(&node.gpus[allocation.gpu]);
    indexes.push_back(std::to_string(gpus.back()->index));
    if (const auto mig = PlacementId::parse(ids.emplace_back(device_id_of(node, allocation)))) {
      indexes.back() += fmt::format(" (MIG {} at slice {})", mig->profile, mig->start);
    }
  }
  std::string message = fmt::format("Successfully assigned {} to {}", pod.full_name(), node.name);
  if (!gpus.empty()) message += fmt::format(", on GPU {}", fmt::join(indexes, ", "));

  const Membership* membership = deps_.view->workloads().membership_of(pod.uid);
  const auto request = [api = api_,
                        cpu_burst = membership != nullptr ? membership->settings.cpu_burst : "",
                        node = node.name, grants = grants_on(pod.gpu_containers, gpus, ids),
                        binding_record = action.binding_record, fence](const PodObject& latest) {
    return latest.is_a_reservation()
               ? reservation_placed_request(latest, node, grants, fence, api->now())
               : binding_request(latest, node, grants, *binding_record, fence, cpu_burst);
  };
  Attempt attempt{action.pod, node.name, event_about(pod, true, std::move(message)),
                  pending->seen_at, fence.timeout};
  const std::size_t steps = (action.volumes.empty() ? 0 : 1) + (action.claims.empty() ? 0 : 1);
  if (steps == 0) {
    send(request, std::move(attempt));
    return;
  }
  // The claims and the volumes are bound side by side, and the pod only if both succeed.
  const auto progress = std::make_shared<std::pair<std::size_t, Result<>>>(steps, Result<>());
  const auto when_ready = [this, request, attempt, progress](const Result<>& result) {
    auto& [steps_left, outcome] = *progress;
    if (outcome) outcome = result;
    if (--steps_left > 0) return;
    if (outcome) {
      send(request, attempt);
    } else {
      give_up(attempt, outcome.error().message);
    }
  };
  if (!action.claims.empty()) {
    claims_.bind(pod, node.name, action.claims, fence.timeout, when_ready);
  }
  if (!action.volumes.empty()) volumes_.bind(pod, node.name, action.volumes, when_ready);
}

void Binder::pump() {
  claims_.pump();
  volumes_.pump();
  queue_.pump();
}

void Binder::send(const std::function<HttpRequest(const PodObject&)>& request, Attempt attempt) {
  const auto prepare = [this, id = attempt.pod, request] {
    const PendingPod* pending = deps_.view->find_pending(id);
    return pending != nullptr ? std::optional(request(pending->object)) : std::nullopt;
  };
  queue_.push({prepare, [this, attempt = std::move(attempt)](const HttpResponse& response) mutable {
                 return on_response(attempt, response);
               }});
}

WriteQueue::Verdict Binder::on_response(Attempt& attempt, const HttpResponse& response) {
  const std::string pod = namespaced_name(attempt.success.name_space, attempt.success.name);
  if (response.ok()) {
    log::write(log::Level::kInfo, "bound a pod", {{"pod", pod}, {"node", attempt.node}});
    deps_.view->add(event::BindSucceeded{attempt.pod});
    deps_.metrics->count_bind(api_->now() - attempt.seen_at);
    deps_.events->record(std::move(attempt.success));
    return WriteQueue::Verdict::kDone;
  }
  const std::string cause = describe_failure(response);
  log::write(log::Level::kWarning, "cannot bind a pod",
             {{"pod", pod}, {"node", attempt.node}, {"error", cause}});
  deps_.metrics->count_bind_error();
  const bool may_yet_happen = !is_client_error(response);
  if (may_yet_happen) in_doubt_until_ = api_->now() + attempt.timeout;
  // A conflict means that the pod is bound already, perhaps by a repeat that libcurl made.
  attempt.in_doubt |= may_yet_happen || response.status == 409;
  if (attempt.in_doubt || !is_final_refusal(response)) return WriteQueue::Verdict::kTryAgain;
  give_up(attempt, cause);
  return WriteQueue::Verdict::kDone;
}

void Binder::give_up(const Attempt& attempt, const std::string& cause) const {
  deps_.view->add(event::BindFailed{attempt.pod});
  deps_.status_updater->explain(
      attempt.pod,
      Explanation{"SchedulerError", fmt::format("Cannot bind it to {}: {}", attempt.node, cause)});
}

}  // namespace kerf
