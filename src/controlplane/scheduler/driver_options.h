#pragma once

#include <optional>
#include <string>

#include "controlplane/scheduler/journal.h"
#include "scheduler/framework/options.h"

namespace kerf {

// Where what is learnt is kept: in ConfigMaps whose names start with `prefix`.
struct KeepingPlace {
  std::string name_space;
  std::string prefix;
};

struct DriverOptions {
  EngineOptions engine;
  std::optional<KeepingPlace> keeping_place;
  std::optional<JournalOptions> journal;
  bool keeps_tiers = false;
  bool lets_in_volcano_groups = true;
  bool lets_in_all_volcano_groups = false;  // Also those whose job does not name Kerf.
};

}  // namespace kerf
