#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "controlplane/scheduler/scheduler.h"
#include "support/fault_simulation/faulty_network.h"

namespace kerf::test {

// Runs two scheduler replicas on a faulty network. Each may freeze for a while, and may be asked to
// stop or be killed, after which it is started again.
class FaultyReplicas {
 public:
  FaultyReplicas(FaultyNetwork& network, EngineOptions options)
      : network_(&network), options_(std::move(options)) {}

  // Has the effect of --tiers. REQUIRES: no replica has run yet.
  void manage_tiers() { manages_tiers_ = true; }

  // Runs the replicas, and calls `change` five times a second.
  void run_for(Millis time, const std::function<void()>& change);

 private:
  struct Replica {
    std::unique_ptr<FaultyConnection> connection;
    std::unique_ptr<Scheduler> scheduler;
    Millis frozen_until;
    bool stopping = false;
  };

  void run(Replica& replica);

  FaultyNetwork* network_;
  EngineOptions options_;
  std::array<Replica, 2> replicas_;
  bool manages_tiers_ = false;
  int started_ = 0;
};

// Calls `run` for each seed until a test fails, and returns the number of seeds.
// KERF_FAULT_SEEDS=FIRST,COUNT chooses other seeds.
std::uint64_t ForEachFaultSeed(std::uint64_t usual_count,
                               const std::function<void(std::uint64_t)>& run);

}  // namespace kerf::test
