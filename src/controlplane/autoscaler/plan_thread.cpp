#include "controlplane/autoscaler/plan_thread.h"

#include <chrono>
#include <utility>

#include <sys/resource.h>
#include <unistd.h>

namespace kerf {

void PlanThread::start(std::optional<Snapshot> settings) {
  auto work = [this, events = std::exchange(unseen_, {}),
               snapshot = std::move(settings)]() mutable -> std::optional<ScaleUpPlan> {
    // On Linux, this lowers the priority of one thread.
    setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), 5);
    for (Event& event : events) observed_.apply(std::move(event));
    if (!snapshot) return std::nullopt;
    observed_.copy_into(*snapshot);
    const std::size_t running = snapshot->running.size();
    const std::vector<PodId> ids = observed_.waiting_ids();
    ScaleUpPlan plan = plan_scale_up(std::move(*snapshot));
    for (ScaleUpPlan::Note& note : plan.notes) {
      for (PodId& id : note.pods) id = ids[id.index() - running];
    }
    return plan;
  };
  result_ = std::async(std::launch::async, std::move(work));
}

std::optional<ScaleUpPlan> PlanThread::take_plan() {
  if (!is_busy() || result_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
    return std::nullopt;
  }
  return result_.get();
}

}  // namespace kerf
