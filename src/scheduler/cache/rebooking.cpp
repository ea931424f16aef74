#include "scheduler/cache/rebooking.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "scheduler/ledger/placeholders.h"
#include "scheduler/ledger/transaction.h"

namespace kerf {
namespace {

void add_slices(const Node& node, const GpuDemand& demand, GpuSet gpus, Slices& slices) {
  for (const std::size_t gpu : gpus) {
    slices.push_back(
        {static_cast<std::uint32_t>(gpu), demand.mebibytes_of(node.gpus[gpu].memory), demand.each});
  }
}

// Those of `uuids` that the node has.
GpuSet known_gpus(const Node& node, std::span<const std::string> uuids) {
  GpuSet gpus;
  for (const std::string& uuid : uuids) {
    if (const auto position = find_gpu(node, uuid)) gpus.insert(*position);
  }
  return gpus;
}

// Adds to `gpus` until the pod has its number: the tightest that fit, then the emptiest. Among
// those that fit, it first takes the ones where it would also fit in `preferred`.
GpuSet with_guesses(GpuSet gpus, const NodeState& node, const NodeState& preferred,
                    const Shape& pod) {
  const auto unlikeliness = [&](std::size_t position) {
    const GpuState& gpu = node.gpus[position];
    return std::tuple(gpus.contains(position), !pod.can_use(gpu),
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
  Rebooking(Ledger& ledger, NodeId id, const Strangers& strangers)
      : ledger_(&ledger),
        id_(id),
        transaction_(ledger),
        unused_claims_(strangers.claims),
        has_agent_(strangers.holders != nullptr),
        unmatched_(has_agent_ ? *strangers.holders : GpuHolders()) {}

  void run(std::span<const Lodger> lodgers, std::span<const Booking> earmarks) {
    lodgers_ = lodgers;
    earmarks_ = earmarks;
    transaction_.release_all(id_);
    std::vector<Lodger> unknown;
    for (const Lodger& lodger : lodgers) {
      if (lodger.tenure == Tenure::kReserved) continue;
      if (!book_reported(lodger) && !book_recorded(lodger, false)) unknown.push_back(lodger);
    }
    Booking strangers{.pod = Booking::kStrangers, .traits = unused_claims_};
    for (const auto& [uid, uuids] : unmatched_) {
      add_whole(known_gpus(node(), uuids), strangers.gpus);
    }
    if (!strangers.gpus.empty() || !unused_claims_.is_default()) {
      transaction_.record(id_, strangers);
    }
    for (const Lodger& lodger : unknown) {
      if (!book_starting(lodger)) book_recorded(lodger, true);
    }
    for (const Lodger& lodger : lodgers) {
      if (lodger.tenure == Tenure::kReserved) book_recorded(lodger, true);
    }
    for (const Booking& earmark : earmarks) transaction_.record(id_, earmark);
    transaction_.commit();
  }

 private:
  const Node& node() const { return ledger_->node(id_); }

  void add_whole(GpuSet gpus, Slices& slices) const {
    add_slices(node(), GpuDemand::whole(1), gpus, slices);
  }

  void record(const Lodger& lodger, Slices slices) {
    Booking booking{lodger.id,      lodger.request->cpu, lodger.request->memory, std::move(slices),
                    *lodger.traits, lodger.since,        lodger.priority,        lodger.tenure};
    booking.pending = lodger.pending;
    // Even a reservation for one pod keeps its rest until that pod is bound, as the bind may fail.
    if (lodger.tenure == Tenure::kReserved) {
      for (const Lodger& other : lodgers_) {
        if (has_taken(**other.traits, *other.admission, **lodger.traits)) {
          booking = left_beside(std::move(booking), *ledger_->find_booking(id_, other.id));
        }
      }
    }
    transaction_.record(id_, booking);
  }

  bool book_reported(const Lodger& lodger) {
    // The report may be of one part only, so it is booked beside the record.
    if (!lodger.gpu_uuids.empty() && !lodger.request->extras->more_parts.empty()) return false;
    const auto report = unmatched_.extract((*lodger.traits)->uid);
    if (report.empty()) return false;
    // The agent names a pod that holds replicas, but not which ones.
    if (report.mapped().empty() && std::ranges::any_of(node().gpus, is_replica)) {
      on_replicas_.insert(lodger.id);
      return false;
    }
    Slices slices;
    add_whole(known_gpus(node(), report.mapped()), slices);
    record(lodger, std::move(slices));
    return true;
  }

  bool book_starting(const Lodger& lodger) {
    if (!has_agent_ || !lodger.starting || on_replicas_.contains(lodger.id)) return false;
    GpuSet idle;
    const auto& gpus = ledger_->state(id_).gpus;
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      if (gpus[gpu].free == kWholeGpu) idle.insert(gpu);
    }
    Slices slices;
    add_whole(idle, slices);
    record(lodger, std::move(slices));
    return true;
  }

  // What is left of `state` beside the room that is kept for others. A guess that took that room
  // would leave another GPU looking free, for any pod to take.
  NodeState open_to_a_guess(NodeState state, const Lodger& lodger) const {
    for (const Booking& earmark : earmarks_) state.take(earmark);
    for (const Lodger& other : lodgers_) {
      if (other.tenure != Tenure::kReserved || other.id == lodger.id) continue;
      Slices reserved;
      add_slices(node(), other.request->gpu, known_gpus(node(), other.gpu_uuids), reserved);
      state.take({.gpus = reserved});
    }
    for (std::size_t gpu = 0; gpu < state.gpus.size() && on_replicas_.contains(lodger.id); ++gpu) {
      if (!is_replica(node().gpus[gpu])) state.gpus[gpu].free = MilliGpu();
    }
    return state;
  }

  bool book_recorded(const Lodger& lodger, bool may_guess) {
    std::span<const std::string> uuids = lodger.gpu_uuids;
    Slices slices;
    // Nearly every pod has one part, and copying its request would take most of the time.
    const bool has_several = !lodger.request->extras->more_parts.empty();
    const std::vector<Request> several =
        has_several ? lodger.request->by_gpu_part() : std::vector<Request>();
    for (const Request& part : has_several ? std::span(several) : std::span(lodger.request, 1)) {
      if (part.pool == kClaimPool) continue;  // The ledger adds the GPUs of claims.
      const std::size_t count = std::min(uuids.size(), static_cast<std::size_t>(part.gpu.count));
      GpuSet gpus = known_gpus(node(), uuids.first(count));
      uuids = uuids.subspan(count);
      if (gpus.size() < part.gpu.count) {
        if (!may_guess) return false;
        NodeState left = ledger_->state(id_);
        left.take({.gpus = slices});
        gpus = with_guesses(gpus, left, open_to_a_guess(left, lodger), ledger_->shape_of(part));
      }
      add_slices(node(), part.gpu, gpus, slices);
    }
    record(lodger, std::move(slices));
    return true;
  }

  Ledger* ledger_;
  NodeId id_;
  Transaction transaction_;
  std::span<const Lodger> lodgers_;
  std::span<const Booking> earmarks_;
  std::set<PodId> on_replicas_;
  Shared<Traits> unused_claims_;
  bool has_agent_;
  GpuHolders unmatched_;
};

}  // namespace

void rebook(Ledger& ledger, NodeId node, std::span<const Lodger> lodgers,
            const Strangers& strangers, std::span<const Booking> earmarks) {
  Rebooking(ledger, node, strangers).run(lodgers, earmarks);
}

}  // namespace kerf
