#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>

#include "model/load.h"

namespace kerf {

// Keeps one node's mid and batch capacity from falling below what is bound there. The kubelet fails
// a pod for good unless the Node's allocatable, as it has last seen that, has room for it.
//
// The measurement is the source, and the allocatable echoes it:
//
//   usable    what the engine may book: the least of the measurement and of every allocatable that
//             the kubelet may still see or is about to see
//   written   the measurement, but no lower than what is booked or what the engine may yet book
//
// So a fall reaches the engine before the Node, and a rise reaches the Node before the engine.
class TierCapacity {
 public:
  // How long after the scheduler the kubelet may see a change of its Node.
  static constexpr Millis kKubeletLag{3000};

  // With each version of the Node. Before the first, the kubelet may have seen no capacity at all.
  void observe(Reclaimed allocatable, std::string resource_version, Millis now);

  // The caller must give the result to the engine before that decides again.
  const Reclaimed& update_usable(Reclaimed measured, Millis now);
  const Reclaimed& usable() const { return usable_; }

  // Whether there may be something to write, which takes less work to tell than what it is.
  bool is_out_of_step(Reclaimed measured) const {
    return being_written_ || measured != allocatable_;
  }

  // What to write to the Node, if anything. The write must apply only to resource_version(), so
  // that it is known to be over once another version has been seen.
  std::optional<Reclaimed> start_write(Reclaimed measured, Reclaimed booked);
  const std::string& resource_version() const { return resource_version_; }

 private:
  Reclaimed allocatable_;
  std::string resource_version_;
  std::deque<std::pair<Millis, Reclaimed>> earlier_;  // Each with the time until which it counts.
  std::optional<Reclaimed> being_written_;
  Reclaimed usable_;
};

}  // namespace kerf
