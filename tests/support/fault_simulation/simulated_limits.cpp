// The part of SimulatedStore that has to do with notices, time limits, idle pods and maintenance.

#include <fmt/format.h>

#include "k8s/fields/timestamp.h"
#include "k8s/objects/maintenance_codec.h"
#include "k8s/objects/queue_codec.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {
namespace {

// Kubernetes keeps times in whole seconds.
constexpr Millis kRounding{1000};

}  // namespace

void SimulatedStore::put_queue(const std::string& name, const StoredQueue& queue) {
  cluster_.queues[name] = queue;
  std::string spec =
      fmt::format(R"("guarantee":{{"nvidia.com/gpu":{}}},"limit":{{"nvidia.com/gpu":{}}})",
                  queue.guarantee, queue.limit);
  if (queue.max_run_seconds > 0) {
    spec += fmt::format(R"(,"maxRunTime":"{}s")", queue.max_run_seconds);
  }
  if (queue.budget_gpu_seconds > 0) {
    spec += fmt::format(R"(,"budget":{{"gpuHours":"{}m","window":"24h"}})",
                        queue.budget_gpu_seconds * 1000 / 3600);
  }
  if (!queue.idle_action.empty()) {
    spec += fmt::format(R"(,"idle":{{"after":"{}s","action":"{}"}})", StoredQueue::kIdleSeconds,
                        queue.idle_action);
  }
  put_object(std::string(kQueuesPath), name, fmt::format(R"("spec":{{{}}})", spec));
}

void SimulatedStore::put_window(const std::string& node, Millis start, Millis length) {
  StoredNode& stored = cluster_.nodes.at(node);
  start -= Millis(start.count() % 1000);
  stored.window = {start, start + length};
  stored.window_created_at = now_;
  put_object(std::string(kMaintenanceWindowsPath), node,
             fmt::format(R"("spec":{{"nodes":["{}"],"startTime":"{}","duration":"{}s"}})", node,
                         format_timestamp(start), length.count() / 1000));
}

void SimulatedStore::save_checkpoint(const std::string& pod) {
  cluster_.pods.at(pod).checkpointed_at = now_;
  announce_pod(pod, "MODIFIED");
}

void SimulatedStore::set_idle(const std::string& pod, bool is_idle) {
  std::optional<Millis>& since = cluster_.pods.at(pod).idle_since;
  since = is_idle ? std::optional(since.value_or(now_)) : std::nullopt;
}

void SimulatedStore::take_warning(const std::string& name, const Json& annotations) {
  StoredPod& pod = cluster_.pods.at(name);
  if (!pod.evict_at) pod.warned_at = now_;
  pod.evict_at = parse_timestamp(annotations["kerf.dev/evict-at"].text());
  pod.evict_cause = annotations["kerf.dev/evict-cause"].text();
  check_warning(name, pod);
  announce_pod(name, "MODIFIED");
}

void SimulatedStore::check_warning(const std::string& name, const StoredPod& pod) {
  const auto queue = cluster_.queues.find(pod.spec.queue);
  if (pod.evict_cause == "idle" &&
      (queue == cluster_.queues.end() || queue->second.idle_action.empty())) {
    violation_ = name + " is warned for idleness, which its queue allows";
  }
  // A scheduler that has not seen the bind yet counts from its decision.
  if (pod.evict_cause != "time_limit" || pod.bound_at < reliable_from_) return;
  const Millis started = pod.spec.gang.empty() ? pod.bound_at : first_bound_at_.at(pod.spec.gang);
  if (started >= reliable_from_ &&
      (queue == cluster_.queues.end() || queue->second.max_run_seconds == 0 ||
       *pod.evict_at + (kRounding * 2) <
           started + (Millis(1000) * queue->second.max_run_seconds))) {
    violation_ = name + " is to be ended before its time limit";
  }
}

void SimulatedStore::check_notice(const std::string& name, const StoredPod& pod) {
  const Millis notice = Millis(1000) * pod.spec.notice_seconds;
  if (notice == Millis() || now_ < reliable_from_ + notice ||
      records_.back().is_of_incomplete_gang) {
    return;
  }
  // A checkpoint ends a notice early, and a time limit may be shorter than the notice.
  if (pod.evict_at &&
      (pod.checkpointed_at >= pod.warned_at - kNewsDelay || pod.evict_cause == "time_limit")) {
    return;
  }
  if (!pod.evict_at || now_ + kRounding < pod.warned_at + notice - kRounding) {
    violation_ = name + " is evicted without its notice";
  }
}

void SimulatedStore::check_window(const std::string& name, const StoredPod& pod) {
  const StoredNode& node = cluster_.nodes.at(pod.node);
  if (!node.window || may_be_unseen(node.window_created_at) || node.window->second <= now_) return;
  const auto queue = cluster_.queues.find(pod.spec.queue);
  const int seconds = pod.spec.run_seconds > 0 || queue == cluster_.queues.end()
                          ? pod.spec.run_seconds
                          : queue->second.max_run_seconds;
  if (seconds == 0 || now_ + (Millis(1000) * seconds) > node.window->first + kNewsDelay) {
    violation_ =
        fmt::format("{} is bound to {}, and would run into its maintenance", name, pod.node);
  }
}

}  // namespace kerf::test
