#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/recurring_problem.h"
#include "k8s/client/write_queue.h"
#include "k8s/json/json.h"
#include "model/queue.h"

namespace kerf {

// Keeps the status of each Queue as the engine reports it.
class QueueStatusController {
 public:
  explicit QueueStatusController(Api& api) : api_(&api), queue_(api, 4) {}

  void object_changed(const Json& object);
  void object_removed(const std::string& name) { known_.erase(name); }

  // Returns whether that takes a write. One that fails is made up for by a later call.
  bool update(const QueueReport& report);
  // Whether a write has failed since the last call.
  bool take_failure() { return std::exchange(has_failed_, false); }
  bool is_busy() const { return queue_.unsent() + queue_.in_flight() > 0; }
  void pump() { queue_.pump(); }

 private:
  struct Known {
    std::string uid;
    std::int64_t generation = 0;
    // When each condition, by type and status, came to be so.
    std::map<std::pair<std::string, std::string>, std::string> since;
    std::optional<QueueReport> written;
  };

  std::string status_of(const QueueReport& report, const Known& known) const;

  const Api* api_;
  WriteQueue queue_;
  std::map<std::string, Known> known_;
  bool has_failed_ = false;
  RecurringProblem problem_;
};

}  // namespace kerf
