#include "k8s/workloads/workload_tracker.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "k8s/dialects/preemption_marks.h"

namespace kerf {
namespace {

// The versions of one kind share their keys. `name` is "namespace/name".
std::string owner_key(const WorkloadKind& kind, const std::string& name) {
  return fmt::format("{}.{}/{}", kind.resource, kind.group(), name);
}

template <typename Key>
void count_in(std::map<Key, int>& counts, const Key& key, int sign) {
  counts[key] += sign;
  if (counts[key] == 0) counts.erase(key);
}

// The queue that a pod or its owners name, with whether it is optional. Kerf's own labels come
// first.
std::pair<bool, std::string> named_queue(const SchedulingPolicy& own,
                                         const InheritedSettings& settings) {
  if (!own.queue.empty() && (!own.queue_is_optional || settings.queue.empty())) {
    return {own.queue_is_optional, own.queue};
  }
  if (!settings.queue.empty()) return {false, settings.queue};
  return {!settings.foreign_queue.empty(), settings.foreign_queue};
}

// Editing an owner or a PodGroup must not move running pods to another queue, or protect them.
void keep_settings_at_binding(const SchedulingPolicy& own,
                              const ExplicitSettings& explicit_settings,
                              SchedulingPolicy& scheduling) {
  if (!explicit_settings.at_binding) return;
  const SettingsAtBinding& settings = *explicit_settings.at_binding;
  const bool is_inherited =
      own.queue.empty() || (own.queue_is_optional && !settings.queue_is_optional);
  scheduling.queue = is_inherited ? settings.queue : own.queue;
  scheduling.queue_is_optional = is_inherited ? settings.queue_is_optional : own.queue_is_optional;
  scheduling.preemptibility = settings.preemptibility;
}

}  // namespace

bool WorkloadTracker::put_owner(Owner owner) {
  TrackedOwner& tracked =
      owners_[owner_key(*owner.kind, namespaced_name(owner.name_space, owner.ref.name))];
  tracked.is_deleted = false;
  if (tracked.owner == owner) return false;
  tracked.owner = std::move(owner);
  for (const std::string& key : std::vector(tracked.pods.begin(), tracked.pods.end())) {
    TrackedPod& pod = pods_.at(key);
    const Membership before = pod.membership;
    count_in_gang(key, pod, -1);
    link(key, pod);
    if (pod.membership != before) changed_pods_.insert(key);
  }
  return true;
}

void WorkloadTracker::erase_owner(const WorkloadKind& kind, const std::string& name) {
  const std::string key = owner_key(kind, name);
  TrackedOwner* tracked = find_or_null(owners_, key);
  if (tracked == nullptr || !tracked->owner) return;
  if (tracked->pods.empty()) {
    owners_.erase(key);
    return;
  }
  Owner last = *tracked->owner;
  last.is_winding_down = true;
  put_owner(std::move(last));
  tracked->is_deleted = true;
}

void WorkloadTracker::put_group(const PodGroup& group) {
  groups_[group.name] = {.name = group.name,
                         .queue = group.queue,
                         .priority_class = group.priority_class,
                         .preemptibility = group.preemptibility};
  if (gangs_.contains(group.gang())) changed_gangs_.insert(group.gang());
}

void WorkloadTracker::erase_group(const std::string& name) {
  const auto group = groups_.extract(name);
  if (group && gangs_.contains(group.mapped().gang())) changed_gangs_.insert(group.mapped().gang());
}

void WorkloadTracker::put_priority_class(PriorityClass priority_class) {
  const std::string name = priority_class.name;
  priority_classes_[name] = std::move(priority_class);
  note_priority_classes_changed();
}

void WorkloadTracker::erase_priority_class(const std::string& name) {
  priority_classes_.erase(name);
  note_priority_classes_changed();
}

void WorkloadTracker::note_priority_classes_changed() {
  for (const auto& [name, gang] : gangs_) changed_gangs_.insert(changed_gangs_.end(), name);
}

OwnerChain WorkloadTracker::chain_of(const TrackedPod& pod, std::vector<std::string>* keys) const {
  const PodConstraints& constraints = *pod.own.constraints;
  const auto lookup = [&](const WorkloadKind& kind, const OwnerRef& ref) -> const Owner* {
    const std::string key = owner_key(kind, namespaced_name(constraints.name_space, ref.name));
    if (keys != nullptr) keys->push_back(key);
    const TrackedOwner* tracked = find_or_null(owners_, key);
    return tracked != nullptr && tracked->owner ? &*tracked->owner : nullptr;
  };
  return OwnerChain::of(pod.controller, constraints.labels, *kinds_, lookup);
}

// Follows the pod's owners anew, and counts it in its gang.
void WorkloadTracker::link(const std::string& key, TrackedPod& pod) {
  const std::vector<std::string> old_keys = std::exchange(pod.owner_keys, {});
  pod.membership = Membership::of(*pod.own.constraints, chain_of(pod, &pod.owner_keys));
  if (pod.owner_keys != old_keys) {
    for (const std::string& owner : pod.owner_keys) owners_[owner].pods.insert(key);
    release_owners(key, old_keys, pod.owner_keys);
  }
  count_in_gang(key, pod, 1);
}

void WorkloadTracker::release_owners(const std::string& key,
                                     const std::vector<std::string>& old_keys,
                                     const std::vector<std::string>& kept) {
  for (const std::string& owner : old_keys) {
    TrackedOwner* tracked = contains(kept, owner) ? nullptr : find_or_null(owners_, owner);
    if (tracked == nullptr) continue;
    tracked->pods.erase(key);
    if (tracked->pods.empty() && (tracked->is_deleted || !tracked->owner)) owners_.erase(owner);
  }
}

void WorkloadTracker::count_in_gang(const std::string& key, const TrackedPod& pod, int sign) {
  const Membership& membership = pod.membership;
  if (membership.gang.empty()) return;
  TrackedGang& gang = gangs_[membership.gang];
  changed_gangs_.insert(membership.gang);
  if (sign > 0) {
    gang.pods.insert(key);
  } else {
    gang.pods.erase(key);
  }
  gang.gated += pod.is_gated ? sign : 0;
  count_in(gang.priorities, pod.own.priority, sign);
  count_in(gang.workloads, membership.workload, sign);
  const auto queue = named_queue(*pod.own.constraints->scheduling, membership.settings);
  if (!queue.second.empty()) count_in(gang.queues, queue, sign);
  const auto mark = pod.explicit_settings.preemptibility ? pod.explicit_settings.preemptibility
                                                         : membership.settings.preemptibility;
  if (mark) count_in(gang.marks, *mark, sign);
  if (!gang.common) gang.common = common_of(membership.gang, gang);
}

bool WorkloadTracker::put_pod(const std::string& key, const PodObject& pod) {
  const PodConstraints& constraints = *pod.pod.constraints;
  const SchedulingPolicy& scheduling = *constraints.scheduling;
  // Most pods of other schedulers belong to Deployments, and those are in no gang of Kerf's.
  const bool has_an_owner =
      !pod.controller.kind.empty() &&
      (!scheduling.other_scheduler ||
       (scheduling.lifespan != Lifespan::kPartOfNode && pod.controller.kind != "ReplicaSet" &&
        kinds_->find(pod.controller.api_version, pod.controller.kind) != nullptr));
  const auto names_an_owner = [&constraints](const WorkloadKind& kind) {
    return !kind.name_label.empty() && constraints.labels.find(kind.name_label) != nullptr;
  };
  if (pod.is_a_reservation() || (!has_an_owner && scheduling.gang.empty() &&
                                 std::ranges::none_of(kinds_->all(), names_an_owner))) {
    erase_pod(key);
    return false;
  }
  TrackedPod& tracked = pods_[key];
  count_in_gang(key, tracked, -1);
  tracked.own = pod.pod;
  tracked.controller = pod.controller;
  tracked.explicit_settings = pod.explicit_settings;
  tracked.is_gated = pod.gated;
  link(key, tracked);
  return true;
}

void WorkloadTracker::erase_pod(const std::string& key) {
  const auto pod = pods_.extract(key);
  if (pod.empty()) return;
  count_in_gang(key, pod.mapped(), -1);
  release_owners(key, pod.mapped().owner_keys, {});
  changed_pods_.erase(key);
}

WorkloadTracker::Common WorkloadTracker::common_of(const std::string& name,
                                                   const TrackedGang& gang) const {
  Common common{.priority = gang.priorities.rbegin()->first};
  if (!gang.queues.empty()) {
    std::tie(common.queue_is_optional, common.queue) = gang.queues.begin()->first;
  }
  if (!gang.marks.empty()) common.preemptibility = gang.marks.rbegin()->first;
  std::string class_name = pods_.at(*gang.pods.begin()).membership.settings.priority_class;
  bool is_kais = false;
  for (auto entry = groups_.lower_bound(name + '@');
       entry != groups_.end() && entry->first.starts_with(name + '@'); ++entry) {
    const PodGroup& group = entry->second;
    if (common.queue.empty() && !group.queue.empty()) {
      common.queue = group.queue;
      common.queue_is_optional = true;
    }
    if (!group.priority_class.empty()) class_name = group.priority_class;
    if (!common.preemptibility) common.preemptibility = group.preemptibility;
    is_kais |= group.name.ends_with(kKaiLetter);
  }
  // Kubernetes restricts which pods may have its own classes, and a PodGroup must not get round
  // that.
  const PriorityClass* priority_class = find_or_null(priority_classes_, class_name);
  if (priority_class != nullptr && priority_class->value < kCriticalPriority) {
    common.priority = priority_class->value;
    common.may_preempt = priority_class->preempts;
  }
  if (is_kais && !common.preemptibility) common.preemptibility = kais_default(common.priority);
  return common;
}

PodGroup WorkloadTracker::group_of(const std::string& name, const TrackedGang& gang) const {
  PodGroup group;
  const TrackedPod& pod = pods_.at(*gang.pods.begin());
  const OwnerChain chain = chain_of(pod, nullptr);
  const Owner* owner = gang.workloads.size() == 1 ? chain.gang_owner() : nullptr;
  if (owner != nullptr) {
    if (pod.membership.phase) group = owner->groups.at(*pod.membership.phase);
    group.spec.may_start_in_part &= !pod.membership.settings.wants_a_gang.has_value();
    group.pod_count = owner->pod_count;
    group.is_winding_down = std::ranges::any_of(chain.owners, &Owner::is_winding_down);
  }
  group.has_gated_pods = gang.gated > 0;
  if (group != PodGroup()) group.name = name + '@' + PodGroup::kOwnerLetter;
  return group;
}

WorkloadTracker::Changes WorkloadTracker::take_changes() {
  Changes changes;
  for (const std::string& name : std::exchange(changed_gangs_, {})) {
    TrackedGang& gang = gangs_.at(name);
    PodGroup group = gang.pods.empty() ? PodGroup() : group_of(name, gang);
    if (group.name.empty() && !gang.group.name.empty()) {
      changes.removed_groups.push_back(gang.group.name);
    }
    if (!group.name.empty() && group != gang.group) changes.groups.push_back(group);
    gang.group = std::move(group);
    if (gang.pods.empty()) {
      gangs_.erase(name);
    } else if (Common common = common_of(name, gang); common != gang.common) {
      gang.common = std::move(common);
      changed_pods_.insert(gang.pods.begin(), gang.pods.end());
    }
  }
  changes.pods.assign(changed_pods_.begin(), changed_pods_.end());
  changed_pods_.clear();
  return changes;
}

const Membership* WorkloadTracker::membership_of(const std::string& key) const {
  const TrackedPod* pod = find_or_null(pods_, key);
  return pod != nullptr ? &pod->membership : nullptr;
}

Pod WorkloadTracker::resolved(const std::string& key) const {
  const TrackedPod& tracked = pods_.at(key);
  const Membership& membership = tracked.membership;
  const InheritedSettings& settings = membership.settings;
  Pod pod = tracked.own;
  SchedulingPolicy scheduling = *pod.constraints->scheduling;
  scheduling.workload = membership.workload;
  scheduling.gang = membership.gang;
  scheduling.role = membership.role;
  scheduling.role_topology = membership.role_topology;
  std::tie(scheduling.queue_is_optional, scheduling.queue) = named_queue(scheduling, settings);
  if (settings.run_time && !tracked.explicit_settings.has_run_time) {
    scheduling.run_time =
        std::min(*settings.run_time, scheduling.run_time.value_or(*settings.run_time));
  }
  if (settings.notice && !tracked.explicit_settings.has_notice) {
    scheduling.notice = *settings.notice;
  }
  scheduling.checkpointed_at = std::max(scheduling.checkpointed_at, settings.checkpointed_at);
  if (settings.movable && !tracked.explicit_settings.has_movable) {
    scheduling.movable = settings.movable;
  }
  if (settings.preemptibility && !tracked.explicit_settings.preemptibility) {
    scheduling.preemptibility = *settings.preemptibility;
  }
  settings.apply_gpu_choice(tracked.explicit_settings, pod.request);
  if (!membership.problem.empty() && !pod.hold) pod.hold = {Reason::kInvalid, membership.problem};
  pod.created = membership.submitted.value_or(pod.created);

  if (!membership.gang.empty()) {
    const Common& common = *gangs_.at(membership.gang).common;
    pod.priority = common.priority;
    scheduling.may_preempt &= common.may_preempt;
    scheduling.preemptibility = common.preemptibility.value_or(scheduling.preemptibility);
    if (scheduling.queue.empty()) {
      scheduling.queue = common.queue;
      scheduling.queue_is_optional = common.queue_is_optional;
    }
    GangSpec spec = *scheduling.gang_spec;
    spec.inherit(settings.gang_spec);
    scheduling.gang_spec = Shared(std::move(spec));
  }
  keep_settings_at_binding(*pod.constraints->scheduling, tracked.explicit_settings, scheduling);
  if (scheduling == *pod.constraints->scheduling && membership.rank == pod.constraints->rank) {
    return pod;
  }
  PodConstraints constraints = *pod.constraints;
  constraints.rank = membership.rank;
  constraints.scheduling = Shared(std::move(scheduling));
  pod.constraints = Shared(std::move(constraints));
  return pod;
}

}  // namespace kerf
