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

  // Begins at the first pod. A sweep that has already met failures goes to its end first, or
  // frequent changes could keep it from ever getting there. Returns whether advance() should be
  // called.
  bool start();

  // Keeps start() from interrupting this pass.
  void note_delay() { is_slow_ = true; }

  // Both say that the current pod has had its attempt. `signature` may be zero.
  void note_success() { current_.reset(); }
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
  bool is_slow_ = false;
  bool starts_again_ = false;
  std::optional<PodId> current_;
  // The last pod that was retried. Only what QueueOrder compares is copied.
  std::optional<std::pair<PodId, Pod>> last_;
  absl::flat_hash_map<std::uint64_t, std::vector<JobSize>> failures_;
};

}  // namespace kerf
