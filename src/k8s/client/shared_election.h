#pragma once

#include <mutex>
#include <optional>

#include "k8s/client/leader_election.h"

namespace kerf {

// A LeaderElection that two threads share, so that no work of the first delays the Lease. The
// *campaigner* has an Api of its own, and calls campaign() between its polls. The *owner* calls the
// other functions.
//
// An owner that hangs must not keep the Lease from a standby. So the campaigner sends nothing while
// the owner has not called note_progress() for LeaseOptions::longest_stall().
class SharedElection {
 public:
  // `api` is the campaigner's. REQUIRES: the owner's thread may call its now() too.
  SharedElection(Api& api, const LeaseOptions& options);

  // Shows that the owner has not hung.
  void note_progress();

  // These work like LeaderElection's, as of the last campaign(). A term still ends on time if the
  // campaigner hangs.
  std::optional<LeaseTerm> term() const;
  void resign();
  bool has_resigned() const;

  // Shows the owner the outcome of the last request, and starts the next one if it is due.
  void campaign();

 private:
  // Brings the owner's view up to date, and returns whether the owner is making progress.
  bool exchange_with_owner();

  const Api* clock_;
  Millis longest_stall_;
  LeaderElection election_;  // Only the campaigner uses it.

  mutable std::mutex mutex_;  // Guards the members below. It is never held during a request.
  Millis progressed_at_;
  bool wants_to_resign_ = false;
  bool has_resigned_ = false;
  std::optional<LeaseTerm> term_;
  Millis lead_until_;
};

}  // namespace kerf
