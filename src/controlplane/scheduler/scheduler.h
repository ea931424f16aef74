#pragma once

#include <memory>
#include <optional>
#include <string>

#include "controlplane/scheduler/driver_options.h"
#include "k8s/client/shared_election.h"

namespace kerf {

struct SchedulerOptions {
  DriverOptions driver;
  std::optional<LeaseOptions> lease;  // Without a Lease, the replica must be the only one.
  std::int64_t events_per_second = 100;
};

// One replica of the live scheduler. It runs the leader election and a Driver, which it replaces
// whenever a term ends. It keeps no state that it could not read from the API server again, so it
// may be killed at any moment.
class Scheduler {
 public:
  // If another thread campaigns for the Lease, `election` is that campaign, and must outlive the
  // scheduler. Otherwise the scheduler campaigns by itself, through `api` and within pump().
  Scheduler(Api& api, SchedulerOptions options, SharedElection* election = nullptr);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  // Does the work that is due. Returns whether to call it again at once, rather than wait for
  // traffic.
  bool pump();

  // Called in place of pump() to shut down: binds no more pods, lets the binds in flight end, and
  // then releases the Lease. Returns whether all that is done.
  bool wind_down();

  // Whether its view of the cluster is current, as leader or as standby.
  bool is_ready() const;

  // Returns the metrics in Prometheus' text format. It also counts GPU-hours, so it should be
  // called about once a second.
  std::string metrics();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace kerf
