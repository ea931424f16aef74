#include "scheduler/cache/rebooking.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/containers.h"
#include "scheduler/ledger/placeholders.h"
#include "scheduler/ledger/transaction.h"

namespace kerf {
namespace {

GpuAllocations allocations_on(const Node& node, GpuSet gpus, const GpuDemand& demand) {
  GpuAllocations allocations;
  for (const std::size_t gpu : gpus) allocations.push_back(allocation_on(node, gpu, demand));
  return allocations;
}

// The positions of the node's GPUs that are among `uuids`.
GpuSet known_gpus(const Node& node, std::span<const std::string> uuids) {
  GpuSet gpus;
  for (const std::string& uuid : uuids) {
    if (const auto position = find_gpu(node, uuid)) gpus.insert(*position);
  }
  return gpus;
}

// Adds guessed GPUs to `gpus` until the pod has as many as it requests: the tightest that fit, then
// the emptiest. Among the GPUs that fit, those where the pod also fits in `preferred` come first.
// The GPUs in `avoided` are chosen last, even after GPUs on which the pod does not fit.
GpuSet with_guesses(GpuSet gpus, const NodeState& node, const NodeState& preferred, GpuSet avoided,
                    const Shape& pod) {
  const auto unlikeliness = [&](std::size_t position) {
    const GpuState& gpu = node.gpus[position];
    return std::tuple(gpus.contains(position), avoided.contains(position), !pod.can_use(gpu),
                      !pod.can_use(preferred.gpus[position]),
                      pod.can_use(gpu) ? gpu.free : kWholeGpu - gpu.free);
  };
  while (gpus.size() < std::min(pod.gpu.count, static_cast<int>(node.gpus.size()))) {
    std::size_t likeliest = 0;
    for (std::size_t position = 1; position < node.gpus.size(); ++position) {
      if (unlikeliness(position) < unlikeliness(likeliest)) likeliest = position;
    }
    gpus.insert(likeliest);
  }
  return gpus;
}

class Rebooking {
 public:
  Rebooking(Ledger& ledger, NodeId id, const UnknownPods& unknown_pods)
      : ledger_(&ledger),
        id_(id),
        transaction_(ledger),
        unused_claims_(unknown_pods.claims),
        has_agent_(unknown_pods.holders != nullptr),
        unmatched_(has_agent_ ? *unknown_pods.holders : GpuHolders()) {}

  void run(std::span<const PodToBook> pods_to_book, std::span<const Booking> nominations) {
    pods_to_book_ = pods_to_book;
    nominations_ = nominations;
    transaction_.release_all(id_);
    std::vector<PodToBook> unknown;
    for (const PodToBook& pod : pods_to_book) {
      if (pod.state == BookingState::kReserved) continue;
      if (!book_reported(pod) && !book_recorded(pod, false)) unknown.push_back(pod);
    }
    Booking unknown_pods{.pod = Booking::kUnknownPods, .constraints = unused_claims_};
    for (const auto& [uid, uuids] : unmatched_) {
      append(unknown_pods.gpus, whole(known_gpus(node(), uuids)));
    }
    if (!unknown_pods.gpus.empty() || !unused_claims_.is_default()) {
      transaction_.record(id_, unknown_pods);
    }
    for (const PodToBook& pod : unknown) {
      if (!book_starting(pod)) book_recorded(pod, true);
    }
    for (const PodToBook& pod : pods_to_book) {
      if (pod.state == BookingState::kReserved) book_recorded(pod, true);
    }
    for (const Booking& nomination : nominations) transaction_.record(id_, nomination);
    transaction_.commit();
  }

 private:
  const Node& node() const { return ledger_->node(id_); }

  GpuAllocations whole(GpuSet gpus) const {
    return allocations_on(node(), gpus, GpuDemand::whole(1));
  }

  void record(const PodToBook& pod, GpuAllocations allocations, int vanished_gpus = 0) {
    Booking booking{pod.id,           pod.request->cpu, pod.request->memory, std::move(allocations),
                    *pod.constraints, pod.since,        pod.priority,        pod.state};
    booking.pending = pod.pending;
    booking.vanished_gpus = static_cast<std::uint16_t>(vanished_gpus);
    // Even a single-use reservation keeps its remainder until its pod is bound, since the bind may
    // fail.
    if (pod.state == BookingState::kReserved) {
      for (const PodToBook& other : pods_to_book_) {
        if (has_taken(**other.constraints, *other.binding_record, **pod.constraints)) {
          booking = remainder_after(std::move(booking), *ledger_->find_booking(id_, other.id));
        }
      }
    }
    transaction_.record(id_, booking);
  }

  bool book_reported(const PodToBook& pod) {
    // The report may cover only one GPU part of such a pod, so it is booked in addition to the
    // record.
    if (!pod.gpu_uuids.empty() && (!pod.request->extras->more_parts.empty() ||
                                   std::ranges::any_of(pod.gpu_uuids, is_placement_id))) {
      return false;
    }
    const auto report = unmatched_.extract((*pod.constraints)->uid);
    if (report.empty()) return false;
    // The agent reports that a pod holds time-sliced replicas, but not which ones.
    if (report.mapped().empty() && std::ranges::any_of(node().gpus, is_replica)) {
      on_replicas_.insert(pod.id);
      return false;
    }
    const GpuSet gpus = known_gpus(node(), report.mapped());
    record(pod, whole(gpus), std::max(pod.request->gpu.count - gpus.size(), 0));
    return true;
  }

