#pragma once

#include <cstddef>
#include <string>

#include "tools/explain/command_output.h"
#include "tools/operate/doctor/finding.h"

namespace kerf::doctor {

std::size_t count_with(const Findings& findings, Status status);

// For people: a line for each finding, and its remedy on the next.
std::string findings_as_text(const Findings& findings);
// For the JSON and CSV outputs.
CommandOutput findings_as_output(const Findings& findings);

}  // namespace kerf::doctor
