#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/api.h"

namespace kerf {

struct LeaseOptions {
  std::string name_space = "kube-system";
  std::string name = "kerf-scheduler";
  std::string candidate;  // A name that is different in every process.
  Millis duration{15'000};

  // The renew deadline and the retry period keep kube-scheduler's proportions: 10 and 2 seconds
  // for a duration of 15.
  Millis renew_within() const { return Millis(duration.count() * 10 / 15); }
  Millis retry_every() const { return Millis(duration.count() * 2 / 15); }
  // The timeout for a leader's writes. With it, a write is over before a successor starts.
  Millis longest_write() const { return Millis(duration.count() * 4 / 15); }
  // How long a replica's main loop may stand still before its Lease is no longer renewed.
  Millis longest_stall() const { return duration * 2; }
};

// One unbroken period of leading. A term that was once seen to be over never comes back.
struct LeaseTerm {
  std::string id;        // The Lease's UID and its count of transitions, as "UID/N".
  std::string identity;  // The Lease's holder identity.

  bool operator==(const LeaseTerm&) const = default;
};

// Elects one leader among the replicas, by acquiring and renewing a Lease. It trusts no other
// machine's clock: a Lease has expired once this process has seen no change in it for its duration.
//
// Each term has a holder identity of its own. So a process whose term has ended waits like any
// other candidate, and no write of its last term can land in its next.
class LeaderElection {
 public:
  LeaderElection(Api& api, LeaseOptions options) : api_(&api), options_(std::move(options)) {}
  LeaderElection(const LeaderElection&) = delete;
  LeaderElection& operator=(const LeaderElection&) = delete;
  ~LeaderElection();

  // Starts the next request if one is due.
  void pump();

  // Returns the term in which this replica may write at this moment, if there is one.
  std::optional<LeaseTerm> term() const;

  // Stops campaigning, and releases the Lease for a successor if it holds it.
  // REQUIRES: none of this term's writes could still land.
  void resign();
  bool has_resigned() const { return resigning_ && !holding_; }

  // Returns when the current term ends unless the Lease is renewed.
  Millis lead_until() const { return lead_until_; }
  // Ends the current term, if there is one, and leaves the Lease to expire.
  void end_term();

 private:
  // The Lease as it was last seen.
  struct Record {
    std::string version;  // Empty if there is no Lease.
    std::string uid;
    std::string holder;
    std::string acquired;
    std::int64_t transitions = 0;
    Millis duration;
  };

  bool has_lapsed() const { return holding_ && api_->now() >= lead_until_; }
  // Returns the holder identity of the current term, or of the next one if it does not lead.
  std::string identity() const;
  void read();
  void write();
  // Records the Lease in `response`, and returns whether there was one.
  bool observe(const HttpResponse& response);
  void send(HttpRequest request, HttpClient::Callback on_done);
  std::string path(bool of_the_lease) const;

  Api* api_;
  LeaseOptions options_;
  std::optional<HttpClient::CallId> request_;
  Millis next_try_;
  Record record_;
  Millis changed_at_;
  bool record_is_fresh_ = false;  // Whether `record_` is the result of this process's last write.
  int term_ = 1;
  bool holding_ = false;
  Millis lead_until_;
  bool resigning_ = false;
  RecurringProblem problem_;
};

}  // namespace kerf
