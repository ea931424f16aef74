#include "k8s/client/api_client.h"

#include <algorithm>
#include <limits>

#include "base/backoff.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace kerf {
namespace {

constexpr Millis kTokenFileLifetime{60'000};
// A server that refuses every token must not make a plugin run for every request.
constexpr Millis kMinTimeBetweenRenewals{1000};
constexpr Millis kForEver{std::numeric_limits<std::int64_t>::max()};

}  // namespace

ApiClient::ApiClient(ClusterAccess access)
    : http_(access.endpoint),
      token_(std::move(access.token)),
      token_file_(std::move(access.token_file)),
      plugin_(std::move(access.plugin)) {
  if (!token_.empty() || !access.endpoint.client_certificate_pem.empty()) valid_until_ = kForEver;
}

HttpClient::CallId ApiClient::send(HttpRequest request, HttpClient::Callback on_done) {
  if (const Result<> credentials = renew_credentials(); !credentials) {
    return http_.fail("cannot get credentials: " + credentials.error().message, std::move(on_done));
  }
  const auto is_accept = [](const std::string& header) { return header.starts_with("Accept:"); };
  if (std::ranges::none_of(request.headers, is_accept)) {
    request.headers.emplace_back("Accept: application/json");
  }
  request.headers.emplace_back("User-Agent: kerf");
  if (!token_.empty()) request.headers.push_back("Authorization: Bearer " + token_);
  return http_.send(std::move(request),
                    [this, on_done = std::move(on_done)](const HttpResponse& response) {
                      if (response.status == 401) {
                        renew_at_ = renewed_at_ + kMinTimeBetweenRenewals;
                        valid_until_ = Millis();
                      }
                      on_done(response);
                    });
}

HttpResponse ApiClient::call(HttpRequest request) {
  std::optional<HttpResponse> result;
  send(std::move(request), [&result](const HttpResponse& response) { result = response; });
  while (!result) poll(Millis(100));
  return std::move(*result);
}

HttpResponse ApiClient::read(const HttpRequest& request) {
  for (int retries = 0;; ++retries) {
    HttpResponse response = call(request);
    if (retries == kMaxRetries || !is_retryable(response)) return response;
    const Millis due = now() + (response.retry_after > Millis() ? response.retry_after
                                                                : backoff_after(retries + 1));
    while (now() < due) poll(Millis(100));
  }
}

Result<> ApiClient::renew_credentials() {
  if (token_file_.empty() && !plugin_) return {};
  if (now() >= renew_at_) {
    const Result<Millis> lifetime = fetch_credentials();
    last_renewal_ = lifetime ? Result<>() : Failure(lifetime.error());
    renewed_at_ = now();
    renew_at_ = renewed_at_ + std::max(lifetime.value_or(Millis(10'000)), kMinTimeBetweenRenewals);
    if (!lifetime && now() < valid_until_) {
      log::warn("keeping the last credentials: {}", lifetime.error().message);
    }
  }
  return now() < valid_until_ ? Result<>() : last_renewal_;
}

Result<Millis> ApiClient::fetch_credentials() {
  if (!plugin_) {
    const std::string text = KERF_TRY(read_text_file(token_file_));
    if (trimmed(text).empty()) return failed("{} is empty", token_file_);
    token_ = KERF_TRY(clean_token(text, token_file_));
    valid_until_ = kForEver;
    return kTokenFileLifetime;
  }
  Credentials credentials = KERF_TRY(run_credential_plugin(*plugin_));
  token_ = KERF_TRY(clean_token(credentials.token, plugin_->command.front()));
  if (!credentials.certificate_pem.empty()) {
    http_.set_client_certificate(std::move(credentials.certificate_pem),
                                 std::move(credentials.key_pem));
  }
  valid_until_ = kForEver;
  if (!credentials.expires) return kTokenFileLifetime * 60 * 24;
  const Millis left = *credentials.expires - wall_now();
  valid_until_ = now() + left;
  return Millis(left.count() * 9 / 10);
}

Result<Json> read_object(ApiClient& api, const std::string& path, JsonDocument& document) {
  const HttpResponse response = api.read({.path = path});
  if (response.status == 404) return bad_input("{}", describe_failure(response));
  const Result<Json> object = parse_response(response, document);
  if (!object) return failed("cannot read {}: {}", path, object.error().message);
  return *object;
}

}  // namespace kerf
