#include "k8s/informers/cluster_view.h"

#include <algorithm>

#include "base/containers.h"
#include "base/log.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/claim_codec.h"

namespace kerf {
namespace {

// Holds a pod that is gated, or that the webhook should have rewritten and did not.
void hold_if_not_schedulable(PodObject& pod) {
  if (pod.gated) {
    pod.pod.hold = hold_for_scheduling_gates();
  } else if (const std::string* dialect =
                 pod.pod.constraints->scheduling->other_scheduler ? nullptr : pod.dialect()) {
    pod.pod.hold = {
        Reason::kMissedWebhook,
        fmt::format("It asks for a GPU by {}, which Kerf's webhook has to rewrite when the "
                    "pod is created, and it did not. Check the webhook, then create the "
                    "pod again.",
                    *dialect)};
  }
}

}  // namespace

ObjectRef ref_of(const PodObject& pod) {
  return {pod.name_space(), pod.pod.name, pod.uid,
          pod.is_a_reservation() ? pod.resource_version : ""};
}

void ClusterView::changed(const WatchedKind& kind, WatchedObject&& object) {
  if (auto* pod = std::get_if<PodObject>(&object.value)) {
    if (object.problem) {
      pod->pod.hold = {Reason::kInvalid, object.problem->message};
    } else if (kind.id == KindId::kPods) {
      hold_if_not_schedulable(*pod);
    }
    pod_changed(std::move(*pod));
  } else if (auto* node = std::get_if<Node>(&object.value)) {
    node_changed(std::move(*node), object.problem);
  } else if (auto* owner = std::get_if<Owner>(&object.value)) {
    owner_changed(std::move(*owner));
  } else if (auto* priority_class = std::get_if<PriorityClass>(&object.value)) {
    if (!object.problem) workloads_.put_priority_class(std::move(*priority_class));
  } else if (object.problem) {
    log::warn("ignoring {} {}: {}", kind.object_kind->kind, name_of(object.json),
              object.problem->message);
    add(event::ObjectRemoved{std::get<ClusterObject>(std::move(object.value))});
  } else {
    object_changed(kind, std::get<ClusterObject>(std::move(object.value)), object.json);
  }
}

void ClusterView::removed(const WatchedKind& kind, const std::string& key) {
  if (kind.object_kind != nullptr) {
    object_removed(*kind.object_kind, key);
  } else if (kind.workload_kind != nullptr) {
    workloads_.erase_owner(*kind.workload_kind, key);
  } else if (kind.id == KindId::kPriorityClasses) {
    workloads_.erase_priority_class(key);
  } else if (kind.id == KindId::kNodes) {
    node_removed(key);
  } else {
    pod_removed(key);
  }
}

void ClusterView::node_changed(Node&& node, const std::optional<JsonProblem>& problem) {
  if (problem) {
    log::warn("placing nothing on node {}: {}", node.name, problem->message);
    node_removed(node.name);
    return;
  }
  has_agent_[node.name] |= node.holders.has_value();
  add(event::NodeChanged{std::move(node)});
}

void ClusterView::node_removed(const std::string& name) {
  has_agent_.erase(name);
  add(event::NodeRemoved{name});
}

void ClusterView::pod_changed(PodObject&& pod) {
  const bool bound = !pod.node_name.empty();
  const auto known = pods_by_uid_.find(pod.uid);
  // A pod never loses its node, so this version is stale.
  if (!bound && known != pods_by_uid_.end() && known->second.bound) return;
  const bool wants_kerf =
      !pod.pod.constraints->terminating && pod.scheduler_name != names::kStandInScheduler &&
      (scope_ == Scope::kEveryPod || (pod.scheduler_name == names::kScheduler && !pod.gated));
  if (pod.failed && known != pods_by_uid_.end()) note_if_lost(known->second, pod);
  // A bound pod that is terminating still holds its room, and a gated one is still in its gang.
  const bool is_only_gated =
      pod.gated && pod.scheduler_name == names::kScheduler && !pod.pod.constraints->terminating;
  if (pod.finished || (!bound && !wants_kerf && !is_only_gated)) {
    pod_removed(pod.uid);
    return;
  }
  const bool is_tracked = workloads_.put_pod(pod.uid, pod);
  if (!bound && !wants_kerf) {
    withdraw_pod(pod.uid);
    return;
  }
  if (is_tracked) pod.pod = workloads_.resolved(pod.uid);

  const auto [entry, is_new] = pods_by_uid_.try_emplace(pod.uid, KnownPod{PodId(next_id_)});
  if (is_new) ++next_id_;
  if (pod.pod.constraints->terminating) {
    refs_.erase(entry->second.id);
  } else {
    refs_[entry->second.id] = ref_of(pod);
  }
  if (!bound) {
    note_pending(entry->second, std::move(pod));
    return;
  }
  note_bound(entry->second, pod);
  if (pod.pod.constraints->terminating) note_if_lost(entry->second, pod);
  entry->second.latest = is_tracked ? std::make_unique<PodObject>(std::move(pod)) : nullptr;
}

void ClusterView::note_if_lost(KnownPod& known, const PodObject& pod) {
  const Membership* membership = workloads_.membership_of(pod.uid);
  if (known.bound && membership != nullptr && !membership->gang.empty() &&
      !std::exchange(known.is_lost, true)) {
    add(event::PodLost{known.id});
  }
}

void ClusterView::owner_changed(Owner&& owner) {
  const std::string name =
      fmt::format("{} {}/{}", owner.ref.kind, owner.name_space, owner.ref.name);
  const std::string warning = owner.warning;
  if (workloads_.put_owner(std::move(owner)) && !warning.empty()) {
    log::warn("{}: {}", name, warning);
  }
}

// Tells the engine what has followed from changes to owners, PodGroups and other members of a gang.
void ClusterView::follow_workloads() {
  WorkloadTracker::Changes changes = workloads_.take_changes();
  for (PodGroup& group : changes.groups) add(event::ObjectChanged{std::move(group)});
  for (const std::string& uid : changes.pods) {
    KnownPod* known = find_or_null(pods_by_uid_, uid);
    if (known == nullptr) continue;
    if (known->bound) {
      known->latest->pod = workloads_.resolved(uid);
      note_bound(*known, *known->latest);
    } else {
      PodObject pod = pending_.at(known->id).object;
      pod.pod = workloads_.resolved(uid);
      note_pending(*known, std::move(pod));
    }
  }
  for (std::string& name : changes.removed_groups) {
    add(event::ObjectRemoved{PodGroup{std::move(name)}});
  }
}

void ClusterView::set_awaited(KnownPod& known, const std::string& uid,
                              std::optional<AwaitedOwner> owner) {
  if (known.awaited == owner) return;
  if (known.awaited) erase_from_group(awaited_, *known.awaited, uid);
  known.awaited = std::move(owner);
  if (!known.awaited) return;
  if (!awaits(*known.awaited)) newly_awaited_.push_back(*known.awaited);
  awaited_[*known.awaited].insert(uid);
}

void ClusterView::stop_awaiting(const AwaitedOwner& owner) {
  const auto awaited = awaited_.extract(owner);
  if (awaited.empty()) return;
  for (const std::string& uid : awaited.mapped()) {
    KnownPod& known = pods_by_uid_.at(uid);
    known.awaited.reset();
    known.is_announced = true;
    announce_pending(known.id, pending_.at(known.id).object.pod);
  }
}

void ClusterView::pod_removed(const std::string& uid) {
  workloads_.erase_pod(uid);
  withdraw_pod(uid);
}

void ClusterView::withdraw_pod(const std::string& uid) {
  const auto known = pods_by_uid_.extract(uid);
  if (known.empty()) return;
  set_awaited(known.mapped(), uid, std::nullopt);
  const PodId id = known.mapped().id;
  pending_.erase(id);
  refs_.erase(id);
  announce_kai_pods(kai_groups_.erase(uid));
  if (needs_handover(known.mapped())) {
    add(event::PodTerminating{id});
    handovers_.emplace_back(clock_->now() + kHandover, id);
  } else {
    add(event::PodRemoved{id});
  }
}

bool ClusterView::needs_handover(const KnownPod& pod) const {
  if (pod.has_claims || !pod.tier_node.empty()) return true;
  if (pod.gpu_node.empty()) return false;
  // A node runs on while its Node is missing, and may come back with an agent at any moment.
  const auto node = has_agent_.find(pod.gpu_node);
  return node == has_agent_.end() || node->second;
}

void ClusterView::note_bound(KnownPod& known, const PodObject& pod) {
  known.bound = true;
  set_awaited(known, pod.uid, std::nullopt);
  known.has_claims = !pod.pod.constraints->resource_claims.empty();
  pending_.erase(known.id);
  if ((known.has_claims || !pod.gpu_containers.empty()) && !pod.is_a_reservation()) {
    known.gpu_node = pod.node_name;
  }
  if (pod.pod.constraints->scheduling->tier != Tier::kProduction && !pod.is_a_reservation()) {
    known.tier_node = pod.node_name;
  }
  if (KaiGpuGroups::concerns(pod)) {
    announce_kai_pods(kai_groups_.put(pod.uid, pod));
    add(event::PodBound{known.id, kai_groups_.bound_pod_of(pod.uid)});
  } else {
    announce_kai_pods(kai_groups_.erase(pod.uid));
    add(event::PodBound{known.id, pod.as_bound_pod()});
  }
}

void ClusterView::announce_kai_pods(const std::set<std::string>& uids) {
  for (const std::string& uid : uids) {
    add(event::PodBound{pods_by_uid_.at(uid).id, kai_groups_.bound_pod_of(uid)});
  }
}

void ClusterView::announce_pending(PodId id, Pod pod) {
  if (auto limitation = limitation_for(pod, features_); limitation && limitation->is_certain) {
    pod.hold = std::move(limitation->hold);
  }
  add(event::PodPending{id, std::move(pod)});
}

void ClusterView::set_claims_served(bool is_served) {
  using ClaimApi = ClusterFeatures::ClaimApi;
  const ClaimApi before =
      std::exchange(features_.claim_api, is_served ? ClaimApi::kServed : ClaimApi::kNotServed);
  if ((before == ClaimApi::kNotServed) == !is_served) return;
  std::vector<PodId> with_claims;
  for (const auto& [id, pod] : pending_) {
    if (!pod.object.pod.constraints->resource_claims.empty() &&
        pods_by_uid_.at(pod.object.uid).is_announced) {
      with_claims.push_back(id);
    }
  }
  std::ranges::sort(with_claims);
  for (const PodId id : with_claims) announce_pending(id, pending_.at(id).object.pod);
}

void ClusterView::note_pending(KnownPod& known, PodObject pod) {
  const Membership* membership = workloads_.membership_of(pod.uid);
  if (!known.is_announced && scope_ == Scope::kKerfsPods && membership != nullptr &&
      !membership->missing_owner.kind.empty()) {
    set_awaited(known, pod.uid, AwaitedOwner{pod.name_space(), membership->missing_owner});
  } else {
    set_awaited(known, pod.uid, std::nullopt);
    known.is_announced = true;
    announce_pending(known.id, pod.pod);
  }
  const auto [entry, is_new] = pending_.try_emplace(known.id);
  if (is_new) entry->second.seen_at = clock_->now();
  entry->second.object = std::move(pod);
}

void ClusterView::object_changed(const WatchedKind& kind, ClusterObject&& object,
                                 const Json& json) {
  if (auto* claim = std::get_if<ResourceClaim>(&object)) {
    announce_claim(claims_.put_watched(std::move(*claim), json));
    return;
  }
  if (auto* load = std::get_if<NodeLoad>(&object)) {
    // A node whose clock is ahead must not keep its measurement from expiring.
    load->measured_at = std::min(load->measured_at, clock_->now());
    const Millis expiry = loads_expire_at_[load->name] = load->measured_at + kLoadExpiry;
    if (expiry <= clock_->now()) {
      add(event::ObjectRemoved{std::move(object)});
      return;
    }
  }
  if (const auto* group = std::get_if<PodGroup>(&object)) workloads_.put_group(*group);
  if (std::holds_alternative<DeviceClass>(object)) claims_.put_class(json);
  if (std::holds_alternative<ResourceSlice>(object)) claims_.put_slice(json);
  warn_once(*kind.object_kind, json, kind.object_kind->warning(json));
  // Kerf reports an invalid Queue in its status, but writes no status to another system's quota.
  const auto* queue = std::get_if<Queue>(&object);
  if (queue != nullptr && !queue->problem.empty() && !kind.is_kerfs_own) {
    log::warn("{} {} is invalid: {}", kind.object_kind->kind, queue->name, queue->problem);
  }
  add(event::ObjectChanged{std::move(object)});
}

// Controllers rewrite an object's status often, and that is no reason to repeat a warning.
void ClusterView::warn_once(const ObjectKind& kind, const Json& object, std::string warning) {
  if (warning.empty()) return;
  const std::string name =
      object["metadata"]["namespace"].exists() ? namespaced_name_of(object) : name_of(object);
  std::string& last = warnings_[{&kind, name}];
  if (last != warning) log::warn("{} {}: {}", kind.kind, name, warning);
  last = std::move(warning);
}

void ClusterView::object_removed(const ObjectKind& kind, const std::string& name) {
  warnings_.erase({&kind, name});
  ClusterObject object = kind.named(name);
  if (const auto* group = std::get_if<PodGroup>(&object)) workloads_.erase_group(group->name);
  if (std::holds_alternative<ResourceSlice>(object)) claims_.erase_slice(name);
  if (std::holds_alternative<ResourceClaim>(object)) claims_.erase(name);
  if (std::holds_alternative<DeviceClass>(object)) claims_.erase_class(name);
  add(event::ObjectRemoved{std::move(object)});
}

void ClusterView::claim_written(const Json& object) {
  ResourceClaim claim = decode_resource_claim(object);
  if (!object.take_problem()) announce_claim(claims_.put_written(std::move(claim), object));
}

void ClusterView::claim_is_being_written(const std::string& name,
                                         const MaybeAllocation& allocation) {
  announce_claim(claims_.set_being_written(name, allocation));
}

void ClusterView::announce_claim(const ClaimRecords::Record* claim) {
  if (claim != nullptr) add(event::ObjectChanged{claim->for_the_engine()});
}

std::vector<Event> ClusterView::take_events() {
  follow_workloads();
  for (; !handovers_.empty() && handovers_.front().first <= clock_->now(); handovers_.pop_front()) {
    add(event::PodRemoved{handovers_.front().second});
  }
  if (const Millis now = clock_->now(); now >= next_expiry_check_) {
    next_expiry_check_ = now + Millis(1000);
    std::erase_if(loads_expire_at_, [&](const auto& entry) {
      if (entry.second <= now) add(event::ObjectRemoved{NodeLoad{entry.first}});
      return entry.second <= now;
    });
  }
  return std::exchange(events_, {});
}

const ObjectRef* ClusterView::find_ref(PodId id) const {
  const auto entry = refs_.find(id);
  return entry != refs_.end() ? &entry->second : nullptr;
}

const ObjectRef* ClusterView::find_tier_pod(const std::string& uid, const std::string& node) const {
  const auto known = pods_by_uid_.find(uid);
  return known != pods_by_uid_.end() && known->second.tier_node == node ? find_ref(known->second.id)
                                                                        : nullptr;
}

const ObjectRef* ClusterView::find_gpu_pod(const std::string& uid, const std::string& node) const {
  const auto known = pods_by_uid_.find(uid);
  return known != pods_by_uid_.end() && known->second.gpu_node == node ? find_ref(known->second.id)
                                                                       : nullptr;
}

PendingPod* ClusterView::find_pending(PodId id) {
  const auto entry = pending_.find(id);
  return entry != pending_.end() ? &entry->second : nullptr;
}

}  // namespace kerf
