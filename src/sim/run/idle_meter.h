#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/framework/events.h"

namespace kerf {

// Plays the nodes' agents in a replay: once a minute, it reports for how long each pod that has
// stopped using its GPUs has been idle.
class IdleMeter {
 public:
  void add(const std::string& node, const std::string& uid, Millis idle_from);
  void remove(const std::string& node, const std::string& uid);

  std::optional<Millis> next_time() const;
  // Appends the measurements that are due.
  void report(Millis now, std::vector<Event>& events);

 private:
  std::map<std::string, std::map<std::string, Millis>> idle_from_;  // By node, and then by UID.
  std::set<std::pair<Millis, std::string>> due_;  // Each is a time, and a node to measure then.
};

}  // namespace kerf
