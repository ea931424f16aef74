#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "infra/http/http_client.h"
#include "infra/http/http_server.h"

namespace kerf {

// Decides who may use the dashboard. It admits a visitor whose Kubernetes token may list pods and
// nodes in the whole cluster, since that visitor could already see all that the dashboard shows.
//
// It sends a SelfSubjectAccessReview with the visitor's token, so it needs no rights of its own.
class Authorizer {
 public:
  static constexpr Millis kTrustedFor{60'000};  // How long an accepted token is cached.
  static constexpr int kMaxChecksPerSecond = 10;

  explicit Authorizer(HttpEndpoint api_server);

  // Returns the error reply for a request with this Authorization header, or nothing if the visitor
  // is admitted.
  std::optional<TextReply> refusal_of(std::string_view authorization);

 private:
  std::optional<TextReply> check(const std::string& token, std::string_view resource);

  HttpClient http_;
  std::map<std::string, Millis> trusted_until_;  // By token.
  Millis second_began_;
  int checks_in_second_ = 0;
};

}  // namespace kerf
