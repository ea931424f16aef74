#include "scheduler/framework/eviction_cause.h"

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {

bool is_a_preemption(EvictionCause cause) {
  using enum EvictionCause;
  return contains(std::array{kPriority, kReclaim, kFairShare, kOverBudget, kIdlePreempted}, cause);
}

std::string describe(EvictionCause cause, const std::string& for_whom) {
  const std::string name = in_quotes(for_whom);
  switch (cause) {
    case EvictionCause::kPriority:
      return fmt::format("for {}, which has a higher priority", name);
    case EvictionCause::kReclaim:
      return fmt::format("because it had borrowed what the queue {} is guaranteed", name);
    case EvictionCause::kRollback:
      return fmt::format("because the rest of the gang {} could not be started", name);
    case EvictionCause::kMemberLost:
      return fmt::format("because the gang {} lost a member, and it was not replaced in time",
                         name);
    case EvictionCause::kFairShare:
      return fmt::format("because its queue has more than its fair share, and the queue {} less",
                         name);
    case EvictionCause::kOverBudget:
      if (for_whom.empty()) return "because its queue has spent its budget, and the room is needed";
      return fmt::format("because its queue has spent its budget, and the queue {} needs the room",
                         name);
    case EvictionCause::kIdlePreempted:
      return fmt::format("for {}, because its GPUs are idle", name);
    case EvictionCause::kIdle:
      return fmt::format("because its GPUs have been idle for longer than the queue {} allows",
                         name);
    case EvictionCause::kTimeLimit:
      return fmt::format("at the end of the run time that the queue {} allows", name);
    case EvictionCause::kMaintenance:
      break;
  }
  return fmt::format("for the maintenance window {} of its node", name);
}

}  // namespace kerf
