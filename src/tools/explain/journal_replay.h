#pragma once

#include <string>

#include "base/error.h"
#include "sim/trace/warnings.h"
#include "tools/explain/command_output.h"

namespace kerf {

// The result of `kerf journal`.
struct JournalReplay {
  CommandOutput output;
  bool matches_recording = true;  // Whether a fresh engine made the recorded decisions.
};

// Feeds a journal's events to a fresh engine, and compares its decisions with the recorded ones.
//
// If `policy` is not empty, the events are replayed a second time under that policy. In that run, a
// pod that the scheduler had bound runs for as long as it really did, counted from its new start.
Result<JournalReplay> replay_journal(const std::string& path, const std::string& policy,
                                     Warnings& warnings);

}  // namespace kerf
