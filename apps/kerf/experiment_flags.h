#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cli/flags.h"
#include "sim/run/experiment.h"

namespace kerf {

// What `simulate` and `compare` have in common: the inputs, the protocol and the outputs.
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

  // Declares all but --pods, which the two commands take differently.
  void declare(Flags& flags);

  // Reads the files and the protocol into `experiment`. Without files, it generates a cluster.
  Result<> read_into(Experiment& experiment) const;

  Result<> run_and_write(const Experiment& experiment, unsigned threads) const;
};

}  // namespace kerf
