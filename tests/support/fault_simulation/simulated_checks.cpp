// The part of SimulatedStore that checks each bind.

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "support/fault_simulation/plain_scan.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {

bool SimulatedStore::may_be_unseen(std::optional<Millis> changed_at) const {
  return changed_at && now_ < std::max(*changed_at + kNewsDelay, reliable_from_);
}

int SimulatedStore::use_of(const std::string& queue, bool with_reservations) const {
  const auto counts = [with_reservations](const StoredPod& pod) {
    return !pod.has_lost_a_gpu && (with_reservations || !pod.spec.is_reservation);
  };
  return UseOfQueue(PodsHoldingRoom(cluster_, counts), queue);
}

bool SimulatedStore::is_over_committed(const std::string& node, bool with_reservations) const {
  const auto counts = [&](const StoredPod& pod) {
    if (pod.spec.is_reservation) {
      return with_reservations && !(pod.spec.is_reusable && IsTaken(cluster_, pod));
    }
    return !pod.spec.is_foreign && !pod.is_on_other_gpus;
  };
  const FreeRoom left(cluster_, PodsHoldingRoom(cluster_, counts), node);
  const int cores_lost = StoredNode::kCores - cluster_.nodes.at(node).cores;
  return left.cores + cores_lost < 0 || left.ports < 0 || std::ranges::min(left.milli) < 0;
}

void SimulatedStore::check_bind(const std::string& name, const StoredPod& pod) {
  if (is_over_committed(pod.node, false)) {
    violation_ = fmt::format("{} over-commits {}", name, pod.node);
  }
  const auto queue = cluster_.queues.find(pod.spec.queue);
  if (queue != cluster_.queues.end() && use_of(queue->first, false) > 1000 * queue->second.limit) {
    violation_ = fmt::format("{} passes the limit of {}", name, pod.spec.queue);
  }
  if (!pod.spec.only_node.empty() && pod.spec.only_node != pod.node) {
    violation_ = name + " is bound against its node selector";
  }
  if (!may_be_unseen(domains_changed_at_)) check_rules(name, pod);
  check_window(name, pod);

  const StoredNode& node = cluster_.nodes.at(pod.node);
  if (may_be_unseen(node.disturbed_at)) return;
  const auto is_a_pod = [](const StoredPod& other) { return !other.spec.is_reservation; };
  const FreeRoom left(cluster_, PodsHoldingRoom(cluster_, is_a_pod), pod.node);
  const auto is_unfit = [&](std::size_t gpu) {
    return node.gpus.at(gpu) != GpuHealth::kHealthy || left.milli.at(gpu) < 0;
  };
  // A kubelet admits a pod that requests no CPU even if the node has too little for the others.
  if ((pod.spec.cores > 0 && left.cores < 0) || std::ranges::any_of(pod.gpus, is_unfit)) {
    violation_ = fmt::format("{} is bound to room that {} no longer has", name, pod.node);
  }
}

void SimulatedStore::check_rules(const std::string& name, const StoredPod& pod) {
  if (!cluster_.nodes.at(pod.node).is_there) {
    violation_ = name + " is bound to a node that has gone";
    return;
  }
  const PodList others = PodsHoldingRoom(
      cluster_, [&pod](const StoredPod& one) { return &one != &pod && !one.spec.is_reservation; });
  if (!AntiAffinityAllows(cluster_, others, pod.spec, pod.node)) {
    violation_ = name + " is bound against an anti-affinity";
  }
  if (!TopologyAllows(cluster_, others, pod.spec, pod.node)) {
    violation_ = name + " is bound outside the zone of its gang or segment";
  }
  // Affinity and spread depend on the order of the binds, and a pod with a claim is bound later
  // than the pods that were decided with it.
  const auto may_be_overtaken = [&](const auto& entry) {
    const StoredPod& other = entry.second;
    return other.spec.by_claim && (other.waits() || &other == &pod);
  };
  if (!may_be_unseen(pod_left_at_) && std::ranges::none_of(cluster_.pods, may_be_overtaken) &&
      !AffinityAndSpreadAllow(cluster_, others, pod.spec, pod.node)) {
    violation_ = name + " is bound against its affinity or spread";
  }
}

}  // namespace kerf::test
