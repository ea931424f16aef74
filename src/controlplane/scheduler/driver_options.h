#pragma once

#include <optional>
#include <string>

#include "controlplane/autoscaler/autoscaler_options.h"
#include "controlplane/scheduler/journal.h"
#include "k8s/workloads/kinds/workload_kinds.h"
#include "scheduler/framework/options.h"

namespace kerf {

// Where the StateSaver saves: in ConfigMaps of this namespace whose names start with `prefix`.
struct ConfigMapLocation {
  std::string name_space;
  std::string prefix;
};

// The settings of a Driver, which come from the flags of `kerf scheduler`.
struct DriverOptions {
  EngineOptions engine;
  std::optional<ConfigMapLocation> config_maps;  // If absent, nothing is saved or restored.
  std::optional<JournalOptions> journal;
  std::optional<AutoscalerOptions> autoscaler;  // If absent, no node is asked for.
  bool forecasts = false;       // Whether to run a ForecastReporter, which has a thread of its own.
  bool keeps_accounts = false;  // Whether to publish AllocationRecords.
  bool manages_tiers = false;   // Whether to run the TierController.
  bool enqueues_volcano_groups = true;       // Whether to run the VolcanoGroupController.
  bool enqueues_all_volcano_groups = false;  // Whether it includes jobs that do not name Kerf.
  WorkloadKinds workload_kinds = WorkloadKinds::built_in();
};

}  // namespace kerf
