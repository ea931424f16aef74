#pragma once

#include "k8s/json/json.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// A file may have been edited. These reject at `where`, or put in order, what the engine takes for
// granted of a value that has just been read.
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
void check_value(const Json& where, Load& load);
void check_value(const Json& where, NodeLoad& load);
void check_value(const Json& where, LoadRules& rules);
void check_value(const Json& where, Queue& queue);
void check_value(const Json& where, EngineOptions& options);
void check_value(const Json& where, LearnedWorkload& learned);
void check_value(const Json& where, Snapshot& snapshot);

}  // namespace kerf
