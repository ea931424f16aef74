#pragma once

#include <atomic>

#include "controlplane/scheduler/scheduler.h"
#include "infra/metrics/status_page.h"
#include "k8s/client/kubeconfig.h"

namespace kerf {

// The main loop of `kerf scheduler`. Runs a Scheduler against a real API server until `stop` is
// set, and keeps the readiness and the metrics on `page` up to date. Leader election runs on a
// second thread.
void run_scheduler(ClusterAccess access, SchedulerOptions options, StatusPage& page,
                   const std::atomic<bool>& stop);

}  // namespace kerf
