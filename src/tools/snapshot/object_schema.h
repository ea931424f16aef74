#pragma once

#include "tools/snapshot/journal_entry.h"
#include "tools/snapshot/naming.h"
#include "tools/snapshot/snapshot.h"

// The stored names of the types that Kubernetes objects are decoded into: constraints, claims,
// volumes and queues. They are a file format, and must not change; see naming.h.
namespace kerf {

KERF_CHOICE(Requirement::Operator, in, not_in, exists, does_not_exist, above, below);
KERF_STRUCT(Requirement, key, test, values);
KERF_STRUCT(LabelSelector, requirements);
KERF_STRUCT(NodeSelectorTerm, labels, name);
KERF_STRUCT(Taint, key, value, effect);
KERF_CHOICE(Toleration::Operator, equal, greater, less);
KERF_STRUCT(Toleration, key, value, effect, comparison);

KERF_STRUCT(SemanticVersion, text);
KERF_CHOICE(DeviceAttribute, int, bool, string, version);
KERF_STRUCT(DeviceCapacity, amount, unasked, valid, least, most, step);
KERF_STRUCT(DeviceNodeSelector, node, terms);
KERF_STRUCT(PublishedDevice, name, attributes, capacity, shareable, consumes, taints, reach,
            binds_to_node, needs_attaching, gpu, takes_node_resources);
KERF_STRUCT(ResourceSlice, name, device_driver, device_pool, generation, slices_in_pool, reach,
            devices, counters);
KERF_STRUCT(DeviceTaintRule, name, device_driver, device_pool, device, taint);
KERF_STRUCT(DeviceClass, name, selectors);
KERF_STRUCT(DeviceRequest, name, device_class, selectors, count, all, admin, tolerations, capacity);
KERF_STRUCT(DeviceConstraint, of, attribute, distinct);
KERF_STRUCT(ResourceClaimSpec, asks, rules);
KERF_STRUCT(AllocatedDevice, request, device_driver, device_pool, device, admin, share, gpu, part);
KERF_STRUCT(DeviceAllocation, devices, reach, has_remote_devices);
KERF_STRUCT(ResourceClaim, name, spec, allocation, users, has_other_users, owner_uid, terminating,
            problem);
KERF_STRUCT(ResourceClaimTemplate, name, spec);
KERF_STRUCT(ResourceClaimUse, claim, pattern, imagined, spec, allocation);

KERF_STRUCT(PodAffinityTerm, topology_key, pods, namespaces, more_namespaces);
KERF_STRUCT(SpreadConstraint, term, required, max_skew, min_domains, only_selected_nodes,
            only_tolerated_nodes);
KERF_STRUCT(Weighted<NodeSelectorTerm>, term, weight);
KERF_STRUCT(Weighted<PodAffinityTerm>, term, weight);
KERF_STRUCT(Affinity, node_selector, node_terms, near, away_from, spread, liked_nodes, liked_pods);
KERF_STRUCT(HostPort, address, protocol, number);
KERF_STRUCT(ResourceUse, resource, amount, only_where_listed, per_node);
KERF_STRUCT(VolumeClaimUse, claim, must_own_it);
KERF_STRUCT(Disk, driver, id, exclusive);
KERF_STRUCT(VolumeChoice, claim, volume);

KERF_STRUCT(Load, cpu, memory);
KERF_CHOICE(Tier, production, mid, batch);
KERF_CHOICE(Statistic, mean, p50, p90, p95, p99);
KERF_STRUCT(GpuUse, observed, mean, peak, peak_memory, history, recent, idle);
KERF_STRUCT(PodLoad, uid, load, gpu);
KERF_STRUCT(Reclaimed, mid, batch);
KERF_STRUCT(NodeLoad, name, measured_at, window, statistics, pods, reclaimed, to_evict);
KERF_STRUCT(LoadRules, cpu_percent, memory_percent, statistic);

KERF_CHOICE(MatchPolicy, once_satisfied, waiting_and_running, only_waiting);
KERF_STRUCT(SubgroupCopies, pods, keys, size);
KERF_STRUCT(SegmentRule, size, level, required);
KERF_STRUCT(TopologyRules, required_level, preferred_level, one_model, segments);
KERF_STRUCT(RoleTopology, rules, first_rank);
KERF_STRUCT(Subgroup, name, parent, size, subgroups_needed, copies, topology);
// Version 1 stores a gang's topology rules beside its other members.
template <>
struct Schema<GangSpec> {
  static constexpr std::string_view kNames =
      "size, size_by_role, policy, timeout, group, required_level, preferred_level, one_model, "
      "subgroups, subgroups_needed, may_start_in_part, survives_losses, segments";
  static auto members_of(auto& spec) {
    auto& [minimum, by_role, policy, timeout, group, topology, subgroups, needed, in_part,
           survives] = spec;
    auto& [required, preferred, one_model, segments] = topology;
    return std::tie(minimum, by_role, policy, timeout, group, required, preferred, one_model,
                    subgroups, needed, in_part, survives, segments);
  }
};
KERF_STRUCT(ControllerRef, kind, name);
KERF_STRUCT(OwnerRef, api_version, kind, name, uid);
KERF_CHOICE(Preemptibility, preemptible, only_by_reclaim, never_in_a_queue, never);
KERF_STRUCT(ReservationOwner, pod, controller, labels);
KERF_STRUCT(ReservationSpec, owners, expires, once, unschedulable, moving_from, begins);
KERF_CHOICE(Lifespan, ends, service, part_of_node);
KERF_STRUCT(SchedulingPolicy, queue, queue_is_a_hint, gang, role, gang_rules, run_time, controller,
            lifespan, may_preempt, foreign, reservation, consent_to_move, tier, tier_request,
            protected_until, preemptibility, workload, role_topology, has_queues_run_time,
            checkpointed_at, notice, evict_at);
KERF_STRUCT(GangStart, id, size, next, is_spare);
KERF_STRUCT(BindingRecord, reservation, gang_start, moved_from);
KERF_STRUCT(PodConstraints, ns, uid, labels, terminating, resources, ports, claims, disks,
            volume_choices, affinity, tenancy, device_claims, node_features, rank);

KERF_STRUCT(Namespace, name, labels, queue);
KERF_STRUCT(StorageSpec, storage_class, attributes_class, block, size, access_modes);
KERF_STRUCT(VolumeClaim, name, uid, version, owner_uid, spec, volume_selector, volume, bound,
            selected_node, one_pod_only, unusable);
KERF_STRUCT(PersistentVolume, name, version, labels, spec, claim, claim_uid, available, nodes,
            zones, driver, id);
KERF_STRUCT(StorageClass, name, provisioner, waits_for_pod, nodes);
KERF_STRUCT(CsiDriver, name, reports_capacity, must_be_installed);
KERF_STRUCT(StorageCapacity, name, storage_class, largest_volume, nodes);
KERF_STRUCT(CsiNode, name, by_driver, drivers);
KERF_STRUCT(VolumeAttachment, name, node, volume);
KERF_CHOICE(QuotaKey::Kind, gpu, cpu, memory, model, pods, counted);
KERF_CHOICE(GpuVendor, nvidia, amd);
KERF_STRUCT(QuotaKey, kind, resource, vendor);
KERF_STRUCT(UseBudget, milli_gpu_hours, window, model_weights);
KERF_CHOICE(IdlePolicy::Action, preempt_first, evict);
KERF_STRUCT(IdlePolicy, after, action);
KERF_STRUCT(Queue, name, parent, guarantee, limit, weight, lends, namespaces, namespace_selector,
            home_of, min_run_time, problem, only_by_name, max_run_time, default_run_time, budget,
            idle, requires_mig);
KERF_STRUCT(ResourceTotals, gpu, cpu, memory);
KERF_STRUCT(StagedPods, role, count, pod);
KERF_STRUCT(PodCount, now, at_most);
KERF_STRUCT(PodGroup, name, rules, problem, staged, minimum_resources, pod_count, has_gated_pods,
            is_winding_down, queue, priority_class, preemptibility);
KERF_STRUCT(DisruptionBudget, name, pods, allowed);
KERF_STRUCT(TopologySpec::Level, labels, alias);
KERF_STRUCT(TopologySpec, name, levels, problem);
KERF_STRUCT(HyperNode, name, tier, tier_name, children, nodes, node_patterns, node_selectors,
            problem);
KERF_STRUCT(MaintenanceWindow, name, nodes, node_selector, start, end);

}  // namespace kerf
