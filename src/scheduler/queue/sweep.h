#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "scheduler/queue/size_tree.h"

namespace kerf {

// One pass over some unschedulable pods after a change that may have helped them. If a thousand
// pods wait for the same thing, one freed GPU should retry one of them. So a sweep retries one pod
// at a time, in QueueOrder, and skips the pods that are sure to fail as an earlier one did. It may
// last for several steps.
class Sweep {
 public:
  bool is_open() const { return is_open_; }
  // The pod whose attempt the sweep is waiting for.
  std::optional<PodId> current() const { return current_; }

  // Whether a pod has failed or been deferred in this pass. Such a pass should go to its end, or
  // frequent changes could keep the sweep from ever getting there.
  bool must_finish_pass() const { return is_open_ && has_been_held_up_; }

  // Begins at the first pod. Returns whether that makes a call of advance() due.
  bool restart();
  // Begins at the first pod once this pass has ended.
  void repeat() { starts_again_ = true; }

  void note_delay() { has_been_held_up_ = true; }
  // The current pod has been placed, changed or removed, or no longer fits the offer.
  void release_current() { current_.reset(); }
  // The current pod has failed its attempt. `signature` may be zero.
  void note_failure(std::uint64_t signature, const JobSize& size);

  // Moves on to the next of `pods` for which the tests hold and returns it, or closes the sweep.
  std::optional<PodId> advance(const SizeTree& pods,
                               absl::FunctionRef<bool(const JobSize&)> could_help,
                               absl::FunctionRef<bool(const Pod&)> accepts);

 private:
  // How many failed sizes are remembered for each signature.
  static constexpr std::size_t kMaxFailures = 16;

  void rewind();
  bool is_sure_to_fail(const JobSummary& jobs) const;

  bool is_open_ = false;
  bool has_been_held_up_ = false;
  bool starts_again_ = false;
  std::optional<PodId> current_;
  // The last pod that was retried. Only what QueueOrder compares is copied.
  std::optional<std::pair<PodId, Pod>> last_;
  absl::flat_hash_map<std::uint64_t, std::vector<JobSize>> failures_;
};

}  // namespace kerf
