#pragma once

#include <string_view>

#include "scheduler/dra/cel/program.h"

namespace kerf::cel {

// Parses a CEL expression. It refuses invalid syntax, and every name and construct that Kerf does
// not support. It checks no types, because the API server did so before it stored the expression.
Result<Program> parse(std::string_view expression);

}  // namespace kerf::cel
