#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "support/fault_simulation/scenario.h"

namespace kerf::test {

struct Failure {
  enum class Kind : std::uint8_t {
    kCrash,           // The process aborted, or used up its time.
    kUnsafe,          // A bind or an eviction broke a rule, or a kubelet refused a pod.
    kRestless,        // Evictions or binds never stopped.
    kHalfStarted,     // A gang was left half started.
    kWastedEviction,  // An eviction let no pod start.
    kStarved,         // A pod that fits was left waiting.
    kOverdue,         // A pod ran on past its time limit, its idle time or a window's start.
  };

  Kind kind;
  std::string message;
};

// How much has happened in some runs. It shows that the checks had something to check.
struct Tally {
  std::uint64_t binds = 0;
  std::uint64_t evictions = 0;
  std::uint64_t judged_evictions = 0;
  std::uint64_t gang_binds = 0;
  std::uint64_t claim_binds = 0;
  std::uint64_t instance_binds = 0;
  std::uint64_t tier_binds = 0;
  std::uint64_t reservations_taken = 0;
  std::uint64_t migrations = 0;
  std::uint64_t kubelet_refusals = 0;
  std::uint64_t leader_changes = 0;
  std::uint64_t evictions_after_notice = 0;
  std::uint64_t ends_by_limits = 0;
};

using Narrator = std::function<void(const std::string& line)>;

// Runs real scheduler replicas through the scenario, on the simulated network, API server and
// nodes, and returns the first failed check. The store checks safety at every bind. Progress is
// checked whenever the scenario settles:
//
// - Binds and evictions stop.
// - No gang is left half started, unless a disruption budget forbids its rollback.
// - After each eviction a pod has started that had a right to it. An eviction is not judged if it
//   rolls back a gang, or if anything but a new job or a new leader has changed the cluster since.
// - No pod runs that MustBeEvicted().
// - Every pod has started that MustStart(). Backfill may keep room from such a pod, so the jobs for
//   which it could be keeping it are withdrawn first.
//
// `narrate` gets a line for each step, bind and eviction, if it is given.
std::optional<Failure> RunWorld(const Scenario& scenario, Tally& tally, const Narrator& narrate);

}  // namespace kerf::test
