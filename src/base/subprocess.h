#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

// How a child process's standard input and standard error are connected.
struct ChildStreams {
  std::string input;         // The child's input, unless `inherits_input` is set.
  bool shows_errors = true;  // If false, the child's standard error is discarded.
  bool inherits_input = false;
};

// Runs a program without a shell, and returns up to 1 MiB of its standard output. Fails unless the
// program exits with status 0 within `timeout`. `variables` are NAME=VALUE entries that are added
// to this process's environment for the child.
Result<std::string> output_of(std::vector<std::string> command, std::vector<std::string> variables,
                              Millis timeout, const ChildStreams& streams = {});

}  // namespace kerf
