#include "kube/api_client.h"

#include <algorithm>

#include "base/file.h"
#include "base/log.h"

namespace kerf {
namespace {

constexpr Millis kTokenFileLifetime{60'000};
// So that a server that refuses every token does not have a plugin run for every request.
constexpr Millis kLeastLifetime{1000};

}  // namespace

ApiClient::ApiClient(ClusterAccess access)
    : http_(std::move(access.endpoint)),
      token_(std::move(access.token)),
      token_file_(std::move(access.token_file)),
      plugin_(std::move(access.plugin)) {}

HttpClient::Ticket ApiClient::send(HttpRequest request, HttpClient::Callback on_done) {
  renew_credentials();
  const auto is_accept = [](const std::string& header) { return header.starts_with("Accept:"); };
  if (std::ranges::none_of(request.headers, is_accept)) {
    request.headers.emplace_back("Accept: application/json");
  }
  request.headers.emplace_back("User-Agent: kerf");
  if (!token_.empty()) request.headers.push_back("Authorization: Bearer " + token_);
  return http_.send(std::move(request),
                    [this, on_done = std::move(on_done)](const HttpResponse& response) {
                      if (response.status == 401) renew_at_ = renewed_at_ + kLeastLifetime;
                      on_done(response);
                    });
}

HttpResponse ApiClient::call(HttpRequest request) {
  std::optional<HttpResponse> answer;
  send(std::move(request), [&answer](const HttpResponse& response) { answer = response; });
  while (!answer) poll(Millis(100));
  return std::move(*answer);
}

void ApiClient::renew_credentials() {
  if ((token_file_.empty() && !plugin_) || now() < renew_at_) return;
  const Result<Millis> lifetime = fetch_credentials();
  if (!lifetime) log::warn("keeping the last credentials: {}", lifetime.error().message);
  renewed_at_ = now();
  renew_at_ = renewed_at_ + std::max(lifetime.value_or(Millis(10'000)), kLeastLifetime);
}

Result<Millis> ApiClient::fetch_credentials() {
  if (!plugin_) {
    const std::string text = KERF_TRY(read_text_file(token_file_));
    token_ = KERF_TRY(clean_token(text, token_file_));
    return kTokenFileLifetime;
  }
  Credentials credentials = KERF_TRY(run_credential_plugin(*plugin_));
  token_ = KERF_TRY(clean_token(credentials.token, plugin_->command.front()));
  if (!credentials.certificate_pem.empty()) {
    http_.set_client_certificate(std::move(credentials.certificate_pem),
                                 std::move(credentials.key_pem));
  }
  if (!credentials.expires) return kTokenFileLifetime * 60 * 24;
  return Millis((*credentials.expires - wall_now()).count() * 9 / 10);
}

}  // namespace kerf
