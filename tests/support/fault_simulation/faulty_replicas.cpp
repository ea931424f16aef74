#include "support/fault_simulation/faulty_replicas.h"

#include <string>

namespace kerf::test {

void FaultyReplicas::run_for(Millis time, const std::function<void()>& change) {
  constexpr Millis kStep{200};
  for (Millis passed; passed < time; passed += kStep) {
    change();
    step(kStep);
  }
}

void FaultyReplicas::step(Millis time) {
  network_->advance(time);
  for (Replica& replica : replicas_) run(replica);
}

void FaultyReplicas::stop_leader(bool kill) {
  for (Replica& replica : replicas_) {
    if (replica.identity != network_->store().lease_holder()) continue;
    replica.stopping = true;
    if (kill) replica.scheduler.reset();
  }
}

void FaultyReplicas::run(Replica& replica) {
  FaultyNetwork& network = *network_;
  if (network.fault(3)) replica.frozen_until = network.now() + Millis(network.below(30'000));
  if (network.now() < replica.frozen_until) return;
  replica.stopping |= network.fault(4);
  if (!replica.scheduler || network.fault(4) ||
      (replica.stopping && replica.scheduler->wind_down())) {
    replica.scheduler.reset();
    replica.stopping = false;
    replica.identity = std::to_string(++started_);
    replica.connection = std::make_unique<FaultyConnection>(network);
    options_.policy = network.chance(500) ? "best-fit" : std::string(kDefaultPolicy);
    replica.scheduler = std::make_unique<Scheduler>(
        *replica.connection,
        SchedulerOptions{.driver = {.engine = options_, .manages_tiers = manages_tiers_},
                         .lease = LeaseOptions{.candidate = replica.identity}});
  }
  replica.connection->poll();
  constexpr int kMostPumps = 1000;
  int pumps = 0;
  while (!replica.stopping && pumps < kMostPumps && replica.scheduler->pump()) ++pumps;
  has_spun_ |= pumps == kMostPumps;
}

}  // namespace kerf::test
