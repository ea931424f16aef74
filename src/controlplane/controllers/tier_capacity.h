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
// The agent's measurement is the source of two amounts:
//
//   usable    what the engine may book: the least of the measurement and of every allocatable that
//             the kubelet may still see or is about to see
//   written   the Node's allocatable: the measurement, but no lower than what is booked or what
//             the engine may yet book
//
// So a fall reaches the engine before the Node, and a rise reaches the Node before the engine.
class TierCapacity {
 public:
  // How long after the scheduler the kubelet may see a change of its Node.
  static constexpr Millis kKubeletLag{3000};

  // Must be called with each version of the Node. Before the first, the kubelet is assumed to have
  // seen no capacity at all.
  void observe(Reclaimed allocatable, std::string resource_version, Millis now);

  // Recomputes usable(). The caller must give the result to the engine before its next decision.
  const Reclaimed& update_usable(Reclaimed measured, Millis now);
  const Reclaimed& usable() const { return usable_; }

  // Whether start_write() may have something to write. This is cheaper than adding up the bookings.
  bool is_out_of_step(Reclaimed measured) const {
    return being_written_ || measured != allocatable_;
  }

  // Returns what to write to the Node, if anything. The write must apply only to
  // resource_version(), so that it is known to be over once another version has been seen.
  std::optional<Reclaimed> start_write(Reclaimed measured, Reclaimed booked);
  const std::string& resource_version() const { return resource_version_; }

 private:
  Reclaimed allocatable_;
  std::string resource_version_;
  // Earlier allocatables, each with the time until which the kubelet may still see it.
  std::deque<std::pair<Millis, Reclaimed>> earlier_;
  std::optional<Reclaimed> being_written_;
  Reclaimed usable_;
};

}  // namespace kerf
