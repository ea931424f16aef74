#pragma once

#include "k8s/json/json.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Checks of the values in a snapshot or journal, which may have been edited by hand. ValueReader
// calls the matching overload for each struct that it has read. An overload restores what the
// engine assumes, such as the order of a list, or else rejects the value at `where`.
void check_value(const Json& where, Gpu& gpu);
void check_value(const Json& where, Node& node);
void check_value(const Json& where, GpuDemand& demand);
void check_value(const Json& where, Request& request);
void check_value(const Json& where, DeviceCapacity& capacity);
void check_value(const Json& where, DeviceRequest& request);
void check_value(const Json& where, ResourceClaimSpec& spec);
void check_value(const Json& where, AllocatedDevice& device);
void check_value(const Json& where, DeviceAllocation& allocation);
void check_value(const Json& where, SpreadConstraint& constraint);
void check_value(const Json& where, Weighted<NodeSelectorTerm>& preference);
void check_value(const Json& where, Weighted<PodAffinityTerm>& preference);
void check_value(const Json& where, GangSpec& spec);
void check_value(const Json& where, Subgroup& subgroup);
void check_value(const Json& where, SegmentRule& rule);
void check_value(const Json& where, TopologySpec& topology);
void check_value(const Json& where, StagedPods& pods);
void check_value(const Json& where, Load& load);
void check_value(const Json& where, NodeLoad& load);
void check_value(const Json& where, LoadRules& rules);
void check_value(const Json& where, UseBudget& budget);
void check_value(const Json& where, BudgetAccount& account);
void check_value(const Json& where, Queue& queue);
void check_value(const Json& where, EngineOptions& options);
void check_value(const Json& where, LearnedWorkload& learned);
void check_value(const Json& where, LifeTable& table);
void check_value(const Json& where, JobKind& kind);
void check_value(const Json& where, RecentJobs& jobs);
void check_value(const Json& where, ForecastHistory& history);
void check_value(const Json& where, NodeGroup& group);
void check_value(const Json& where, GangScaleUp& gang);
void check_value(const Json& where, AutoscalerLimits& limits);
void check_value(const Json& where, Snapshot& snapshot);

}  // namespace kerf
