#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "infra/http/http_client.h"
#include "infra/http/http_server.h"

namespace kerf {

// Lets in those whose Kubernetes token may list pods and nodes in the whole cluster, and so could
// see all that the dashboard shows.
//
// It asks the API server with the visitor's own token, which takes no rights of its own.
class Authorizer {
 public:
  static constexpr Millis kTrustedFor{60'000};
  static constexpr int kMaxChecksPerSecond = 10;

  explicit Authorizer(HttpEndpoint api_server);

  // The reply to a call with this Authorization header, unless it is let in.
  std::optional<TextReply> refusal_of(std::string_view authorization);

 private:
  std::optional<TextReply> check(const std::string& token, std::string_view resource);

  HttpClient http_;
  std::map<std::string, Millis> trusted_until_;  // By token.
  Millis second_began_;
  int checks_in_second_ = 0;
};

}  // namespace kerf
