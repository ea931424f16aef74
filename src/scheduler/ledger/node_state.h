#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "base/id.h"
#include "base/units.h"
#include "model/gpu_set.h"
#include "model/node.h"
#include "model/pod.h"
#include "model/request.h"
#include "scheduler/ledger/slice_use.h"

namespace kerf {

using NodeId = Id<struct NodeTag, std::uint32_t>;
// A ModelId stands for one distinct GpuKind, and a TaintSetId for one distinct list of node taints.
using ModelId = Id<struct ModelTag, std::uint32_t>;
using TaintSetId = Id<struct TaintSetTag, std::uint32_t>;

// The part of one GPU that a booking holds, which may be all of it.
struct GpuAllocation {
  std::uint32_t gpu = 0;  // The GPU's position in Node::gpus.
  std::int32_t mebibytes = 0;
  MilliGpu compute;
  // Set for a MIG instance that is created on demand, with the position of its profile in
  // Gpu::mig_profiles.
  MigSlices slices = 0;
  std::uint8_t profile = 0;

  bool is_on_demand() const { return slices != 0; }
  bool operator==(const GpuAllocation&) const = default;
};

// In the order of a request's GPU parts. Different parts may be on the same GPU.
using GpuAllocations = absl::InlinedVector<GpuAllocation, 1>;

GpuSet gpus_of(const GpuAllocations& allocations);

// What `demand` takes of the GPU at this position in `node.gpus`.
inline GpuAllocation allocation_on(const Node& node, std::size_t gpu, const GpuDemand& demand) {
  return {static_cast<std::uint32_t>(gpu), demand.mebibytes_of(node.gpus[gpu].memory), demand.each};
}

// What the device with this UUID or PlacementId takes, if `demand` is asked of it. A placement that
// the GPU does not have counts as `demand`. REQUIRES: find_gpu(node, id) == gpu.
GpuAllocation allocation_on(const Node& node, std::size_t gpu, const GpuDemand& demand,
                            std::string_view id);
// The UUID of the allocation's GPU, or the PlacementId of its instance.
std::string device_id_of(const Node& node, const GpuAllocation& allocation);

// Why room is booked. The states from kReserved on are placeholders: no pod runs there yet.
enum class BookingState : std::uint8_t {
  kRunning,
  kTerminating,  // The pod is terminating, or about to be evicted.
  kPlanned,      // A tentative booking during a victim search. It is never committed.
  kReserved,     // What is left of a reservation beside the pods that have taken it.
  kNominated,    // Held for a nominated pod. Its victims may still occupy the same room.
  // Held for a head of Backfill. The pods that it waits for may still occupy the same room.
  kBackfillReserved,
};

// The engine numbers the absent members of gangs from here on; see absent_members.h. No action
// names such an id.
inline constexpr PodId kFirstAbsentMember{std::uint64_t{1} << 62};
inline bool is_an_absent_member(PodId id) { return id >= kFirstAbsentMember; }

// What one pod holds on its node.
struct Booking {
  // The id under which GPUs and devices are booked that are in use by no pod that the engine knows.
  static constexpr PodId kUnknownPods{std::numeric_limits<std::size_t>::max()};

  PodId pod;
  MilliCpu cpu;
  Bytes memory;
  GpuAllocations gpus;
  Shared<PodConstraints> constraints;
  Millis since;
  std::int32_t priority = 0;
  BookingState state = BookingState::kRunning;
  // How many entries at the end of `gpus` belong to the pod's ResourceClaims. The ledger maintains
  // those entries, so that of the bookings that share a claim only one holds its GPUs.
  std::uint16_t claimed = 0;
  bool pending = false;  // The pod is bound, but its phase is still Pending.
  // How many of the GPUs that the pod was given have vanished from the node. `gpus` may have
  // guesses in their place.
  std::uint16_t vanished_gpus = 0;

  MilliGpu total_gpu() const {
    MilliGpu total;
    for (const GpuAllocation& allocation : gpus) total += allocation.compute;
    return total;
  }
  bool is_a_pod() const { return state < BookingState::kReserved && pod != kUnknownPods; }
  bool is_for_a_waiting_pod() const { return state > BookingState::kReserved; }
  // Whether the booking holds room for a future pod, which later pods have to treat as present.
  bool is_a_placeholder() const { return state >= BookingState::kReserved; }
  // The Eviction API consults no disruption budget for a pod that is Pending or terminating.
  bool counts_against_budgets() const { return state == BookingState::kRunning && !pending; }
  bool operator==(const Booking&) const = default;
};

// Which sizes of GPU pod a node holds: shares, one whole GPU, two, and so on.
struct PodSizes {
  bool shares = false;
  // Bit n - 1 is set for pods of n GPUs. The last bit covers 64 or more.
  std::uint64_t whole_counts = 0;

  // REQUIRES: demand.count >= 1.
  static PodSizes only(GpuDemand demand) {
    if (demand.is_share()) return {.shares = true};
    return {.whole_counts = std::uint64_t{1} << (std::min(demand.count, 64) - 1)};
  }

  bool empty() const { return *this == PodSizes(); }
  PodSizes operator|(PodSizes other) const {
    return {shares || other.shares, whole_counts | other.whole_counts};
  }
  bool operator==(const PodSizes&) const = default;
};

struct GpuState {
  ModelId model;
  std::int32_t free_mebibytes = 0;
  MilliGpu free;       // The free compute. Zero on an unhealthy GPU.
  SliceUse instances;  // The MIG instances that are created on demand.

  // Unlike NodeState::take(), this may go below zero, which is_overbooked() then reports. A `sign`
  // of -1 gives the allocation back.
  void subtract(const GpuAllocation& allocation, int sign = 1) {
    free -= allocation.compute * sign;
    free_mebibytes -= allocation.mebibytes * sign;
    instances.add(allocation.slices, sign);
  }
  // Whether the GPU is idle or holds nothing but instances, of which no two overlap. A GPU in MIG
  // mode can run no share.
  bool holds_only_instances() const {
    return !instances.has_overlap() && free + part_of_gpu(instances.used()) == kWholeGpu;
  }
  bool is_overbooked() const {
    return free < MilliGpu() || free_mebibytes < 0 ||
           (!instances.empty() && !holds_only_instances());
  }

  auto operator<=>(const GpuState&) const = default;
};
static_assert(std::has_unique_object_representations_v<GpuState>, "it is hashed as bytes");

// What is free on a node, which is all that a scoring policy may know of it. It contains no name,
// so that nodes in the same state compare equal. No amount is ever negative.
struct NodeState {
  MilliCpu free_cpu;
  Bytes free_memory;
  std::int64_t free_pod_slots = 0;
  TaintSetId taints;
  PodSizes pod_sizes;

  // Summaries of `gpus`, which summarise_gpus() computes.
  int idle_gpus = 0;
  MilliGpu free_gpu;
  MilliGpu largest_free_gpu;

  absl::InlinedVector<GpuState, 8> gpus;

  void summarise_gpus();

  bool has_room_for(const GpuAllocations& allocations) const;
  bool has_room_for(const Booking& booking) const;

  // Subtracts what `booking` holds, stopping at zero.
  void take(const Booking& booking);

  bool operator==(const NodeState&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const NodeState& node) {
    const std::string_view gpu_bytes(reinterpret_cast<const char*>(node.gpus.data()),
                                     node.gpus.size() * sizeof(GpuState));
    return Hash::combine(std::move(hash), node.free_cpu, node.free_memory, node.free_pod_slots,
                         node.taints, node.pod_sizes.shares, node.pod_sizes.whole_counts,
                         gpu_bytes);
  }
};

}  // namespace kerf
