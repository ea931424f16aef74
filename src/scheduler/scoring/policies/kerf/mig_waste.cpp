#include "scheduler/scoring/policies/kerf/mig_waste.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace kerf {

MigWaste::MigWaste(const MigProfiles& profiles, const std::vector<double>& expected)
    : by_used_(std::size_t{std::numeric_limits<MigSlices>::max()} + 1) {
  const double all = std::accumulate(expected.begin(), expected.end(), 0.0);
  for (std::size_t i = 0; i < profiles.size(); ++i) {
    if (expected[i] == 0) continue;
    for (std::size_t index = 0; index < by_used_.size(); ++index) {
      const auto used = static_cast<MigSlices>(index);
      const MilliGpu usable = profiles[i].part() * profiles[i].copies_beside(used);
      by_used_[index] +=
          expected[i] / all * static_cast<double>((kWholeGpu - part_of_gpu(used) - usable).count());
    }
  }
}

double MigWaste::loss_by(const MigProfile& profile, MigSlices used) const {
  if (by_used_.empty()) return 0;
  double least = std::numeric_limits<double>::max();
  for (const MigPlacement& one : profile.placements) {
    if ((one.slices & used) == 0) least = std::min(least, by_used_[used | one.slices]);
  }
  return least - by_used_[used];
}

}  // namespace kerf
