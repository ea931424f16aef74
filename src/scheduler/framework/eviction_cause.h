#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace kerf {

// Why the engine evicts a pod. Each comment says what the action's `for_whom` names.
enum class EvictionCause : std::uint8_t {
  kPriority,       // The pod or gang of higher priority.
  kReclaim,        // The queue that takes its guarantee back.
  kRollback,       // The pod's own gang, which could not be started whole.
  kMemberLost,     // The pod's own gang.
  kFairShare,      // The queue that is below its fair share.
  kOverBudget,     // The queue that needs the room, while the pod's own has spent its budget.
  kIdlePreempted,  // The pod or gang that needs the GPUs which the pod leaves idle.
  kIdle,           // The pod's queue, which has the idle policy.
  kTimeLimit,      // The pod's queue.
  kMaintenance,    // The MaintenanceWindow.
};

// The names in metrics, in the order of EvictionCause.
inline constexpr auto kEvictionCauseNames = std::to_array<std::string_view>(
    {"priority", "reclaim", "rollback", "member_lost", "fair_share", "over_budget",
     "idle_preempted", "idle", "time_limit", "maintenance"});

// Whether the pod is evicted to make room for a job that waits.
bool is_a_preemption(EvictionCause cause);

// Words that complete a sentence such as "Evicted ...".
std::string describe(EvictionCause cause, const std::string& for_whom);

}  // namespace kerf
