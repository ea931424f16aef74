#include "controlplane/dashboard/dashboard.h"

#include <cstddef>

#include <arpa/inet.h>

#include "base/clock.h"
#include "base/json_output.h"
#include "sim/report/assets.h"

namespace kerf {
namespace {

constexpr Millis kTrendSpan{86'400'000};
constexpr std::size_t kMaxSamples = 720;
constexpr Millis kWatchedFor{10'000};
constexpr std::string_view kJson = "application/json";

constexpr std::string_view kDashboardPage = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Kerf</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="dashboard.css">
<script defer src="dashboard.js"></script>
<noscript>The dashboard needs JavaScript. The command kerf top shows the same figures.</noscript>
</html>
)";

}  // namespace

bool is_loopback(std::string_view address) {
  const std::string host(
      address.substr(0, address.starts_with('[') ? address.find(']') + 1 : address.find(':')));
  in_addr number{};
  if (inet_pton(AF_INET, host.c_str(), &number) == 1) return ntohl(number.s_addr) >> 24 == 127;
  return host == "localhost" || host == "[::1]";
}

void Dashboard::show(std::shared_ptr<ClusterOverview> overview) {
  const GpuUsage& total = overview->total();
  const Sample sample{overview->taken_at(), total.allocated, total.usable, total.unusable(),
                      overview->waiting()};
  const std::scoped_lock lock(mutex_);
  overview_.swap(overview);
  // The trend keeps about kMaxSamples samples, which lie further apart as its span grows. Its last
  // sample is always the latest one.
  const std::size_t size = trend_.size();
  if (size >= 2 &&
      (trend_[size - 1].at - trend_[size - 2].at) * kMaxSamples < sample.at - trend_.front().at) {
    trend_.pop_back();
  }
  trend_.push_back(sample);
  while (trend_.front().at + kTrendSpan < sample.at) trend_.pop_front();
}

void Dashboard::note_progress(Progress progress) {
  const std::scoped_lock lock(mutex_);
  progress_ = std::move(progress);
}

bool Dashboard::is_watched() const {
  const std::scoped_lock lock(mutex_);
  return last_visit_ && steady_now() < *last_visit_ + kWatchedFor;
}

std::string Dashboard::status() const {
  const std::scoped_lock lock(mutex_);
  // This is judged here, because a silent server may block the thread that follows the cluster.
  const bool is_silent = is_live_ && steady_now() >= progress_.silent_from;
  const std::string problem = is_silent ? "The API server does not answer." : progress_.problem;
  return to_json_text(
      {{"version", 1},
       {"taken_at", overview_->taken_at().count()},
       {"live", is_live_},
       {"current", problem.empty()},
       {"age_seconds", is_live_ ? (steady_now() - progress_.true_at).count() / 1000 : 0},
       {"problem", problem},
       {"warnings", progress_.warnings}});
}

TextReply Dashboard::answer_for_data(const HttpCall& call) {
  if (auto refusal = authorizer_ ? authorizer_->refusal_of(call.authorization) : std::nullopt) {
    return std::move(*refusal);
  }
  std::shared_ptr<ClusterOverview> overview;
  JsonValue samples = JsonValue::array();
  {
    const std::scoped_lock lock(mutex_);
    last_visit_ = steady_now();
    overview = overview_;
    for (const Sample& one : call.path == "/api/trend" ? trend_ : std::deque<Sample>()) {
      samples.push_back(JsonValue::array({one.at.count(), one.allocated.count(), one.usable.count(),
                                          one.unusable.count(), one.waiting.count()}));
    }
  }
  std::optional<std::string> json;
  if (call.path == "/api/status") json = status();
  if (call.path == "/api/cluster") json = overview->overview();
  if (call.path == "/api/trend") {
    json = to_json_text({{"version", 1}, {"samples", std::move(samples)}});
  }
  if (call.path == "/api/jobs") json = overview->workloads(call.parameter("filter"));
  if (call.path == "/api/node") json = overview->node(call.parameter("name"));
  if (call.path == "/api/explain") {
    json = overview->explanation(call.parameter("namespace"), call.parameter("name"));
  }
  return json ? TextReply{200, std::move(*json), kJson}
              : TextReply{404, "Not found. The node or pod may have been deleted."};
}

TextReply Dashboard::answer(const HttpCall& call) {
  TextReply reply{404, "There is no such page."};
  if (call.method != "GET") {
    reply = {405, "The dashboard only reads."};
  } else if (!authorizer_ && !is_loopback(call.host)) {
    // This prevents DNS rebinding, by which any web page could read the dashboard through a name
    // that resolves to the local machine.
    reply = {403, "This dashboard only answers requests that are addressed to localhost."};
  } else if (call.path.starts_with("/api/")) {
    reply = answer_for_data(call);
  } else if (call.path == "/") {
    reply = {200, std::string(kDashboardPage), "text/html; charset=utf-8"};
  } else if (call.path == "/dashboard.js") {
    reply = {200, std::string(dashboard_script()), "text/javascript; charset=utf-8"};
  } else if (call.path == "/dashboard.css") {
    reply = {200, std::string(dashboard_styles()), "text/css; charset=utf-8"};
  }
  reply.headers = {{"Content-Security-Policy",
                    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                    "img-src data:; "
                    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
                   {"X-Content-Type-Options", "nosniff"},
                   {"Cache-Control", "no-store"}};
  if (reply.status == 401) reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (reply.status == 405) reply.headers.emplace_back("Allow", "GET");
  return reply;
}

}  // namespace kerf
