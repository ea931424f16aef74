#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "model/node_fault.h"

namespace kerf {

// Tells when the nodes of a replay go down and come back. A node is down while any of its faults
// lasts.
class FaultSchedule {
 public:
  struct Change {
    std::size_t node = 0;
    bool is_down = false;
  };

  FaultSchedule(std::span<const NodeFault> faults, std::size_t node_count);

  std::optional<Millis> next_time() const;
  // Takes the next change that is due by `now`, if there is one.
  std::optional<Change> take_due(Millis now);

 private:
  // A time, whether a fault ends then, and its node. They are sorted, the latest first.
  std::vector<std::tuple<Millis, bool, std::size_t>> events_;
  std::vector<int> open_faults_;
};

}  // namespace kerf
