#include "scheduler/cache/scheduler_cache.h"

#include <algorithm>
#include <tuple>

#include "base/containers.h"
#include "scheduler/cache/rebooking.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {

void SchedulerCache::put_node(Node node) {
  std::optional<GpuHolders> holders = std::exchange(node.holders, std::nullopt);
  auto id = ledger_->find_node(node.name);
  bool changed = false;
  if (id && ledger_->node(*id).resources != node.resources) {
    ledger_->set_resources(*id, node.resources);
    changed = changes_.quota_is_stale = true;
  }
  if (id && ledger_->node(*id).gpu_resources != node.gpu_resources) {
    ledger_->set_gpu_resources(*id, node.gpu_resources);
    changed = true;
  }
  if (!id || ledger_->node(*id) != node) {
    id = ledger_->put_node(std::move(node));
    lose_nominations(*id);
    changed = changes_.nodes_changed = true;
  }
  const auto known = holders_.extract(*id);
  changed |= known.empty() ? holders.has_value() : known.mapped() != holders;
  if (holders) holders_.emplace(*id, std::move(*holders));
  if (!changed) return;
  rebook_node(*id);
  changes_.freed_nodes.insert(*id);
}

void SchedulerCache::remove_node(const std::string& name) {
  const auto node = ledger_->find_node(name);
  if (!node) return;
  for (const Booking& booking : ledger_->bookings(*node)) {
    changes_.departed.push_back(booking.constraints);
  }
  ledger_->remove_node(*node);
  holders_.erase(*node);
  lose_nominations(*node);
  changes_.freed_nodes.erase(*node);
  changes_.nodes_changed = true;
}

Node SchedulerCache::copy_of(NodeId node) const {
  Node copy = ledger_->node(node);
  if (const GpuHolders* holders = find_or_null(holders_, node)) copy.holders = *holders;
  return copy;
}

void SchedulerCache::set_unused_claim(const std::string& claim, const MaybeAllocation& allocation) {
  const auto old = unused_claims_.find(claim);
  if (old != unused_claims_.end()) {
    if (old->second == allocation) return;
    count_unused({.claim = claim, .allocation = old->second}, -1);
    unused_claims_.erase(old);
  }
  if (!allocation) return;
  unused_claims_.emplace(claim, *allocation);
  count_unused({.claim = claim, .allocation = allocation}, 1);
}

void SchedulerCache::count_unused(const ResourceClaimUse& use, int sign) {
  if (sign < 0) changes_.departed.emplace_back(PodConstraints{.resource_claims = {use}});
  const std::string& name = (*use.allocation)->available_on.node;
  if (name.empty()) {
    ledger_->hold_unbooked(use, sign);
    return;
  }
  PodConstraints constraints = *unused_by_node_name_[name];
  if (sign > 0) {
    constraints.resource_claims.push_back(use);
  } else {
    std::erase(constraints.resource_claims, use);
  }
  unused_by_node_name_[name] = Shared(std::move(constraints));
  if (unused_by_node_name_[name].is_default()) unused_by_node_name_.erase(name);
  const auto node = ledger_->find_node(name);
  if (!node) return;
  rebook_node(*node);
  if (sign < 0) changes_.freed_nodes.insert(*node);
}

void SchedulerCache::forget_holder(NodeId node, const std::string& uid) {
  if (GpuHolders* holders = find_or_null(holders_, node)) holders->erase(uid);
}

void SchedulerCache::lose_nominations(NodeId node) {
  for (const Booking& nomination : nominations_on(node)) {
    changes_.lost_nominations.push_back(nomination.pod);
  }
  nominations_.erase(node);
}

GpuAllocations SchedulerCache::recorded_gpus_of(PodId id, NodeId node) const {
  return allocations_named(ledger_->node(node), pods_.at(id).gpu_uuids, request_of(id).gpu);
}

Pod SchedulerCache::as_pending(PodId id) const {
  const Entry& entry = pods_.at(id);
  return {.request = request_of(id),
          .priority = entry.priority,
          .created = entry.since,
          .constraints = entry.constraints,
          .nominated_node = entry.node};
}

void SchedulerCache::add(PodId id, Entry&& entry) {
  with_run_time_ += entry.constraints->scheduling->run_time ? 1 : 0;
  with_checkpoints_ += entry.constraints->scheduling->checkpointed_at ? 1 : 0;
  changes_.arrived.push_back(entry.constraints);
  by_node_name_[entry.node].insert(id);
  if (const auto name = compute_domain_of(entry.constraints->resource_claims); !name.empty()) {
    by_compute_domain_[std::string(name)].insert(id);
  }
  pods_.emplace(id, std::move(entry));
}

