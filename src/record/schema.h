#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "record/journal_entry.h"
#include "record/snapshot.h"

namespace kerf {

// What the engine's values are called in snapshots and journals. The names are the stored format,
// so they stay when a member is renamed. They follow the order of the members, and a struct that
// gains one does not compile until it is named here.
template <typename T>
struct Schema;

#define KERF_STRUCT(Type, ...)                                               \
  template <>                                                                \
  struct Schema<Type> {                                                      \
    static constexpr std::string_view kNames = #__VA_ARGS__;                 \
    static auto members_of(auto& object) {                                   \
      auto& [__VA_ARGS__] = object; /* NOLINT(bugprone-macro-parentheses) */ \
      return std::tie(__VA_ARGS__);                                          \
    }                                                                        \
  }

// For the values of an enum, and the alternatives of a variant.
#define KERF_CHOICE(Type, ...)                               \
  template <>                                                \
  struct Schema<Type> {                                      \
    static constexpr std::string_view kNames = #__VA_ARGS__; \
  }

template <typename T>
const std::vector<std::string>& names_in() {
  static const std::vector<std::string> names = split_list(Schema<T>::kNames, ',');
  return names;
}

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

// Values that many pods have in common. A snapshot lists each once under this name, and has its
// position in that list wherever it occurs.
template <typename T>
inline constexpr std::string_view kTableOf;
template <>
inline constexpr std::string_view kTableOf<Request> = "requests";
template <>
inline constexpr std::string_view kTableOf<Labels> = "label_sets";
template <>
inline constexpr std::string_view kTableOf<std::vector<ResourceUse>> = "resource_lists";
template <>
inline constexpr std::string_view kTableOf<Shared<Affinity>> = "affinities";
template <>
inline constexpr std::string_view kTableOf<Shared<Tenancy>> = "tenancies";
template <>
inline constexpr std::string_view kTableOf<Shared<ClaimSpec>> = "claim_specs";

using Tables = std::tuple<std::vector<Request>, std::vector<Labels>,
                          std::vector<std::vector<ResourceUse>>, std::vector<Shared<Affinity>>,
                          std::vector<Shared<Tenancy>>, std::vector<Shared<ClaimSpec>>>;

KERF_CHOICE(Requirement::Test, in, not_in, exists, does_not_exist, above, below);
KERF_STRUCT(Requirement, key, test, values);
KERF_STRUCT(Selector, requirements);
KERF_STRUCT(NodeTerm, labels, name);
KERF_STRUCT(Taint, key, value, effect);
KERF_STRUCT(Toleration, key, value, effect);
KERF_STRUCT(Gpu, index, uuid, product, memory, healthy, pools, mig_profile, claimable);
KERF_STRUCT(Node, name, cpu, memory, max_pods, gpus, taints, soft_taints, labels, counted,
            closeness, holders, enforcement);

KERF_STRUCT(GpuDemand, count, each, memory, memory_part);
KERF_STRUCT(GpuPart, demand, pool);
KERF_STRUCT(GpuExtras, min_memory, products, banned_products, uuids, banned_uuids, models,
            more_parts);
KERF_STRUCT(Request, cpu, memory, gpu, models, tolerations, pool, extras);

KERF_STRUCT(SemanticVersion, text);
KERF_CHOICE(DeviceAttribute, int, bool, string, version);
KERF_STRUCT(DeviceCapacity, amount, unasked, valid, least, most, step);
KERF_STRUCT(Reach, node, terms);
KERF_STRUCT(PublishedDevice, name, attributes, capacity, shareable, consumes, taints, reach,
            binds_to_node, needs_attaching, gpu);
KERF_STRUCT(DeviceSlice, name, device_driver, device_pool, generation, slices_in_pool, reach,
            devices, counters);
KERF_STRUCT(DeviceClass, name, selectors);
KERF_STRUCT(DeviceAsk, name, device_class, selectors, count, all, admin, tolerations, capacity);
KERF_STRUCT(DeviceRule, of, attribute, distinct);
KERF_STRUCT(ClaimSpec, asks, rules);
KERF_STRUCT(AllocatedDevice, request, device_driver, device_pool, device, admin, share, gpu, part);
KERF_STRUCT(DeviceAllocation, devices, reach, has_remote_devices);
KERF_STRUCT(DeviceClaim, name, spec, allocation, users, has_other_users, owner_uid, terminating,
            problem);
KERF_STRUCT(DeviceClaimTemplate, name, spec);
KERF_STRUCT(DeviceClaimUse, claim, pattern, imagined, spec, allocation);

KERF_STRUCT(PodTerm, topology_key, pods, namespaces, more_namespaces);
KERF_STRUCT(SpreadRule, term, required, max_skew, min_domains, only_selected_nodes,
            only_tolerated_nodes);
KERF_STRUCT(Weighted<NodeTerm>, term, weight);
KERF_STRUCT(Weighted<PodTerm>, term, weight);
KERF_STRUCT(Affinity, node_selector, node_terms, near, away_from, spread, liked_nodes, liked_pods);
KERF_STRUCT(HostPort, address, protocol, number);
KERF_STRUCT(ResourceUse, resource, amount, only_where_listed, per_node);
KERF_STRUCT(ClaimUse, claim, must_own_it);
KERF_STRUCT(Disk, driver, id, exclusive);
KERF_STRUCT(VolumeChoice, claim, volume);

KERF_STRUCT(Load, cpu, memory);
KERF_CHOICE(Tier, production, mid, batch);
KERF_CHOICE(Statistic, mean, p50, p90, p95, p99);
KERF_STRUCT(GpuUse, observed, mean, peak, peak_memory, history);
KERF_STRUCT(PodLoad, uid, load, gpu);
KERF_STRUCT(Reclaimed, mid, batch);
KERF_STRUCT(NodeLoad, name, measured_at, window, statistics, pods, reclaimed, to_evict);
KERF_STRUCT(LoadRules, cpu_percent, memory_percent, statistic);

KERF_CHOICE(MatchPolicy, once_satisfied, waiting_and_running, only_waiting);
KERF_STRUCT(GangRules, size, size_by_role, policy, timeout, group, required_level, preferred_level,
            one_model);
KERF_STRUCT(Controller, kind, name);
KERF_STRUCT(Owner, pod, controller, labels);
KERF_STRUCT(ReservationTerms, owners, expires, once, unschedulable, moving_from);
KERF_CHOICE(Lifespan, ends, service, part_of_node);
KERF_STRUCT(Tenancy, queue, queue_is_a_hint, gang, role, gang_rules, run_time, controller, lifespan,
            may_preempt, foreign, reservation, consent_to_move, tier, tier_request);
KERF_STRUCT(GangStart, id, size, next);
KERF_STRUCT(Admission, reservation, gang_start, moved_from);
KERF_STRUCT(Traits, ns, uid, labels, terminating, resources, ports, claims, disks, volume_choices,
            affinity, tenancy, device_claims);

KERF_CHOICE(Reason, no_such_model, too_large, tainted, gpu_full, host_full, gpu_fragmented,
            gpu_stranded, host_fragmented, unsupported, invalid, constrained, volume_not_ready,
            missed_webhook, no_queue, queue_at_limit, kept_for_others, gang_incomplete,
            gang_timed_out, gang_too_large, gang_lacks_room, preempting, claim_not_ready);
KERF_STRUCT(Hold, reason, problem);
KERF_STRUCT(Pod, name, request, priority, created, hold, traits, nominated_node);
KERF_STRUCT(Resident, node, request, gpu_uuids, traits, starting, priority, since, admission, name);

KERF_STRUCT(Namespace, name, labels, queue);
KERF_STRUCT(StorageSpec, storage_class, attributes_class, block, size, access_modes);
KERF_STRUCT(Claim, name, uid, version, owner_uid, spec, volume_selector, volume, bound,
            selected_node, one_pod_only, unusable);
KERF_STRUCT(Volume, name, version, labels, spec, claim, claim_uid, available, nodes, zones, driver,
            id);
KERF_STRUCT(StorageClass, name, provisioner, waits_for_pod, nodes);
KERF_STRUCT(StorageDriver, name, reports_capacity);
KERF_STRUCT(StorageCapacity, name, storage_class, largest_volume, nodes);
KERF_STRUCT(AttachLimits, name, by_driver);
KERF_STRUCT(Attachment, name, node, volume);
KERF_CHOICE(QuotaKey::Kind, gpu, cpu, memory, model, pods, counted);
KERF_STRUCT(QuotaKey, kind, resource);
KERF_STRUCT(Queue, name, parent, guarantee, limit, weight, lends, namespaces, namespace_selector,
            home_of, min_run_time, problem);
KERF_STRUCT(PodGroup, name, rules, problem);
KERF_STRUCT(DisruptionBudget, name, pods, allowed);
KERF_CHOICE(Fact, namespace, claim, volume, storage_class, storage_driver, storage_capacity,
            attach_limits, attachment, queue, pod_group, disruption_budget, node_load, device_slice,
            device_class, device_claim, device_claim_template);

KERF_CHOICE(NodeOrder, as_added, by_name);
KERF_STRUCT(EngineOptions, policy_name, seed, node_order, mix, count_nodes, refresh_after, preempts,
            min_run_time, keep_room_after, use_half_life, load_rules);
KERF_STRUCT(Lessons, mix, pods_seen, placed_now, placed_lately, left_lately);
KERF_STRUCT(PriorityClass, name, value, preempts, is_default);
KERF_STRUCT(Snapshot, taken_at, settings, lessons, recent_use, priority_classes, nodes, facts,
            running, waiting);

KERF_STRUCT(event::NodeChanged, node);
KERF_STRUCT(event::NodeRemoved, name);
KERF_STRUCT(event::PodPending, id, pod);
KERF_STRUCT(event::PodBound, id, resident);
KERF_STRUCT(event::PodRemoved, id);
KERF_STRUCT(event::FactChanged, fact);
KERF_STRUCT(event::FactRemoved, fact);
KERF_STRUCT(event::MixRestored, lessons);
KERF_STRUCT(event::BindSucceeded, id);
KERF_STRUCT(event::BindFailed, id);
KERF_STRUCT(event::PodLeaving, id);
KERF_STRUCT(event::UseRestored, use);
KERF_STRUCT(event::EvictionFailed, id);
KERF_CHOICE(Event, node_changed, node_removed, pod_pending, pod_bound, pod_removed, fact_changed,
            fact_removed, mix_restored, bind_succeeded, bind_failed, pod_leaving, use_restored,
            eviction_failed);
KERF_CHOICE(Deed::Kind, bind, evict, release);
KERF_STRUCT(Deed, kind, pod, node, gpu_uuids);
KERF_STRUCT(JournalEntry, at, report, turns, events, deeds);

#undef KERF_STRUCT
#undef KERF_CHOICE

}  // namespace kerf
