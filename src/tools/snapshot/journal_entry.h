#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "scheduler/framework/events.h"
#include "scheduler/ledger/ledger.h"

namespace kerf {

// An action that changes the cluster, in terms that outlast the ledger.
struct RecordedAction {
  enum class Kind : std::uint8_t { kBind, kEvict, kRelease };

  Kind kind = Kind::kBind;
  PodId pod;
  std::string node;
  std::vector<std::string> gpu_uuids;

  bool operator==(const RecordedAction&) const = default;
};

// REQUIRES: `actions` are of the last step on `ledger`.
std::vector<RecordedAction> recorded_actions_of(std::span<const Action> actions,
                                                const Ledger& ledger);

// One call of an engine: step(), or else report(), which also brings it up to date.
struct JournalEntry {
  Millis at;
  bool is_a_report = false;
  std::size_t max_attempts = 0;
  std::vector<Event> events;
  std::vector<RecordedAction> actions;
};

}  // namespace kerf
