#include "scheduler/limits/queue_isolation.h"

#include <algorithm>
#include <utility>

namespace kerf {
namespace {

void set_isolation(Request& request, Isolation isolation) {
  if (request.extras->isolation == isolation) return;
  edit_shared(request.extras, [isolation](GpuExtras& extras) { extras.isolation = isolation; });
}

}  // namespace

void QueueIsolation::apply_to(Pod& pod) const {
  if (pod.request.extras->isolation == Isolation::kMig) return;
  const Quota& quota = *deps_.quota;
  const bool is_required = is_in_use_ &&
                           (pod.request.has_share() || !pod.constraints->resource_claims.empty()) &&
                           quota.tree()[quota.queue_of(*pod.constraints)].requires_mig;
  set_isolation(pod.request, is_required ? Isolation::kMigByQueue : Isolation::kNone);
}

void QueueIsolation::apply_to(BoundPod& pod) {
  if (pod.request.has_share() && !pod.request.is_isolated() &&
      std::ranges::any_of(pod.gpu_uuids, is_placement_id)) {
    set_isolation(pod.request, Isolation::kMigByQueue);
  }
}

void QueueIsolation::on_queues_changed() {
  const QueueTree& tree = deps_.quota->tree();
  const auto requires_mig = [&tree](QueueId id) { return tree[id].requires_mig; };
  const bool was_in_use =
      std::exchange(is_in_use_, std::ranges::any_of(tree.top_down(), requires_mig));
  if (!was_in_use && !is_in_use_) return;
  std::vector<SchedulingQueue::WaitingPod> waiting = deps_.queue->waiting_pods();
  std::ranges::sort(waiting, {}, [](const auto& one) { return one.queued.id; });
  for (const auto& [queued, queue, why] : waiting) {
    Pod pod = *queued.pod;
    apply_to(pod);
    if (pod.request == queued.pod->request) continue;
    deps_.nominator->clear_and_requeue(queued.id);
    deps_.queue->put(queued.id, std::move(pod), queue);
  }
}

}  // namespace kerf