void SchedulerCache::place(std::span<const Assignment> assignments,
                           std::span<const Shared<BindingRecord>> binding_records, Millis now) {
  Transaction transaction(*ledger_);
  std::set<NodeId> to_rebook;
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    const NodeId node = assignments[i].decision.node;
    if (assignments[i].reservation) to_rebook.insert(node);
    for (const Booking& nomination : nominations_on(node)) {
      if (nomination.state != BookingState::kBackfillReserved) continue;
      if (ledger_->find_booking(node, nomination.pod) != nullptr) {
        transaction.release(nomination.pod, node);
      }
      to_rebook.insert(node);
    }
    book_assignment(assignments[i], binding_records[i], now, transaction);
  }
  transaction.commit();
  // Rebooking may move a pod whose GPUs were guessed, so it must not happen between two
  // assignments.
  for (const NodeId node : to_rebook) rebook_node(node);
}

void SchedulerCache::book_assignment(const Assignment& assignment,
                                     Shared<BindingRecord> binding_record, Millis now,
                                     Transaction& transaction) {
  const auto& [member, decision, reservation] = assignment;
  const Pod& pod = *member->pod;
  Booking booking = booking_for(member->id, pod, decision);
  booking.since = now;
  std::optional<Booking> left;
  // An earlier member of the job may have used the reservation up.
  if (const Booking* reserved =
          reservation ? ledger_->find_booking(decision.node, *reservation) : nullptr) {
    if (is_reusable(*reserved->constraints)) left = remainder_after(*reserved, booking);
    transaction.release(*reservation, decision.node);
  }
  transaction.place(decision.node, booking);
  if (left) transaction.record(decision.node, *left);

  const Node& node = ledger_->node(decision.node);
  Entry entry{node.name,
              {},
              booking.constraints,
              std::move(binding_record),
              now,
              requests_.acquire(pod.request),
              pod.priority};
  for (const GpuAllocation& allocation :
       std::span(decision.gpus).first(decision.gpus.size() - decision.claimed)) {
    entry.gpu_uuids.push_back(device_id_of(node, allocation));
  }
  add(member->id, std::move(entry));
}

void SchedulerCache::put(PodId id, BoundPod bound_pod) {
  bool marked_terminating = false;
  if (Entry* known = find_or_null(pods_, id)) {
    Entry& old = *known;
    // A pod may be bound long after it was assumed, and its time limit counts from the bind.
    const Millis since = std::max(old.since, bound_pod.since);
    if (std::tie(old.node, requests_[old.request], old.gpu_uuids, old.constraints, old.starting,
                 old.priority, old.binding_record) ==
        std::tie(bound_pod.node, bound_pod.request, bound_pod.gpu_uuids, bound_pod.constraints,
                 bound_pod.starting, bound_pod.priority, bound_pod.binding_record)) {
      // A change of the pod's phase or start frees no room, so no waiting pod has to be requeued.
      bool has_changed = std::exchange(old.pending, bound_pod.pending) != bound_pod.pending;
      has_changed |= std::exchange(old.since, since) != since;
      if (const auto node = has_changed ? ledger_->find_node(old.node) : std::nullopt) {
        rebook_node(*node);
      }
      return;
    }
    marked_terminating = old.marked_terminating;
    if (old.node == bound_pod.node) bound_pod.since = since;
  }
  erase(id);
  const auto node = ledger_->find_node(bound_pod.node);
  add(id,
      {std::move(bound_pod.node), std::move(bound_pod.gpu_uuids), std::move(bound_pod.constraints),
       std::move(bound_pod.binding_record), bound_pod.since, requests_.acquire(bound_pod.request),
       bound_pod.priority, bound_pod.starting, marked_terminating, bound_pod.pending});
  changes_.quota_is_stale |= !node;
  if (!node) return;

  const NodeState before = ledger_->state(*node);
  rebook_node(*node);
  // A pod whose GPUs were guessed may have been moved off a GPU, which frees that GPU.
  const auto has_not_grown = [](const GpuState& now, const GpuState& then) {
    return now.free <= then.free && now.free_mebibytes <= then.free_mebibytes &&
           (now.instances == then.instances || now.free < then.free);
  };
  if (!std::ranges::equal(ledger_->state(*node).gpus, before.gpus, has_not_grown)) {
    changes_.freed_nodes.insert(*node);
  }
}

void SchedulerCache::erase(PodId id) {
  const auto known = pods_.extract(id);
  if (known.empty()) return;
  const Entry& pod = known.mapped();
  requests_.release(pod.request);
  with_run_time_ -= pod.constraints->scheduling->run_time ? 1 : 0;
  with_checkpoints_ -= pod.constraints->scheduling->checkpointed_at ? 1 : 0;
  changes_.departed.push_back(pod.constraints);
  erase_from_group(by_node_name_, pod.node, id);
  erase_from_group(by_compute_domain_, compute_domain_of(pod.constraints->resource_claims), id);
  const auto node = ledger_->find_node(pod.node);
  changes_.quota_is_stale |= !node;
  if (!node) return;
  rebook_node(*node);
  changes_.freed_nodes.insert(*node);
}