  bool book_starting(const PodToBook& pod) {
    if (!has_agent_ || !pod.starting || on_replicas_.contains(pod.id)) return false;
    GpuSet idle;
    const auto& gpus = ledger_->state(id_).gpus;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      if (gpus[gpu].free == kWholeGpu) idle.insert(gpu);
    }
    record(pod, whole(idle));
    return true;
  }

  // Returns `state` less the room that is reserved or nominated for other pods. A guess that took
  // that room would leave another GPU looking free, for any pod to take.
  NodeState room_for_guesses(NodeState state, const PodToBook& pod) const {
    for (const Booking& nomination : nominations_) state.take(nomination);
    for (const PodToBook& other : pods_to_book_) {
      if (other.state != BookingState::kReserved || other.id == pod.id) continue;
      const GpuSet reserved = known_gpus(node(), other.gpu_uuids);
      state.take({.gpus = allocations_on(node(), reserved, other.request->gpu)});
    }
    for (std::size_t gpu = 0; gpu < state.gpus.size() && on_replicas_.contains(pod.id); ++gpu) {
      if (!is_replica(node().gpus[gpu])) state.gpus[gpu].free = MilliGpu();
    }
    return state;
  }

  // Returns the GPUs on which a preemptor would no longer fit beside this pod, if the pod's own
  // GPUs have left the inventory. A guess that moved there would undo the evictions that freed
  // them.
  GpuSet gpus_of_preemptors(const PodToBook& pod, const Shape& shape) const {
    GpuSet gpus;
    if (pod.gpu_uuids.empty() || pod.state == BookingState::kTerminating) return gpus;
    NodeState left = ledger_->empty_state(id_);
    for (const Booking& booking : ledger_->bookings(id_)) {
      if (booking.state != BookingState::kTerminating) left.take(booking);
    }
    for (const Booking& nomination : nominations_) {
      if (nomination.state != BookingState::kNominated) continue;
      left.take(nomination);
      for (const GpuAllocation& allocation : nomination.gpus) {
        if (!shape.can_use(left.gpus[allocation.gpu])) gpus.insert(allocation.gpu);
      }
    }
    return gpus;
  }

  bool book_recorded(const PodToBook& pod, bool may_guess) {
    std::span<const std::string> uuids = pod.gpu_uuids;
    int vanished_gpus = 0;
    GpuAllocations allocations;
    // Nearly every pod has one GPU part, and copying its request would take most of the time.
    const bool has_several = !pod.request->extras->more_parts.empty();
    const std::vector<Request> several =
        has_several ? pod.request->by_gpu_part() : std::vector<Request>();
    for (const Request& part : has_several ? std::span(several) : std::span(pod.request, 1)) {
      if (part.pool.is_claims()) continue;  // The ledger adds the GPUs of claims.
      const std::size_t count = std::min(uuids.size(), static_cast<std::size_t>(part.gpu.count));
      const std::span<const std::string> own = uuids.first(count);
      GpuSet gpus = known_gpus(node(), own);
      uuids = uuids.subspan(count);
      vanished_gpus += static_cast<int>(count) - gpus.size();
      // An instance cannot be on another GPU than its own, so none is guessed.
      if (std::ranges::any_of(own, is_placement_id)) {
        append(allocations, allocations_named(node(), own, part.gpu));
        continue;
      }
      if (gpus.size() < part.gpu.count) {
        if (!may_guess) return false;
        NodeState left = ledger_->state(id_);
        left.take({.gpus = allocations});
        const Shape shape = ledger_->shape_of(part);
        gpus = with_guesses(gpus, left, room_for_guesses(left, pod), gpus_of_preemptors(pod, shape),
                            shape);
      }
      for (const std::size_t gpu : gpus) {
        allocations.push_back(allocation_on(node(), gpu, part.gpu));
      }
    }
    record(pod, std::move(allocations), vanished_gpus);
    return true;
  }

  Ledger* ledger_;
  NodeId id_;
  Transaction transaction_;
  std::span<const PodToBook> pods_to_book_;
  std::span<const Booking> nominations_;
  std::set<PodId> on_replicas_;
  Shared<PodConstraints> unused_claims_;
  bool has_agent_;
  GpuHolders unmatched_;
};

}  // namespace

GpuAllocations allocations_named(const Node& node, std::span<const std::string> ids,
                                 const GpuDemand& demand) {
  GpuAllocations allocations;
  for (const std::string& id : ids) {
    if (const auto gpu = find_gpu(node, id)) {
      allocations.push_back(allocation_on(node, *gpu, demand, id));
    }
  }
  return allocations;
}

void rebook(Ledger& ledger, NodeId node, std::span<const PodToBook> pods_to_book,
            const UnknownPods& unknown_pods, std::span<const Booking> nominations) {
  Rebooking(ledger, node, unknown_pods).run(pods_to_book, nominations);
}

}  // namespace kerf
