#pragma once

#include <span>
#include <string>

#include "model/node.h"
#include "scheduler/ledger/node_state.h"

namespace kerf {

// What the running pods of a node hold beyond its capacity. Kerf never causes that, but a node may
// shrink, a GPU may vanish, and another scheduler may bind what it likes.
//
// Terminating pods and placeholders do not count, since they overlap with other bookings by design.
struct Overbooking {
  MilliCpu cpu;
  Bytes memory;
  GpuSet gpus;  // The GPUs that are booked beyond their capacity, or whose MIG instances collide.

  // kAlsoTerminating adds the CPU and memory of terminating pods, but not their GPUs. The ledger
  // uses it to keep an overbooked node closed until those pods have left.
  enum class Counted : std::uint8_t { kRunning, kAlsoTerminating };

  // `empty` is the node's state without any booking.
  static Overbooking of(const NodeState& empty, std::span<const Booking> bookings,
                        Counted counted = Counted::kRunning);

  bool exceeds_cpu_or_memory() const { return cpu > MilliCpu() || memory > Bytes(); }
  bool exists() const { return exceeds_cpu_or_memory() || !gpus.empty(); }

  // Leaves no room on the overbooked GPUs, and none on the whole node if its CPU or memory is
  // overbooked.
  void close(NodeState& state) const;
};

// Sentences for the node's operator. REQUIRES: overbooking.exists().
std::string describe(const Overbooking& overbooking, const Node& node);

}  // namespace kerf
