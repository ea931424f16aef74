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
  std::string candidate;  // Different in every process.
  Millis duration{15'000};

  // These keep kube-scheduler's proportions of 15, 10 and 2 seconds.
  Millis renew_within() const { return Millis(duration.count() * 10 / 15); }
  Millis retry_every() const { return Millis(duration.count() * 2 / 15); }
  // A write that is sent while leading, and given this long, is over before a successor starts.
  Millis longest_write() const { return Millis(duration.count() * 4 / 15); }
};

// Takes and keeps a Lease. It trusts no other machine's clock: a Lease has run out when it has not
// changed for its duration since this process saw it change.
//
// Each term has an identity of its own. So a process whose term has ended waits like any other, and
// no write of its last term can land in its next.
class LeaderElection {
 public:
  LeaderElection(Api& api, LeaseOptions options) : api_(&api), options_(std::move(options)) {}
  LeaderElection(const LeaderElection&) = delete;
  LeaderElection& operator=(const LeaderElection&) = delete;
  ~LeaderElection();

  // Starts the next request if one is due.
  void pump();

  bool is_leading() const { return holding_ && api_->now() < lead_until_; }
  // Of the present term, or else the next.
  std::string identity() const;
  // The Lease's UID and its count of transitions, as "UID/N". REQUIRES: is_leading().
  std::string term() const { return fmt::format("{}/{}", record_.uid, record_.transitions); }

  // Stands for no further term, and frees the Lease for a successor if it holds it.
  // REQUIRES: none of this term's writes could still land.
  void resign();
  bool has_resigned() const { return resigning_ && !holding_; }

 private:
  struct Record {
    std::string version;  // Empty if there is no Lease.
    std::string uid;
    std::string holder;
    std::string acquired;
    std::int64_t transitions = 0;
    Millis duration;
  };

  void read();
  void write();
  // Returns whether `response` had the Lease.
  bool observe(const HttpResponse& response);
  void end_term();
  void send(HttpRequest request, HttpClient::Callback on_done);
  std::string path(bool of_the_lease) const;

  Api* api_;
  LeaseOptions options_;
  std::optional<HttpClient::CallId> request_;
  Millis next_try_;
  Record record_;
  Millis changed_at_;
  bool record_is_fresh_ = false;  // From our own last write.
  int term_ = 1;
  bool holding_ = false;
  Millis lead_until_;
  bool resigning_ = false;
  RecurringProblem problem_;
};

}  // namespace kerf
