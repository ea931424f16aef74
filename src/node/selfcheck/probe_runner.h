#pragma once

#include <map>
#include <string>
#include <vector>

#include "node/ledger/held_shares.h"

namespace kerf {

// Runs kerf-probe as a container with a share would run it, with links in place of mounts.
class ProbeRunner {
 public:
  // The words of each line that it prints, by the first.
  using Report = std::map<std::string, std::vector<std::string>>;

  // Its files go into the offering's limit folder. With all of the GPU, it is not limited.
  static Result<ProbeRunner> make(const NodeInventory& inventory, const std::string& name,
                                  const GpuGrant& share);

  // It is killed if it takes longer than `patience`.
  Result<Report> run(const std::string& steps, Millis timeout = Millis(120'000)) const;

 private:
  std::vector<std::string> variables_;
};

}  // namespace kerf
