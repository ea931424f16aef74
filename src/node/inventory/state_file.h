#pragma once

#include <functional>
#include <string>

#include "base/file.h"
#include "k8s/json/json.h"

namespace kerf {

// File handling that all of the agent's state files have in common.

// Passes the document in a state file of version 1 to `decode`. Returns false if the file is
// missing or invalid, and the caller must then discard what was decoded. An invalid file is moved
// aside.
bool read_state_file(const std::string& path, const std::function<void(const Json&)>& decode);

// Replaces the file atomically, and creates its folder if that is missing. Thread-safe.
Result<> write_state_file(const OutputFile& file);

}  // namespace kerf
