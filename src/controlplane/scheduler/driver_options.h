#pragma once

#include <optional>
#include <string>

#include "controlplane/scheduler/journal.h"
#include "scheduler/framework/options.h"

namespace kerf {

// Where what is learnt is kept: in ConfigMaps whose names start with `prefix`.
struct ConfigMapLocation {
  std::string name_space;
  std::string prefix;
};

struct DriverOptions {
  EngineOptions engine;
  std::optional<ConfigMapLocation> config_maps;
  std::optional<JournalOptions> journal;
  bool manages_tiers = false;
  bool enqueues_volcano_groups = true;
  bool enqueues_all_volcano_groups = false;  // Also those whose job does not name Kerf.
};

}  // namespace kerf
