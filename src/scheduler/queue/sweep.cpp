#include "scheduler/queue/sweep.h"

#include <algorithm>

#include "base/containers.h"

namespace kerf {

bool Sweep::restart() {
  const bool was_due = is_open_ && !current_;
  is_open_ = true;
  rewind();
  return !was_due;
}

void Sweep::rewind() {
  has_been_held_up_ = starts_again_ = false;
  current_.reset();
  last_.reset();
  failures_.clear();
}

void Sweep::note_failure(std::uint64_t signature, const JobSize& size) {
  current_.reset();
  has_been_held_up_ = true;
  if (signature == 0) return;
  std::vector<JobSize>& sizes = failures_[signature];
  std::erase_if(sizes, [&size](const JobSize& earlier) { return earlier.covers(size); });
  if (sizes.size() < kMaxFailures) sizes.push_back(size);
}

bool Sweep::is_sure_to_fail(const JobSummary& jobs) const {
  return !failures_.empty() && std::ranges::any_of(jobs.signatures, [&](std::uint64_t signature) {
    const std::vector<JobSize>* sizes = find_or_null(failures_, signature);
    return sizes != nullptr && std::ranges::any_of(*sizes, [&jobs](const JobSize& failed) {
             return jobs.least.covers(failed);
           });
  });
}

std::optional<PodId> Sweep::advance(const SizeTree& pods,
                                    absl::FunctionRef<bool(const JobSize&)> could_help,
                                    absl::FunctionRef<bool(const Pod&)> accepts) {
  const auto promising = [&](const JobSummary& jobs) {
    return !is_sure_to_fail(jobs) && could_help(jobs.least);
  };
  const QueuedPod last = last_ ? QueuedPod{last_->first, &last_->second} : QueuedPod();
  std::optional<QueuedPod> next = pods.find(last_ ? &last : nullptr, promising, accepts);
  if (!next && starts_again_) {
    rewind();
    next = pods.find(nullptr, promising, accepts);
  }
  is_open_ = next.has_value();
  if (!next) return std::nullopt;
  last_.emplace(
      next->id,
      Pod{.name = next->pod->name, .priority = next->pod->priority, .created = next->pod->created});
  current_ = next->id;
  return current_;
}

}  // namespace kerf
