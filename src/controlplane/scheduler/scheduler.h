#pragma once

#include <memory>
#include <optional>
#include <string>

#include "controlplane/scheduler/driver_options.h"
#include "k8s/client/leader_election.h"

namespace kerf {

struct SchedulerOptions {
  DriverOptions driver;
  std::optional<LeaseOptions> lease;  // Without one it leads at once, and must be the only replica.
  std::int64_t events_per_second = 100;
};

// One replica of the live scheduler. It keeps nothing that the API server would not tell it again,
// so it may be killed at any moment.
class Scheduler {
 public:
  Scheduler(Api& api, SchedulerOptions options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // Does what is due. Returns whether to call it again at once, rather than wait for traffic.
  bool pump();

  // In place of pump(): binds no more, lets the binds in flight end, and then frees the Lease.
  // Returns whether all that is done.
  bool wind_down();

  // Whether its view of the cluster is current, as leader or as standby.
  bool is_ready() const;

  // In Prometheus' text format. To be called about once a second, as it also counts GPU-hours.
  std::string metrics();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
