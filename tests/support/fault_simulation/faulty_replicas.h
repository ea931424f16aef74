#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "controlplane/scheduler/scheduler.h"
#include "support/fault_simulation/faulty_network.h"

namespace kerf::test {

// Runs scheduler replicas on a faulty network. Each may freeze for a while, and may be asked to
// stop or be killed, after which it is started again.
class FaultyReplicas {
 public:
  FaultyReplicas(FaultyNetwork& network, EngineOptions options, std::size_t count = 2)
      : network_(&network), options_(std::move(options)), replicas_(count) {}

  // Has the effect of --tiers. REQUIRES: no replica has run yet.
  void manage_tiers() { manages_tiers_ = true; }

  // Runs the replicas, and calls `change` five times a second.
  void run_for(Millis time, const std::function<void()>& change);
  // Moves the clock on, and lets each replica do the work that is due.
  void step(Millis time);
  // Kills the replica that holds the Lease, or asks it to stop. It is started again.
  void stop_leader(bool kill);
  // Whether a replica has kept asking to be called again at once, although no time passed.
  bool has_spun() const { return has_spun_; }

 private:
  struct Replica {
    std::unique_ptr<FaultyConnection> connection;
    std::unique_ptr<Scheduler> scheduler;
    std::string identity;
    Millis frozen_until;
    bool stopping = false;
  };

  void run(Replica& replica);

  FaultyNetwork* network_;
  EngineOptions options_;
  std::vector<Replica> replicas_;
  bool manages_tiers_ = false;
  bool has_spun_ = false;
  int started_ = 0;
};

}  // namespace kerf::test