void SchedulerCache::set_run_time(PodId id, Shared<PodConstraints> constraints) {
  Entry& pod = pods_.at(id);
  with_run_time_ +=
      (constraints->scheduling->run_time ? 1 : 0) - (pod.constraints->scheduling->run_time ? 1 : 0);
  pod.constraints = std::move(constraints);
  const auto node = ledger_->find_node(pod.node);
  if (!node) return;
  rebook_node(*node);
  changes_.freed_nodes.insert(*node);
}

std::vector<PodId> SchedulerCache::all_pods() const {
  std::vector<PodId> all;
  all.reserve(pods_.size());
  for (const auto& [id, pod] : pods_) all.push_back(id);
  std::ranges::sort(all);
  return all;
}

void SchedulerCache::set_terminating(PodId id, bool marked_terminating) {
  Entry& pod = pods_.at(id);
  pod.marked_terminating = marked_terminating;
  const auto node = ledger_->find_node(pod.node);
  if (!node) return;
  if (pod.constraints->scheduling->reservation) {
    rebook_node(*node);
    return;
  }
  Booking booking = *ledger_->find_booking(*node, id);
  booking.state = pod.is_terminating() ? BookingState::kTerminating : BookingState::kRunning;
  Transaction transaction(*ledger_);
  transaction.release(id, *node);
  transaction.record(*node, booking);
  transaction.commit();
}

std::vector<Quota::OrphanedPod> SchedulerCache::orphaned_pods() const {
  std::vector<Quota::OrphanedPod> orphaned_pods;
  // These come in hash order, which is harmless because they are only summed.
  for (const auto& [node, pods] : by_node_name_) {
    if (ledger_->find_node(node)) continue;
    for (const PodId id : pods) orphaned_pods.push_back({&request_of(id), &*constraints_of(id)});
  }
  return orphaned_pods;
}

const std::set<PodId>& SchedulerCache::pods_of_compute_domain(std::string_view name) const {
  static const std::set<PodId> none;
  const std::set<PodId>* pods = find_or_null(by_compute_domain_, name);
  return pods != nullptr ? *pods : none;
}

void SchedulerCache::add_nomination(NodeId node, Booking booking) {
  Transaction transaction(*ledger_);
  transaction.record(node, booking);
  transaction.commit();
  nominations_[node].push_back(std::move(booking));
}

void SchedulerCache::remove_nomination(NodeId node, PodId pod) {
  const auto on_node = nominations_.find(node);
  const auto is_its_own = [pod](const Booking& nomination) { return nomination.pod == pod; };
  if (on_node == nominations_.end() || std::erase_if(on_node->second, is_its_own) == 0) return;
  if (on_node->second.empty()) nominations_.erase(on_node);
  Transaction transaction(*ledger_);
  changes_.departed.push_back(ledger_->find_booking(node, pod)->constraints);
  transaction.release(pod, node);
  transaction.commit();
  changes_.freed_nodes.insert(node);
}

std::span<const Booking> SchedulerCache::nominations_on(NodeId node) const {
  const auto on_node = nominations_.find(node);
  return on_node != nominations_.end() ? std::span(on_node->second) : std::span<const Booking>();
}

void SchedulerCache::clear_pod_and_node_changes() {
  changes_.nodes_changed = false;
  changes_.arrived.clear();
  changes_.departed.clear();
}

void SchedulerCache::rebook_node(NodeId node) {
  const std::string& name = ledger_->node(node).name;
  std::vector<PodToBook> pods_to_book;
  if (const auto* pods = find_or_null(by_node_name_, name)) {
    for (const PodId id : *pods) {
      const Entry& pod = pods_.at(id);
      const BookingState live_state = pod.constraints->scheduling->reservation
                                          ? BookingState::kReserved
                                          : BookingState::kRunning;
      pods_to_book.push_back({id, &requests_[pod.request], pod.gpu_uuids, &pod.constraints,
                              pod.starting, pod.priority, pod.since,
                              pod.is_terminating() ? BookingState::kTerminating : live_state,
                              &*pod.binding_record, pod.pending});
    }
  }
  UnknownPods unknown_pods{find_or_null(holders_, node)};
  if (const auto* unused = find_or_null(unused_by_node_name_, name)) unknown_pods.claims = *unused;
  rebook(*ledger_, node, pods_to_book, unknown_pods, nominations_on(node));
}

}  // namespace kerf
