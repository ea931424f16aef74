#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/shared.h"
#include "base/units.h"
#include "model/gang_spec.h"
#include "model/labels.h"
#include "model/load.h"

namespace kerf {

struct ControllerRef {
  std::string kind;
  std::string name;

  bool operator==(const ControllerRef&) const = default;
};

// The pods that meet all of what is set.
struct ReservationOwner {
  std::string pod;
  std::optional<ControllerRef> controller;
  std::optional<LabelSelector> labels;

  bool operator==(const ReservationOwner&) const = default;
};

struct ReservationSpec {
  std::vector<ReservationOwner> owners;
  std::optional<Millis> expires;
  bool once = true;  // Its first pod uses it up.
  bool unschedulable = false;
  std::string moving_from;  // A node, if it is the destination of a migration.

  bool operator==(const ReservationSpec&) const = default;
};

enum class Lifespan : std::uint8_t {
  kEnds,
  kService,     // Nobody may count on its end.
  kPartOfNode,  // Nor would evicting it help, as it would come back.
};

// On what terms a pod shares the cluster.
struct SchedulingPolicy {
  std::string queue;               // Empty: its namespace's.
  bool queue_is_optional = false;  // If there is no such queue, its namespace's will do.
  std::string gang;                // "namespace/name".
  std::string role;
  Shared<GangSpec> gang_spec;      // If it states them itself.
  std::optional<Millis> run_time;  // At most, as declared.
  ControllerRef controller;
  Lifespan lifespan = Lifespan::kEnds;
  bool may_preempt = true;
  bool other_scheduler = false;  // It is another scheduler's.
  // Set if this is no pod, but room that is reserved for pods. It is placed like one.
  std::optional<ReservationSpec> reservation;
  std::optional<bool> movable;  // Absent if it does not say, and would lose by a move.
  Tier tier = Tier::kProduction;
  Load tier_request;       // It is among its counted resources too.
  Millis protected_until;  // The pod forbids a move before this time.

  bool operator==(const SchedulingPolicy&) const = default;
};

// Marks the pods of a gang that are bound in one go, so that a later engine can tell whether all of
// them were.
struct GangStart {
  std::string id;
  int size = 0;
  std::vector<std::string> next;  // The UIDs of a few others. If one still waits, some were not.

  bool operator==(const GangStart&) const = default;
};

// What was decided for a pod besides its place. It is stored with the binding.
struct BindingRecord {
  std::string reservation;  // The UID of the one that it took.
  std::optional<GangStart> start;
  std::string moved_from;  // A node, if that reservation was a migration's.

  bool operator==(const BindingRecord&) const = default;
};

}  // namespace kerf
