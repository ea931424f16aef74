#include "k8s/client/shared_election.h"

namespace kerf {

SharedElection::SharedElection(Api& api, const LeaseOptions& options)
    : clock_(&api),
      longest_stall_(options.longest_stall()),
      election_(api, options),
      progressed_at_(api.now()) {}

void SharedElection::note_progress() {
  const std::scoped_lock lock(mutex_);
  progressed_at_ = clock_->now();
}

std::optional<LeaseTerm> SharedElection::term() const {
  const std::scoped_lock lock(mutex_);
  return clock_->now() < lead_until_ ? term_ : std::nullopt;
}

void SharedElection::resign() {
  const std::scoped_lock lock(mutex_);
  wants_to_resign_ = true;
}

bool SharedElection::has_resigned() const {
  const std::scoped_lock lock(mutex_);
  return has_resigned_;
}

void SharedElection::campaign() {
  if (exchange_with_owner()) election_.pump();
}

bool SharedElection::exchange_with_owner() {
  const std::scoped_lock lock(mutex_);
  // The owner may have seen this term run out, so a renewal that it has not seen comes too late.
  if (term_ && clock_->now() >= lead_until_) election_.end_term();
  if (wants_to_resign_) election_.resign();
  term_ = election_.term();
  lead_until_ = election_.lead_until();
  has_resigned_ = election_.has_resigned();
  return clock_->now() <= progressed_at_ + longest_stall_;
}

}  // namespace kerf
