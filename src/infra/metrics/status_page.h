#pragma once

#include <mutex>
#include <string>

#include "base/clock.h"
#include "infra/http/http_server.h"

namespace kerf {

// Serves /healthz, /readyz and /metrics from what a program's main loop last reported. If the loop
// has not called set_readiness() for two minutes, it counts as stuck and both probes fail. This
// class is thread-safe.
class StatusPage {
 public:
  // An empty `why_not_ready` means ready.
  void set_readiness(std::string why_not_ready);
  void set_metrics(std::string metrics);

  TextReply answer(const HttpCall& call);

  // Starts a server for the page. REQUIRES: the page outlives the server.
  Result<HttpServer> serve(const std::string& address);

 private:
  std::mutex mutex_;
  Millis updated_at_ = steady_now();
  std::string why_not_ready_ = "starting";
  std::string metrics_;
};

}  // namespace kerf
