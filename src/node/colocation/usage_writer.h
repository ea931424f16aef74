#pragma once

#include <optional>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api.h"
#include "model/load.h"

namespace kerf {

// Writes a node's NodeUsage: soon if it has changed much, and otherwise just often enough that it
// does not expire. At rest, 5,000 nodes make 42 writes a second.
class UsageWriter {
 public:
  static constexpr Millis kHeartbeat{120'000};

  UsageWriter(Api& api, Millis least_between) : api_(&api), least_between_(least_between) {}

  // The Node of that UID owns the object, which so goes with it.
  void offer(const NodeLoad& load, Load allocatable, const std::string& node_uid);

 private:
  bool is_news(const NodeLoad& load, Load allocatable) const;

  Api* api_;
  Millis least_between_;
  bool is_busy_ = false;
  bool exists_ = true;
  int failures_ = 0;
  std::optional<NodeLoad> written_;
  Millis sent_at_;
  RecurringProblem problem_;
};

}  // namespace kerf
