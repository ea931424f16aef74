#pragma once

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "k8s/client/reflector.h"

namespace kerf {

// The scheduler's reflectors, and the rule for which of them it waits.
//
// Nothing is decided unless the pods and the nodes are current. Queues, namespaces and reservations
// concern every pod, so their first list is awaited too, unless it is forbidden or has failed for
// kPatience. Any other kind gets one try, and then WatchHolds holds the pods that need it.
class Watches {
 public:
  static constexpr Millis kPatience{60'000};

  explicit Watches(Api& api) : api_(&api) {}

  void add(Reflector::Options collection);
  // Starts the requests that are due.
  void pump();
  // For a new leader, which must see every pod, reservation and claim that the last one bound.
  void list_what_leaders_write();
  void list_again(std::string_view path);

  bool allow_decisions() const;
  bool is_current(std::string_view path) const;
  // The collections whose last request failed, and which have not caught up since.
  std::vector<std::string> failing_paths() const;

 private:
  Api* api_;
  std::list<Reflector> reflectors_;
};

}  // namespace kerf
