#pragma once

#include <string>

#include "base/error.h"
#include "sim/trace/warnings.h"
#include "tools/explain/command_output.h"

namespace kerf {

struct JournalReplay {
  CommandOutput answer;
  bool is_faithful = true;  // Whether a fresh engine made the recorded decisions.
};

// Puts a journal's events to a fresh engine. With a `policy` it does so a second time, and then a
// pod that the scheduler had bound runs for as long as it did, from whenever it starts now.
Result<JournalReplay> replay_journal(const std::string& path, const std::string& policy,
                                     Warnings& warnings);

}  // namespace kerf
