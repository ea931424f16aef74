#include "support/scheduler/test_cluster.h"

#include <stdexcept>

#include <fmt/format.h>

namespace kerf::test {

Outcome RunsOn(const std::string& node, const std::vector<std::size_t>& gpus) {
  return fmt::format("{}:{}", node, fmt::join(gpus, ","));
}

Outcome WaitsBecause(Reason reason) { return fmt::format("waits {}", static_cast<int>(reason)); }

TestCluster::TestCluster(const std::vector<Node>& nodes, EngineOptions options)
    : engine_(std::move(options)) {
  for (const Node& node : nodes) step({event::NodeChanged{node}});
}

Outcome TestCluster::submit(const Pod& pod) {
  const auto actions = engine_.step(Millis(), {event::PodPending{PodId(submitted_++), pod}});
  return actions.size() == 1 ? outcome_of(actions.front()) : "not one action";
}

void TestCluster::run(const std::vector<Pod>& pods) {
  for (const Pod& pod : pods) {
    if (submit(pod).starts_with("waits")) throw std::runtime_error("a pod of the setup waits");
  }
}

std::vector<std::string> TestCluster::step(std::vector<Event> events, Millis now) {
  std::vector<std::string> actions;
  for (const Action& action : engine_.step(now, std::move(events))) {
    const auto* wait = std::get_if<action::Wait>(&action);
    const PodId pod = wait != nullptr ? wait->pod : std::get<action::Bind>(action).pod;
    actions.push_back(fmt::format("{} {}", pod.index(), outcome_of(action)));
  }
  return actions;
}

Outcome TestCluster::outcome_of(const Action& action) const {
  if (const auto* wait = std::get_if<action::Wait>(&action)) return WaitsBecause(wait->why.reason);
  const auto& bind = std::get<action::Bind>(action);
  std::vector<std::size_t> gpus;
  for (const GpuAllocation& allocation : bind.gpus) gpus.push_back(allocation.gpu);
  return RunsOn(engine_.ledger().node(bind.node).name, gpus);
}

}  // namespace kerf::test
