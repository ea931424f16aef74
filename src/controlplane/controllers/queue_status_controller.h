#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/recurring_problem.h"
#include "controlplane/controllers/controller.h"
#include "k8s/client/write_queue.h"

namespace kerf {

// Writes the status of each Queue. The StatusReporter passes it the engine's reports.
class QueueStatusController final : public Controller {
 public:
  explicit QueueStatusController(const ControllerContext& context)
      : Controller({.writes = {"queues/status"}}), api_(context.api), queue_(*context.api, 4) {}

  void watch(Informers& informers) override;
  void pump() override { queue_.pump(); }

  // Queues a write of the status if `report` differs from the last one, and returns whether it did.
  // A write that fails is not retried; the next call for that queue makes up for it.
  bool update(const QueueReport& report);
  // Whether a write has failed since the last clear_failure().
  bool has_failed() const { return has_failed_; }
  void clear_failure() { has_failed_ = false; }
  bool is_busy() const { return queue_.unsent() + queue_.in_flight() > 0; }

 private:
  // What is known of one Queue.
  struct Known {
    std::string uid;
    std::int64_t generation = 0;
    // The lastTransitionTime of each condition, by its type and status.
    std::map<std::pair<std::string, std::string>, std::string> since;
    std::optional<QueueReport> written;  // The last report, unless writing it failed.
  };

  void queue_changed(const Json& object);
  std::string status_patch(const QueueReport& report, const Known& known) const;

  const Api* api_;
  WriteQueue queue_;
  std::map<std::string, Known> known_;
  bool has_failed_ = false;
  RecurringProblem problem_;
};

}  // namespace kerf
