#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "k8s/client/api.h"
#include "k8s/client/kubeconfig.h"

namespace kerf {

// The Api of a real API server. It authenticates each request, and renews tokens and certificates
// from a file or a credential plugin. While it has no valid credentials, each request fails with
// the cause; none is sent anonymously.
class ApiClient final : public Api {
 public:
  explicit ApiClient(ClusterAccess access);

  HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) override;
  void cancel(HttpClient::CallId call_id) override { http_.cancel(call_id); }
  Millis now() const override { return steady_now() + since_1970_; }

  // Waits for traffic, no longer than `timeout`, and runs the callbacks that are due.
  void poll(Millis timeout) { http_.poll(timeout); }

  // Sends a request, and polls until its response has come.
  HttpResponse call(HttpRequest request);
  // Works like call(), but repeats the request while is_retryable() holds. That can take minutes,
  // so it is only for commands, and only for requests that change nothing.
  HttpResponse read(const HttpRequest& request);

 private:
  // Renews the credentials if that is due. Fails if there are none that could still be valid.
  Result<> renew_credentials();
  // Gets new credentials, and returns the time until they should be renewed.
  Result<Millis> fetch_credentials();

  Millis since_1970_ = wall_now() - steady_now();
  HttpClient http_;
  std::string token_;
  std::string token_file_;
  std::optional<CredentialPlugin> plugin_;
  Millis renewed_at_;
  std::optional<Millis> renew_at_;
  Millis valid_until_;  // When the current credentials expire.
  Result<> last_renewal_;
};

// Reads an object or a list into `document`, with ApiClient::read(). A missing one is bad input.
Result<Json> read_object(ApiClient& api, const std::string& path, JsonDocument& document);

}  // namespace kerf
