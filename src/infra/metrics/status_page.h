#pragma once

#include <mutex>
#include <string>

#include "base/clock.h"
#include "infra/http/http_server.h"

namespace kerf {

// Answers /healthz, /readyz and /metrics from what a program's main loop last told it. A loop that
// has told it nothing for two minutes is stuck, and fails both probes.
class StatusPage {
 public:
  // An empty `why_not_ready` means ready.
  void set_readiness(std::string why_not_ready);
  void set_metrics(std::string metrics);

  TextReply answer(const HttpCall& call);

  // The page must outlive the server.
  Result<HttpServer> serve(const std::string& address);

 private:
  std::mutex mutex_;
  Millis updated_at_ = steady_now();
  std::string why_not_ready_ = "starting";
  std::string metrics_;
};

}  // namespace kerf
