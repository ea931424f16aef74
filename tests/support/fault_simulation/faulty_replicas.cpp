#include "support/fault_simulation/faulty_replicas.h"

#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/environment.h"
#include "base/log.h"
#include "base/text.h"

namespace kerf::test {

void FaultyReplicas::run_for(Millis time, const std::function<void()>& change) {
  constexpr Millis kStep{200};
  for (Millis passed; passed < time; passed += kStep) {
    change();
    network_->advance(kStep);
    for (Replica& replica : replicas_) run(replica);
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
    replica.connection = std::make_unique<FaultyConnection>(network);
    options_.policy = network.chance(500) ? "best-fit" : std::string(kDefaultPolicy);
    replica.scheduler = std::make_unique<Scheduler>(
        *replica.connection,
        SchedulerOptions{.driver = {.engine = options_, .manages_tiers = manages_tiers_},
                         .lease = LeaseOptions{.candidate = std::to_string(++started_)}});
  }
  replica.connection->poll();
  if (!replica.stopping) replica.scheduler->pump();
}

std::uint64_t ForEachFaultSeed(std::uint64_t usual_count,
                               const std::function<void(std::uint64_t)>& run) {
  const std::vector<std::string> range = split_list(environment("KERF_FAULT_SEEDS"), ',');
  const std::uint64_t first = range.empty() ? 1 : std::stoull(range.at(0));
  const std::uint64_t count = range.empty() ? usual_count : std::stoull(range.at(1));
  if (count > 1) log::set_format(log::Format::kNothing);
  for (std::uint64_t seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    run(seed);
  }
  log::set_format(log::Format::kText);
  return count;
}

}  // namespace kerf::test
