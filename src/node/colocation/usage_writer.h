#pragma once

#include <optional>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api.h"
#include "model/load.h"

namespace kerf {

// Writes the node's NodeUsage object: promptly after a significant change, and otherwise just often
// enough that it does not expire. At rest, 5,000 nodes make 42 writes a second.
class UsageWriter {
 public:
  static constexpr Millis kHeartbeat{120'000};

  // `min_interval` is the least time between writes, unless the list of victims changes.
  UsageWriter(Api& api, Millis min_interval) : api_(&api), min_interval_(min_interval) {}

  // Writes `load` if a write is due and none is in flight. The Node with `node_uid` becomes the
  // object's owner, so the object is deleted with it.
  void write_if_due(const NodeLoad& load, Load allocatable, const std::string& node_uid);

 private:
  bool has_changed_significantly(const NodeLoad& load, Load allocatable) const;

  Api* api_;
  Millis min_interval_;
  bool is_in_flight_ = false;
  bool exists_ = true;  // False after a 404, which makes the next write create the object.
  int failures_ = 0;
  std::optional<NodeLoad> written_;
  Millis sent_at_;
  RecurringProblem problem_;
};

}  // namespace kerf
