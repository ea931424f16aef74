#pragma once

#include <cstddef>
#include <string>

#include "tools/explain/command_output.h"
#include "tools/operate/doctor/finding.h"

namespace kerf::doctor {

// Renders the findings of `kerf doctor`.

std::size_t count_with(const Findings& findings, Status status);

// Formats a line for each finding, with its remedy on the next line, and then the totals.
std::string findings_as_text(const Findings& findings);
// Converts the findings for the JSON and CSV outputs.
CommandOutput findings_as_output(const Findings& findings);

}  // namespace kerf::doctor
