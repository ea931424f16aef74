#include "controlplane/scheduler/allocation_records.h"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/json_output.h"
#include "base/text.h"
#include "model/gpu_model.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

// The page of metrics is written more often than this, and these series may be most of it.
constexpr Millis kBetweenTexts{5000};

// Without control characters, a JSON string is a valid label value.
std::string label(std::string_view name, std::string_view value) {
  return fmt::format("{}={}", name, to_json_text(printable(value)));
}

}  // namespace

double gpus_in(const GpuAllocation& allocation, const Gpu& gpu) {
  const double compute = static_cast<double>(allocation.compute.count()) / 1000;
  if (gpu.memory == Bytes()) return compute;
  return std::max(compute, static_cast<double>((kMebibyte * allocation.mebibytes).count()) /
                               static_cast<double>(gpu.memory.count()));
}

void AllocationRecords::observe(Millis now, std::span<const Event> events) {
  for (const Event& event : events) {
    if (const auto* bound = std::get_if<event::PodBound>(&event)) {
      const BoundPod& pod = bound->bound_pod;
      if (!pod.request.gpu.is_none() || !pod.constraints->resource_claims.empty()) {
        unrecorded_[bound->id] = {pod.name, pod.node, pod.since};
        const std::string& reservation = pod.binding_record->reservation;
        if (!reservation.empty()) reservations_[bound->id] = reservation;
      }
    }
    // A deleted pod that needs a handover (see ClusterView::kHandover) gets PodTerminating at once
    // and PodRemoved after the handover. Its record ends with whichever comes first.
    if (const auto* gone = std::get_if<event::PodTerminating>(&event)) end(gone->id, now);
    if (const auto* removed = std::get_if<event::PodRemoved>(&event)) end(removed->id, now);
  }
}

void AllocationRecords::end(PodId id, Millis now) {
  unrecorded_.erase(id);
  reservations_.erase(id);
  if (const auto uid = uids_.extract(id)) by_uid_.at(uid.mapped()).end = now;
}

// When pods take part of a reservation, the ledger books that part under the pods. A reservation's
// record counts those GPUs too, so that it always has the reservation's full size.
std::map<std::string, double> AllocationRecords::gpus_of(const Booking& booking, NodeId node,
                                                         const Ledger& ledger) const {
  std::map<std::string, double> by_model;
  const auto count = [&](const Booking& one) {
    for (const GpuAllocation& allocation : one.gpus) {
      const Gpu& gpu = ledger.node(node).gpus[allocation.gpu];
      by_model[label("model", model_name(gpu))] += gpus_in(allocation, gpu);
    }
  };
  count(booking);
  if (!booking.constraints->scheduling->reservation) return by_model;
  for (const Booking& other : ledger.bookings(node)) {
    const std::string* taken = find_or_null(reservations_, other.pod);
    if (taken != nullptr && *taken == booking.constraints->uid) count(other);
  }
  return by_model;
}

bool AllocationRecords::add(PodId id, const Bound& bound, const Engine& engine,
                            const QueueTree& tree) {
  const Ledger& ledger = engine.ledger();
  const std::optional<NodeId> node = ledger.find_node(bound.node);
  const Booking* booking = node ? ledger.find_booking(*node, id) : nullptr;
  if (booking == nullptr) return false;
  std::map<std::string, double> gpus = gpus_of(*booking, *node, ledger);
  if (gpus.empty()) return true;
  const PodConstraints& pod = *booking->constraints;
  const SchedulingPolicy& scheduling = *pod.scheduling;
  Record& record = by_uid_[uids_[id] = pod.uid];
  record.end.reset();
  record.saved_at = std::max(booking->since, scheduling.checkpointed_at.value_or(Millis()));
  if (record.gpus_by_model.empty()) {
    record.node = bound.node;
    record.gpus_by_model = std::move(gpus);
  }
  const bool has_a_workload = !scheduling.workload.kind.empty();
  const std::string lone_kind = scheduling.reservation ? "Reservation" : "Pod";
  // A scrape replaces the labels `namespace` and `pod` with the scheduler's own.
  record.labels =
      fmt::format("{},{},{},{},{},start=\"{}\"", label("uid", pod.uid),
                  label("queue", tree[tree.membership_of(pod).queue].name),
                  label("pod_namespace", pod.name_space),
                  label("kind", has_a_workload ? scheduling.workload.kind : lone_kind),
                  label("workload", has_a_workload ? scheduling.workload.name : bound.name),
                  in_seconds(bound.since));
  if (const std::string* reservation = find_or_null(reservations_, id)) {
    record.labels += ',' + label("reservation", *reservation);
  }
  return true;
}

void AllocationRecords::update(Millis now, const Engine& engine, bool is_current) {
  if (!is_current) return;
  known_until_ = now;
  const ObjectStore& store = engine.object_store();
  const std::pair version(store.version<Queue>(), store.version<Namespace>());
  if (std::exchange(tree_made_at_, version) != version || !tree_) tree_.emplace(store);
  std::erase_if(unrecorded_,
                [&](const auto& one) { return add(one.first, one.second, engine, *tree_); });
  if (now < next_text_at_) return;
  next_text_at_ = now + kBetweenTexts;
  std::erase_if(by_uid_, [now](const auto& one) {
    return one.second.end && *one.second.end + kKeptAfterEnd < now;
  });
  write_text(store);
}

void AllocationRecords::note_preempted(PodId id) {
  if (const std::string* uid = find_or_null(uids_, id)) by_uid_.at(*uid).was_preempted = true;
}

void AllocationRecords::forget_pod_ids() {
  while (!uids_.empty()) end(uids_.begin()->first, known_until_);
  unrecorded_.clear();
  reservations_.clear();
  tree_.reset();
}

void AllocationRecords::write_text(const ObjectStore& object_store) {
  std::string held =
      "# HELP kerf_allocation_until_seconds Until when a pod has held its GPUs of one model.\n"
      "# TYPE kerf_allocation_until_seconds gauge\n";
  std::string busy =
      "# HELP kerf_allocation_busy_gpus The measured use of a running pod's GPUs.\n"
      "# TYPE kerf_allocation_busy_gpus gauge\n";
  std::string lost =
      "# HELP kerf_allocation_lost_seconds The unsaved run time of a pod that was preempted.\n"
      "# TYPE kerf_allocation_lost_seconds gauge\n";
  for (const auto& [uid, record] : by_uid_) {
    const Millis until = record.end.value_or(known_until_);
    for (const auto& [model, gpus] : record.gpus_by_model) {
      fmt::format_to(std::back_inserter(held),
                     "kerf_allocation_until_seconds{{{},{},gpus=\"{}\"}} {}\n", record.labels,
                     model, gpus, in_seconds(until));
    }
    if (record.end && record.was_preempted) {
      lost += fmt::format("kerf_allocation_lost_seconds{{{}}} {}\n", label("uid", uid),
                          in_seconds(std::max(until - record.saved_at, Millis())));
    }
    const NodeLoad* load = record.end ? nullptr : object_store.find<NodeLoad>(record.node);
    if (load == nullptr) continue;
    const auto measured = std::ranges::find(load->pods, uid, &PodLoad::uid);
    if (measured != load->pods.end() && measured->gpu) {
      busy += fmt::format("kerf_allocation_busy_gpus{{{}}} {}\n", label("uid", uid),
                          static_cast<double>(measured->gpu->recent.count()) / 1000);
    }
  }
  text_ = held + busy + lost;
}

}  // namespace kerf
