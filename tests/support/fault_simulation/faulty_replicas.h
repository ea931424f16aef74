#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "controlplane/scheduler/scheduler.h"
#include "support/fault_simulation/faulty_network.h"

namespace kerf::test {

// Two schedulers on a faulty network. Each may freeze, be asked to stop, or be killed; and is then
// started again.
class FaultyReplicas {
 public:
  FaultyReplicas(FaultyNetwork& network, EngineOptions options)
      : network_(&network), options_(std::move(options)) {}

  // As with --tiers. REQUIRES: none has run yet.
  void manage_tiers() { manages_tiers_ = true; }

  // Calls `change` five times a second.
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

// Calls `run` for each seed until a test fails, and returns their number.
// KERF_FAULT_SEEDS=FIRST,COUNT runs others.
std::uint64_t ForEachFaultSeed(std::uint64_t usual_count,
                               const std::function<void(std::uint64_t)>& run);

}  // namespace kerf::test
