#include "k8s/client/leader_election.h"

#include "base/clock.h"
#include "base/json_output.h"
#include "k8s/fields/timestamp.h"
#include "k8s/json/json.h"

namespace kerf {

LeaderElection::~LeaderElection() {
  if (request_) api_->cancel(*request_);
}

std::string LeaderElection::identity() const {
  return fmt::format("{}_{}", options_.candidate, term_);
}

std::optional<LeaseTerm> LeaderElection::term() const {
  if (!holding_ || has_lapsed()) return std::nullopt;
  return LeaseTerm{fmt::format("{}/{}", record_.uid, record_.transitions), identity()};
}

void LeaderElection::resign() {
  if (!std::exchange(resigning_, true)) next_try_ = Millis();
}

void LeaderElection::pump() {
  if (has_lapsed()) end_term();
  if (request_ || api_->now() < next_try_ || has_resigned()) return;
  next_try_ = api_->now() + options_.retry_every();
  if (holding_ && record_is_fresh_) {
    write();
  } else {
    read();
  }
}

void LeaderElection::end_term() {
  if (!holding_) return;
  if (request_) api_->cancel(*std::exchange(request_, std::nullopt));
  holding_ = record_is_fresh_ = false;
  ++term_;
}

std::string LeaderElection::path(bool of_the_lease) const {
  return path_in_namespace(options_.name_space, "leases", of_the_lease ? options_.name : "",
                           "apis/coordination.k8s.io/v1");
}

void LeaderElection::send(HttpRequest request, HttpClient::Callback on_done) {
  request.timeout = options_.longest_write();
  request_ = api_->send(std::move(request),
                        [this, on_done = std::move(on_done)](const HttpResponse& response) {
                          request_.reset();
                          next_try_ = std::max(next_try_, api_->now() + response.retry_after);
                          if (has_lapsed()) {
                            end_term();
                          } else {
                            on_done(response);
                          }
                        });
}

bool LeaderElection::observe(const HttpResponse& response) {
  JsonDocument document;
  const auto lease = document.parse(response.body);
  std::string version =
      response.ok() && lease ? (*lease)["metadata"]["resourceVersion"].text() : "";
  if (response.status != 409) {
    problem_.check(version.empty() ? failed("{}", describe_failure(response)) : Result<>(),
                   "cannot use the Lease");
  }
  if (version.empty()) return false;
  if (version != record_.version) changed_at_ = api_->now();
  const Json spec = (*lease)["spec"];
  record_ = {std::move(version),
             (*lease)["metadata"]["uid"].text(),
             spec["holderIdentity"].text(),
             spec["acquireTime"].text(),
             spec["leaseTransitions"].integer(0, 1LL << 31),
             Millis(1000 * spec["leaseDurationSeconds"].integer(0, 1LL << 31))};
  return true;
}

void LeaderElection::read() {
  send({.path = path(true)}, [this](const HttpResponse& response) {
    if (response.status == 404) {
      // Whoever held a deleted Lease may have renewed it until just now.
      if (!std::exchange(record_.version, "").empty()) changed_at_ = api_->now();
    } else if (!observe(response)) {
      return;
    }
    const bool is_ours = record_.holder == identity();
    if (holding_ && !is_ours) {
      end_term();
    } else if (is_ours || record_.holder.empty() || api_->now() - changed_at_ > record_.duration) {
      write();
    }
  });
}

void LeaderElection::write() {
  const bool is_ours = record_.holder == identity();
  const std::string now = format_micro_timestamp(wall_now());
  const JsonValue lease = {
      {"apiVersion", "coordination.k8s.io/v1"},
      {"kind", "Lease"},
      {"metadata", {{"name", options_.name}, {"resourceVersion", record_.version}}},
      {"spec",
       {{"holderIdentity", resigning_ ? "" : identity()},
        {"leaseDurationSeconds", options_.duration.count() / 1000},
        {"acquireTime", is_ours && !record_.acquired.empty() ? record_.acquired : now},
        {"renewTime", now},
        {"leaseTransitions", (record_.transitions + (is_ours ? 0 : 1)) % (1LL << 31)}}}};
  const bool exists = !record_.version.empty();
  send(json_request(exists ? "PUT" : "POST", path(exists), to_json_text(lease)),
       [this, sent_at = api_->now()](const HttpResponse& response) {
         record_is_fresh_ = observe(response);
         if (!record_is_fresh_) return;
         holding_ = record_.holder == identity();
         lead_until_ = sent_at + options_.renew_within();
       });
}

}  // namespace kerf
