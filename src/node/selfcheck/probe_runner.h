#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/ledger/held_shares.h"

namespace kerf {

// Runs kerf-probe, a small CUDA program, as if it were in a container with a share. Symbolic links
// take the place of the container's mounts.
class ProbeRunner {
 public:
  // The program's output. Each line's first word maps to the line's other words.
  using Report = std::map<std::string, std::vector<std::string>>;

  // Sets up a run, with its files in the inventory's limit folder. If `share` is the whole GPU, the
  // program runs without limits.
  static Result<ProbeRunner> make(const NodeInventory& inventory, const std::string& name,
                                  const GpuGrant& share);

  // Runs the program with the words of `steps` as its arguments, and kills it after `timeout`.
  Result<Report> run(const std::string& steps, Millis timeout = Millis(120'000)) const;

 private:
  std::vector<std::string> variables_;
};

}  // namespace kerf
