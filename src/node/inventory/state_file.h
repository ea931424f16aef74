#pragma once

#include <string>

#include "base/file.h"

namespace kerf {

// File handling that all of the agent's state files have in common.

// Renames a file that cannot be read and logs why, so that a person can still look at it.
void move_unreadable_file(const std::string& path, const Error& why);

// Replaces the file atomically, and creates its folder if that is missing. Thread-safe.
Result<> write_state_file(const OutputFile& file);

}  // namespace kerf
