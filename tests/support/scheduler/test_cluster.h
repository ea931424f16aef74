#pragma once

#include <string>
#include <vector>

#include "scheduler/engine.h"
#include "support/scheduler/builders.h"

namespace kerf::test {

// What became of a pod, as text such as "a:0,1" or "waits 5", so that a failed assertion reads
// well.
using Outcome = std::string;

Outcome RunsOn(const std::string& node, const std::vector<std::size_t>& gpus = {});
Outcome WaitsBecause(Reason reason);

// An Engine with a minimal driver, which takes Node and Pod values instead of manifests.
class TestCluster {
 public:
  explicit TestCluster(const std::vector<Node>& nodes, EngineOptions options = {"best-fit"});

  // Pods are numbered from 0 as they are submitted. Their binds stay assumed.
  Outcome submit(const Pod& pod);
  void run(const std::vector<Pod>& pods);

  // Runs one step, and returns each action as "POD OUTCOME".
  std::vector<std::string> step(std::vector<Event> events, Millis now = Millis());

  const Engine& engine() const { return engine_; }

 private:
  Outcome outcome_of(const Action& action) const;

  Engine engine_;
  std::size_t submitted_ = 0;
};

}  // namespace kerf::test
