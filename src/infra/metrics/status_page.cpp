#include "infra/metrics/status_page.h"

#include "base/log.h"

namespace kerf {

void StatusPage::set_readiness(std::string why_not_ready) {
  const std::scoped_lock lock(mutex_);
  updated_at_ = steady_now();
  why_not_ready_ = std::move(why_not_ready);
}

void StatusPage::set_metrics(std::string metrics) {
  const std::scoped_lock lock(mutex_);
  metrics_ = std::move(metrics);
}

TextReply StatusPage::answer(const HttpCall& call) {
  constexpr Millis kStuckAfter{120'000};
  const std::string_view path = call.path;
  if (path != "/healthz" && path != "/readyz" && path != "/metrics") return {404, "not found\n"};
  if (call.method != "GET") return {405, "only GET is served\n"};
  const std::scoped_lock lock(mutex_);
  if (path == "/metrics") return {200, metrics_, "text/plain; version=0.0.4; charset=utf-8"};
  if (steady_now() - updated_at_ > kStuckAfter) return {503, "stuck\n"};
  if (path == "/readyz" && !why_not_ready_.empty()) return {503, why_not_ready_ + '\n'};
  return {200, "ok\n"};
}

Result<HttpServer> StatusPage::serve(const std::string& address) {
  HttpServer server =
      KERF_TRY(HttpServer::start({address}, [this](const HttpCall& call) { return answer(call); }));
  log::info("serving /healthz, /readyz and /metrics on port {}", server.port());
  return server;
}

}  // namespace kerf
