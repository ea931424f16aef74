#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

struct ChildStreams {
  std::string input;         // All that it reads, unless it inherits our standard input.
  bool shows_errors = true;  // Whether its standard error is ours, or is thrown away.
  bool inherits_input = false;
};

// Runs a program, with no shell, and returns up to 1 MiB of its standard output. It
// fails unless the program exits with 0 in time. `variables` are NAME=VALUE, beside our own.
Result<std::string> output_of(std::vector<std::string> command, std::vector<std::string> variables,
                              Millis timeout, const ChildStreams& streams = {});

}  // namespace kerf
