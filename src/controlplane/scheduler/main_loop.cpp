#include "controlplane/scheduler/main_loop.h"

#include <thread>

#include "base/log.h"
#include "k8s/client/api_client.h"
#include "k8s/client/reflector.h"
#include "k8s/client/shared_election.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

// The longest wait for traffic, and so the precision of every pause and of stopping.
constexpr Millis kTick{100};
constexpr Millis kBetweenReports{1000};
constexpr Millis kShutdownTimeout{10'000};

void warn_of_leaky_quota(const Json& quota) {
  const Json hard = quota["spec"]["hard"];
  const auto limits = [&hard](std::string_view resource) {
    return hard[fmt::format("requests.{}", resource)].exists();
  };
  for (const GpuVendor vendor : kGpuVendors) {
    if (!limits(whole_gpu_resource(vendor)) || limits(names::kShareResource)) continue;
    log::write(log::Level::kWarning,
               fmt::format("a ResourceQuota on {} does not cover shares or GPUs asked for by model",
                           whole_gpu_resource(vendor)),
               {{"namespace", quota["metadata"]["namespace"].text()}, {"quota", name_of(quota)}});
  }
}

// Campaigns for the Lease on a thread and a connection of its own, so that a renewal waits neither
// for the main loop nor behind the pages of a list.
class ElectionThread {
 public:
  ElectionThread(ClusterAccess access, const LeaseOptions& options)
      : api_(std::move(access)),
        election_(api_, options),
        thread_([this](const std::stop_token& stop) { run(stop); }) {}

  SharedElection& election() { return election_; }

 private:
  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      election_.campaign();
      api_.poll(kTick);
    }
  }

  ApiClient api_;
  SharedElection election_;
  std::jthread thread_;
};

}  // namespace

void run_scheduler(ClusterAccess access, SchedulerOptions options, StatusPage& page,
                   const std::atomic<bool>& stop) {
  log::info("scheduling for {} with the policy {}", access.endpoint.url,
            options.driver.engine.policy);
  ApiClient api(access);
  std::optional<ElectionThread> campaign;
  if (options.lease) campaign.emplace(std::move(access), *options.lease);
  Scheduler scheduler(api, std::move(options), campaign ? &campaign->election() : nullptr);
  // ResourceQuotas are listed once. Those that are created later get their warning from an
  // admission policy.
  std::optional<Reflector> quotas;
  quotas.emplace(api, Reflector::Options{.path = "/api/v1/resourcequotas",
                                         .on_change = warn_of_leaky_quota,
                                         .on_remove = [](const std::string& /*name*/) {}});
  bool ready = false;
  for (Millis next_report; !stop;) {
    const bool has_more = scheduler.pump();
    page.set_readiness(scheduler.is_ready() ? "" : "not in step with the API server");
    if (ready != scheduler.is_ready()) {
      ready = !ready;
      log::info("{}", ready ? "ready" : "not ready: catching up with the cluster");
    }
    if (api.now() >= next_report) {
      page.set_metrics(scheduler.metrics());
      next_report = api.now() + kBetweenReports;
    }
    if (quotas && (quotas->is_current() || quotas->has_failed())) quotas.reset();
    if (quotas && ready) quotas->pump();
    api.poll(has_more ? Millis() : kTick);
  }
  page.set_readiness("stopping");
  const Millis deadline = api.now() + kShutdownTimeout;
  while (!scheduler.wind_down() && api.now() < deadline) api.poll(kTick);
  log::info("stopped");
}

}  // namespace kerf
