#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "k8s/client/api.h"
#include "k8s/client/kubeconfig.h"

namespace kerf {

// Speaks to a real API server as its user, and renews that user's credentials. While they cannot be
// had, each request fails with the cause, and none is sent anonymously.
class ApiClient final : public Api {
 public:
  explicit ApiClient(ClusterAccess access);

  HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) override;
  void cancel(HttpClient::CallId call_id) override { http_.cancel(call_id); }
  Millis now() const override { return steady_now() + since_1970_; }

  // Waits for traffic, no longer than `patience`, and runs the callbacks that are due.
  void poll(Millis timeout) { http_.poll(timeout); }

  // Polls until the answer has come.
  HttpResponse call(HttpRequest request);
  // The same, but it repeats the request while the answer invites a retry. That can take minutes,
  // so it is for commands, and only for requests that change nothing.
  HttpResponse read(const HttpRequest& request);

 private:
  Millis since_1970_ = wall_now() - steady_now();
  // Fails if there are none that could still be valid.
  Result<> renew_credentials();
  // Returns the time until they should be renewed.
  Result<Millis> fetch_credentials();

  HttpClient http_;
  std::string token_;
  std::string token_file_;
  std::optional<CredentialPlugin> plugin_;
  Millis renewed_at_;
  std::optional<Millis> renew_at_;
  Millis valid_until_;  // Of the credentials at hand.
  Result<> last_renewal_;
};

}  // namespace kerf
