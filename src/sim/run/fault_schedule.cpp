#include "sim/run/fault_schedule.h"

#include <algorithm>
#include <functional>

namespace kerf {

FaultSchedule::FaultSchedule(std::span<const NodeFault> faults, std::size_t node_count)
    : open_faults_(node_count) {
  for (const NodeFault& fault : faults) {
    events_.emplace_back(fault.start, false, fault.node);
    if (fault.end) events_.emplace_back(*fault.end, true, fault.node);
  }
  std::ranges::sort(events_, std::greater());
}

std::optional<Millis> FaultSchedule::next_time() const {
  return events_.empty() ? std::nullopt : std::optional(std::get<Millis>(events_.back()));
}

std::optional<FaultSchedule::Change> FaultSchedule::take_due(Millis now) {
  while (!events_.empty() && *next_time() <= now) {
    const auto [time, is_an_end, node] = events_.back();
    events_.pop_back();
    int& open = open_faults_[node];
    open += is_an_end ? -1 : 1;
    if (open == (is_an_end ? 0 : 1)) return Change{node, !is_an_end};
  }
  return std::nullopt;
}

}  // namespace kerf
