#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/labels.h"

namespace kerf {

// A time in which some nodes run no pod of Kerf's. Until it starts, they take only the pods that
// will have ended by then.
struct MaintenanceWindow {
  std::string name;
  // The window covers the nodes that either of these two names.
  std::vector<std::string> nodes;
  std::optional<LabelSelector> node_selector;
  Millis start;
  std::optional<Millis> end;  // Without one, the window lasts until it is deleted.

  bool is_over(Millis now) const { return end && *end <= now; }
  bool operator==(const MaintenanceWindow&) const = default;
};

}  // namespace kerf
