#include "sim/run/checkpoint_reporter.h"

#include "base/containers.h"

namespace kerf {

void CheckpointReporter::add(PodId id, BoundPod pod, Millis now) {
  pods_[id] = std::move(pod);
  due_.emplace(now + interval_, id);
}

void CheckpointReporter::report(Millis now, const WorkStart& work_start_of,
                                std::vector<Event>& events) {
  while (!due_.empty() && due_.begin()->first <= now) {
    const PodId id = due_.extract(due_.begin()).value().second;
    BoundPod* pod = find_or_null(pods_, id);
    if (pod == nullptr) continue;
    const Millis saved_at = now - Millis((now - work_start_of(id)).count() % interval_.count());
    due_.emplace(saved_at + interval_, id);
    edit_scheduling(pod->constraints, [saved_at](SchedulingPolicy& scheduling) {
      scheduling.checkpointed_at = saved_at;
    });
    events.emplace_back(event::PodBound{id, *pod});
  }
}

}  // namespace kerf
