#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/framework/job.h"

// The ways in which a job could ask for less. relaxations_for() searches among them.
namespace kerf {

// A copy of a job that owns its pods, so that they can be changed.
struct JobDraft {
  Job job;
  std::vector<Pod> pods;
};

// One thing that a job requests and could lower: an amount, or a constraint that is 1 while it is
// kept and 0 once it is dropped. Its settings go from `least` up to `requested`.
struct Knob {
  std::int64_t least = 0;
  std::int64_t requested = 1;
  // Changes a draft to a setting below `requested`.
  std::function<void(JobDraft&, std::int64_t)> apply;
  // Describes that change to the user, as in "ask for 2 GPUs instead of 4".
  std::function<std::string(std::int64_t)> description;
  double size_if_binary = 0.5;  // The Relaxation::size of dropping a constraint.
};

// Returns the knobs of a job. Those that it can least afford to lower come first.
std::vector<Knob> knobs_of(const PlacementContext& context, const Job& job);

}  // namespace kerf
