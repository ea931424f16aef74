#pragma once

#include <vector>

#include "model/mig.h"

namespace kerf {

// For each way in which one kind of GPU can be occupied by MIG instances, the thousandths of it
// that are free but that an expected instance could not use, on average.
class MigWaste {
 public:
  // Wastes nothing.
  MigWaste() = default;
  // `expected` has the number of instances of each of `profiles`.
  MigWaste(const MigProfiles& profiles, const std::vector<double>& expected);

  // How much the waste grows by one more instance, at its best placement.
  // REQUIRES: profile.copies_beside(used) > 0.
  double loss_by(const MigProfile& profile, MigSlices used) const;

 private:
  std::vector<double> by_used_;  // Indexed by MigSlices.
};

}  // namespace kerf
