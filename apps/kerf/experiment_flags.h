#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "sim/run/experiment.h"

namespace kerf {

// The flags and steps that `kerf simulate` and `kerf compare` share: the input files, the order and
// number of arrivals, and the outputs.
struct ExperimentFlags {
  std::string nodes;
  std::vector<std::string> pods;
  std::string mix;
  bool shuffle = false;
  std::string load;

  std::string output = "table";
  std::string placements;
  std::string curves;
  std::string report;
  std::string progress = "auto";

  // Declares every flag except --pods, which takes one file in `simulate` and several in `compare`.
  void declare(Flags& flags);

  // Fills `experiment` from the flags and the input files. If no files were given, it generates a
  // cluster and a workload.
  Result<> read_into(Experiment& experiment) const;

  // Runs the experiment, writes the output files and prints the result.
  Result<> run_and_write(const Experiment& experiment, unsigned threads) const;
};

}  // namespace kerf
