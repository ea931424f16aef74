#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/events.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// An action that changes the cluster, as the journal stores it. It names nodes and GPUs, because
// the ledger's ids mean nothing outside one engine.
struct RecordedAction {
  enum class Kind : std::uint8_t { kBind, kEvict, kRelease };

  Kind kind = Kind::kBind;
  PodId pod;
  std::string node;
  std::vector<std::string> gpu_uuids;

  bool operator==(const RecordedAction&) const = default;
};

// Converts the binds, evictions and releases among `actions`, and skips the rest.
// REQUIRES: `actions` come from the latest step of the engine that owns `ledger`.
std::vector<RecordedAction> recorded_actions_of(std::span<const Action> actions,
                                                const Ledger& ledger);

// One call to the engine, with its input and its result. The call is step() or report(). A report
// is recorded too, because it brings the engine's state up to date.
struct JournalEntry {
  Millis at;
  bool is_a_report = false;
  std::size_t max_attempts = 0;
  std::vector<Event> events;
  std::vector<RecordedAction> actions;
};

}  // namespace kerf
