#include "tools/snapshot/value_checks.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "k8s/dialects/gang_codec.h"
#include "model/limits.h"

namespace kerf {
namespace {

void check_range(const Json& where, std::string_view field, std::int64_t value, std::int64_t least,
                 std::int64_t most) {
  if (value >= least && value <= most) return;
  where[field].reject(fmt::format("is {}, not from {} to {}.", value, least, most));
}

void check_weights(const Json& where, const WorkloadMix& mix) {
  for (const auto& [request, weight] : mix) check_range(where, "mix", weight, 1, 1LL << 32);
}

constexpr std::int64_t kMaxGpuBytes = (kMebibyte * kMaxGpuMebibytes).count();

}  // namespace

void check_value(const Json& where, Gpu& gpu) {
  check_range(where, "memory", gpu.memory.count(), 0, kMaxGpuBytes);
  check_range(where, "reserved_memory", gpu.reserved_memory.count(), 0, kMaxGpuBytes);
  if (gpu.mig_profiles->size() > kMaxMigProfiles ||
      !std::ranges::all_of(*gpu.mig_profiles, has_valid_placements)) {
    where["mig_profiles"].reject(
        fmt::format("should be at most {} profiles, each with disjoint placements of one size.",
                    kMaxMigProfiles));
  }
}

void check_value(const Json& where, Node& node) {
  if (node.name.empty()) where["name"].reject("is missing.");
  check_range(where, "memory", node.memory.count(), 0, kMaxMemory.count());
  if (node.gpus.size() > kMaxDevicesPerNode) {
    where["gpus"].reject(fmt::format("has more than the limit of {} GPUs.", kMaxDevicesPerNode));
  }
  if (!node.closeness.empty() && node.closeness.size() != node.gpus.size() * node.gpus.size()) {
    where["closeness"].reject("should have a number for each pair of GPUs.");
  }
  std::set<std::string_view> uuids;
  for (const Gpu& gpu : node.gpus) {
    if (!uuids.insert(gpu.uuid).second) where["gpus"].reject("has one UUID twice.");
  }
  std::ranges::sort(node.taints);
}

void check_value(const Json& where, GpuDemand& demand) {
  const bool has_any = demand.count > 0;
  check_range(where, "count", demand.count, 0, kMaxGpusPerPod);
  check_range(where, "each", demand.each.count(), has_any ? 1 : 0, has_any ? kWholeGpu.count() : 0);
  check_range(where, "memory", demand.memory.count(), 0, kMaxGpuBytes);
  check_range(where, "memory_part", demand.memory_part.count(), 0, kWholeGpu.count());
}

void check_value(const Json& where, Request& request) {
  check_range(where, "memory", request.memory.count(), 0, kMaxMemory.count());
  for (const GpuPart& part : request.extras->more_parts) {
    if (part.demand.is_none() || request.gpu.is_none()) {
      where["extras"].reject("has a part with no GPU.");
    }
  }
  std::ranges::sort(request.tolerations);
}

void check_value(const Json& where, DeviceCapacity& capacity) {
  std::ranges::sort(capacity.valid_values);
  check_range(where, "amount", capacity.amount, 0, kMaxDeviceAmount);
  for (const auto& [field, amount] : {std::pair("unasked", capacity.default_amount),
                                      {"least", capacity.min},
                                      {"step", capacity.step}}) {
    check_range(where, field, amount.value_or(0), 0, kMaxDeviceAmount);
  }
}

void check_value(const Json& where, DeviceRequest& request) {
  if (request.count == 0 || request.count > 1U << 20) where["count"].reject("is out of range.");
  for (const auto& [name, amount] : request.capacity) {
    check_range(where, "capacity", amount, 0, kMaxDeviceAmount);
  }
}

void check_value(const Json& where, ResourceClaimSpec& spec) {
  check_range(where, "asks", std::ssize(spec.requests), 0, kMaxRequestsPerClaim);
  for (const std::vector<DeviceRequest>& alternatives : spec.requests) {
    check_range(where, "asks", std::ssize(alternatives), 1, kMaxAlternatives);
  }
}

void check_value(const Json& where, AllocatedDevice& device) {
  for (const auto& [name, amount] : device.share.value_or(DeviceAmounts())) {
    check_range(where, "share", amount, 0, kMaxDeviceAmount);
  }
}

void check_value(const Json& where, DeviceAllocation& allocation) {
  check_range(where, "devices", std::ssize(allocation.devices), 0, kMaxDevicesPerClaim);
}

void check_value(const Json& where, SpreadConstraint& constraint) {
  check_range(where, "max_skew", constraint.max_skew, 1, 1LL << 31);
}

void check_value(const Json& where, Weighted<NodeSelectorTerm>& preference) {
  check_range(where, "weight", preference.weight, 0, 100);
}

void check_value(const Json& where, Weighted<PodAffinityTerm>& preference) {
  check_range(where, "weight", preference.weight, -100, 100);
}

void check_value(const Json& where, GangSpec& spec) {
  check_range(where, "size", spec.minimum, 0, kMaxGangSize);
  for (const auto& [role, size] : spec.minimum_by_role) {
    check_range(where, "size_by_role", size, 1, kMaxGangSize);
  }
  check_range(where, "subgroups", std::ssize(spec.subgroups), 0, kMaxSubgroups);
  std::ranges::sort(spec.group);
}

void check_value(const Json& where, Subgroup& subgroup) {
  check_range(where, "size", subgroup.minimum, 0, kMaxGangSize);
}

void check_value(const Json& where, SegmentRule& rule) {
  check_range(where, "size", rule.size, 0, kMaxGangSize);
}

void check_value(const Json& where, TopologySpec& topology) {
  check_range(where, "levels", std::ssize(topology.levels), 0, kMaxTopologyLevels);
  if (topology.name.empty()) where["name"].reject("is missing.");
  for (const TopologySpec::Level& level : topology.levels) {
    if (level.labels.empty()) where["levels"].reject("has a level without labels.");
  }
}

void check_value(const Json& where, StagedPods& pods) {
  check_range(where, "count", pods.count, 0, kMaxGangSize);
}

void check_value(const Json& where, Load& load) {
  check_range(where, "memory", load.memory.count(), 0, kMaxMemory.count());
}

void check_value(const Json& where, NodeLoad& load) {
  if (load.statistics.size() != kStatisticNames.size()) {
    where["statistics"].reject("should have five items.");
  }
}

void check_value(const Json& where, LoadRules& rules) {
  check_range(where, "cpu_percent", rules.cpu_percent, 1, 100);
  check_range(where, "memory_percent", rules.memory_percent, 1, 100);
}

void check_value(const Json& where, UseBudget& budget) {
  check_range(where, "milli_gpu_hours", budget.milli_gpu_hours, 1, 1'000'000'000'000);
  check_range(where, "window", budget.window.count(), 1000, 1LL << 40);
  for (const auto& [model, weight] : budget.model_weights) {
    check_range(where, "model_weights", weight, 0, 1'000'000);
  }
}

void check_value(const Json& where, BudgetAccount& account) {
  check_range(where, "rate", account.rate.count(), 0, 1LL << 40);
  check_range(where, "slices", std::ssize(account.slices), 0, 1000);
  for (const BudgetAccount::Slice& slice : account.slices) {
    check_range(where, "slices", slice.milli_gpu_seconds, 0, 1LL << 52);
  }
  std::ranges::sort(account.slices, {}, &BudgetAccount::Slice::end);
}

void check_value(const Json& where, Queue& queue) {
  check_range(where, "weight", queue.weight, 1, 1'000'000);
  for (const auto& [field, amounts] :
       {std::pair("guarantee", &queue.guarantee), {"limit", &queue.limit}}) {
    for (const auto& [key, amount] : *amounts) check_range(where, field, amount, 0, 1LL << 62);
  }
}

void check_value(const Json& where, EngineOptions& options) {
  if (const Result<> known = check_policy_name(options.policy); !known) {
    where["policy_name"].reject("is faulty: " + known.error().message);
  }
  check_weights(where, options.mix.value_or(WorkloadMix()));
}

void check_value(const Json& where, LearnedWorkload& learned) {
  check_weights(where, learned.mix);
  check_range(where, "pods_seen", learned.pods_seen.value_or(0), 0, 1LL << 60);
}

void check_value(const Json& where, LifeTable& table) {
  if (table.ended.size() != table.reached.size() ||
      (!table.reached.empty() && table.reached.size() != LifeTable::kSpans)) {
    where.reject(
        fmt::format("should have {} numbers each in reached and ended.", LifeTable::kSpans));
    table = {};
  }
  for (std::size_t span = 0; span < table.reached.size(); ++span) {
    check_range(where, "reached", table.reached[span], 0, 1LL << 50);
    check_range(where, "ended", table.ended[span], 0, table.reached[span]);
  }
}

void check_value(const Json& where, JobKind& kind) {
  check_range(where, "pods", kind.pods, 1, static_cast<std::int64_t>(kMaxPods));
}

void check_value(const Json& where, RecentJobs& jobs) {
  check_range(where, "started", jobs.started, 0, 1LL << 50);
  check_range(where, "submitted", jobs.submitted, 0, jobs.started);
  check_range(where, "waited", jobs.waited, 0, 1LL << 50);
  check_range(where, "log_waits", jobs.log_waits, 0, 1LL << 55);
}

void check_value(const Json& where, ForecastHistory& history) {
  check_range(where, "jobs_ended", history.jobs_ended, 0, 1LL << 60);
}

void check_value(const Json& where, NodeGroup& group) {
  check_range(where, "max_nodes", group.max_nodes, 0, NodeGroup::kNoLimit);
  check_range(where, "min_nodes", group.min_nodes, 0, group.max_nodes);
  check_range(where, "price", group.price.value_or(0), 0, 1'000'000'000'000);
  check_range(where, "nodes_per_rack", group.nodes_per_rack, group.rack_label.empty() ? 0 : 1,
              10'000);
}

void check_value(const Json& where, GangScaleUp& gang) {
  if (gang.gangs.empty()) where["gangs"].reject("is missing or empty.");
}

void check_value(const Json& where, AutoscalerLimits& limits) {
  check_range(where, "max_gpus", limits.max_gpus, 0, NodeGroup::kNoLimit);
  check_range(where, "max_asked", limits.max_asked, 1, 10'000);
}

void check_value(const Json& where, Snapshot& snapshot) {
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < snapshot.nodes.size(); ++i) {
    if (names.insert(snapshot.nodes[i].name).second) continue;
    where["nodes"].items()[i]["name"].reject("is also the name of another node.");
    return;
  }
  for (const auto& [queue, use] : snapshot.recent_use) {
    check_range(where, "recent_use", use, 0, 1LL << 50);
  }
}

}  // namespace kerf
