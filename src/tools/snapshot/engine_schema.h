#pragma once

#include "tools/snapshot/journal_entry.h"
#include "tools/snapshot/naming.h"
#include "tools/snapshot/object_schema.h"
#include "tools/snapshot/snapshot.h"

// The stored names of the engine's nodes, pods, settings and events. They are a file format, and
// must not change; see naming.h.
namespace kerf {

KERF_STRUCT(MigPlacement, start, slices);
KERF_STRUCT(MigProfile, mig_profile, compute, memory, placements);
KERF_STRUCT(Gpu, index, uuid, product, memory, healthy, pools, mig_profile, claimable,
            reserved_memory, faulty, vendor, mig_profiles);
KERF_STRUCT(GpuResource, pool, allocatable);
KERF_STRUCT(Node, name, cpu, memory, max_pods, gpus, taints, soft_taints, labels, counted,
            closeness, holders, enforcement, gpu_resources, omitted_gpus, declared_features);

KERF_STRUCT(NodeGroup, name, node_labels, min_nodes, max_nodes, price, boot_time, timeout,
            rack_label, nodes_per_rack, node_template);
KERF_STRUCT(NodeHold, name, gangs);
KERF_CHOICE(ClusterObject, namespace, claim, volume, storage_class, storage_driver,
            storage_capacity, attach_limits, attachment, queue, pod_group, disruption_budget,
            node_load, device_slice, device_class, device_claim, device_claim_template,
            device_taint_rule, topology, hyper_node, maintenance_window, node_group, node_hold);
KERF_STRUCT(GpuDemand, count, each, memory, memory_part);
KERF_STRUCT(GpuPart, demand, pool);
KERF_CHOICE(Isolation, none, mig, mig_by_queue);
KERF_STRUCT(GpuExtras, min_memory, products, banned_products, uuids, banned_uuids, models,
            more_parts, isolation, names_vendor);
KERF_STRUCT(Request, cpu, memory, gpu, models, tolerations, pool, extras);

KERF_CHOICE(Reason, no_such_model, too_large, tainted, gpu_full, host_full, gpu_fragmented,
            gpu_stranded, host_fragmented, unsupported, invalid, constrained, volume_not_ready,
            missed_webhook, no_queue, queue_at_limit, kept_for_others, gang_incomplete,
            gang_timed_out, gang_too_large, gang_lacks_room, preempting, claim_not_ready,
            awaiting_kubelet, run_time_too_long, begins_later);
KERF_STRUCT(Hold, reason, problem);
KERF_STRUCT(Pod, name, request, priority, created, hold, traits, nominated_node);
KERF_STRUCT(BoundPod, node, request, gpu_uuids, traits, starting, priority, since, admission, name,
            pending);

KERF_CHOICE(NodeOrder, as_added, by_name);
KERF_STRUCT(EngineOptions, policy_name, seed, node_order, mix, count_nodes, refresh_after, preempts,
            min_run_time, keep_room_after, use_half_life, load_rules, preempts_for_fair_share,
            max_notice);
KERF_STRUCT(LearnedWorkload, mix, pods_seen, placed_now, placed_lately, left_lately);
KERF_STRUCT(PriorityClass, name, value, preempts, is_default);
KERF_STRUCT(JobGroup, tenant, size_class);
KERF_STRUCT(LifeTable, reached, ended, updated);
KERF_STRUCT(JobKind, name_space, queue, priority, gpus, pods);
KERF_STRUCT(RecentJobs, request, started, submitted, waited, log_waits);
KERF_STRUCT(WaitEstimate, simulated, by_rate, by_recent_waits);
KERF_STRUCT(ForecastClass, size_class, magnitude, is_declared);
KERF_STRUCT(PastForecast, estimate, waited);
KERF_STRUCT(ForecastHistory, jobs_ended, all_run_times, run_times, recent_jobs, faded_at, observed,
            past_forecasts);
KERF_STRUCT(BudgetAccount::Slice, end, used);
KERF_STRUCT(BudgetAccount, slices, rate, is_spent);
KERF_STRUCT(BudgetUse, counted_until, queues);
KERF_STRUCT(NodeShape, name, family, group, node_selector, node, slices, has_agent, seen_at,
            is_present, is_superseded);
KERF_STRUCT(WantedNode, id, shape, gang, asked_at, request, node, is_ready);
KERF_STRUCT(GangScaleUp, gangs, kept, asked_at, asks, failed_shapes);
KERF_STRUCT(Backoff, until, failures);
KERF_STRUCT(AutoscalerLimits, max_gpus, max_asked);
KERF_STRUCT(AutoscalerState, limits, shapes, wanted, gangs, shape_backoffs, gang_backoffs, last_id);
KERF_STRUCT(Snapshot, taken_at, settings, lessons, recent_use, priority_classes, nodes, facts,
            running, waiting, forecast_history, budget_use, autoscaler);

KERF_STRUCT(event::NodeChanged, node);
KERF_STRUCT(event::NodeRemoved, name);
KERF_STRUCT(event::PodPending, id, pod);
KERF_STRUCT(event::PodBound, id, resident);
KERF_STRUCT(event::PodRemoved, id);
KERF_STRUCT(event::ObjectChanged, fact);
KERF_STRUCT(event::ObjectRemoved, fact);
KERF_STRUCT(event::MixRestored, lessons);
KERF_STRUCT(event::BindSucceeded, id);
KERF_STRUCT(event::BindFailed, id);
KERF_STRUCT(event::PodTerminating, id);
KERF_STRUCT(event::UseRestored, use);
KERF_STRUCT(event::EvictionFailed, id);
KERF_STRUCT(event::PodLost, id);
KERF_STRUCT(event::BudgetsRestored, use);
KERF_CHOICE(Event, node_changed, node_removed, pod_pending, pod_bound, pod_removed, fact_changed,
            fact_removed, mix_restored, bind_succeeded, bind_failed, pod_leaving, use_restored,
            eviction_failed, pod_lost, budgets_restored);
KERF_CHOICE(RecordedAction::Kind, bind, evict, release);
KERF_STRUCT(RecordedAction, kind, pod, node, gpu_uuids);
KERF_STRUCT(JournalEntry, at, report, turns, events, deeds);

}  // namespace kerf
