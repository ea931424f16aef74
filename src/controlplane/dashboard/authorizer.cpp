#include "controlplane/dashboard/authorizer.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "base/clock.h"
#include "base/json_output.h"
#include "base/log.h"
#include "k8s/client/api.h"
#include "k8s/json/json.h"

namespace kerf {
namespace {

HttpEndpoint without_identity(HttpEndpoint endpoint) {
  // The API server would authenticate a client certificate, and ignore the visitor's token.
  endpoint.client_certificate_pem.clear();
  endpoint.client_key_pem.clear();
  return endpoint;
}

}  // namespace

Authorizer::Authorizer(HttpEndpoint api_server) : http_(without_identity(std::move(api_server))) {}

std::optional<TextReply> Authorizer::refusal_of(std::string_view authorization) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string token(authorization.starts_with(kScheme) ? authorization.substr(kScheme.size())
                                                             : "");
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return TextReply{401, "Give a Kubernetes token."};
  }
  const Millis now = steady_now();
  std::erase_if(trusted_until_, [now](const auto& entry) { return entry.second <= now; });
  if (trusted_until_.contains(token)) return std::nullopt;
  if (now >= second_began_ + Millis(1000)) {
    second_began_ = now;
    checks_in_second_ = 0;
  }
  if (++checks_in_second_ > kMaxChecksPerSecond) {
    return TextReply{429, "Too many tokens to check. Try again."};
  }
  for (const std::string_view resource : {"pods", "nodes"}) {
    if (auto refusal = check(token, resource)) return refusal;
  }
  trusted_until_[token] = now + kTrustedFor;
  return std::nullopt;
}

std::optional<TextReply> Authorizer::check(const std::string& token, std::string_view resource) {
  JsonValue body;
  body["spec"]["resourceAttributes"] = {{"verb", "list"}, {"resource", resource}};
  HttpRequest request = json_request(
      "POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", to_json_text(body));
  request.headers.push_back("Authorization: Bearer " + token);
  request.timeout = Millis(3000);
  std::optional<HttpResponse> response;
  http_.send(std::move(request), [&response](const HttpResponse& answer) { response = answer; });
  while (!response) http_.poll(Millis(100));
  if (response->status == 401) return TextReply{401, "Kubernetes does not accept that token."};
  JsonDocument document;
  const auto review = document.parse(response->body);
  if (response->status != 403 && (!response->ok() || !review)) {
    log::warn("cannot check a token: {}", describe_failure(*response));
    return TextReply{503, "The token cannot be checked just now."};
  }
  if (response->ok() && (*review)["status"]["allowed"].boolean()) return std::nullopt;
  return TextReply{403, fmt::format("That token may not list {} in the whole cluster.", resource)};
}

}  // namespace kerf
