#pragma once

#include <string_view>

#include "scheduler/dra/cel/program.h"

namespace kerf::cel {

// Refuses bad syntax, and every name and construct that Kerf does not have. It checks no types:
// the API server has, before it stored the expression.
Result<Program> parse(std::string_view expression);

}  // namespace kerf::cel
