#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/units.h"

// The simulated cluster as plain values. They share no code with the scheduler, so that they can be
// used to judge it.
namespace kerf::test {

inline constexpr const char* kBatchCpu = "kubernetes.io/batch-cpu";

// A pod's affinity, anti-affinity or topology spread, toward the pods with one value of the label
// `app`. A spread allows a skew of 1.
struct PodRule {
  enum class Kind : std::uint8_t { kNone, kAffinity, kAntiAffinity, kSpread };

  Kind kind = Kind::kNone;
  std::string app;
  bool by_zone = false;  // Otherwise each node is a domain.
  bool is_preferred = false;

  bool is_required(Kind wanted) const { return kind == wanted && !is_preferred; }
  bool operator==(const PodRule&) const = default;
};

// The MIG profiles of a node that has any: by their size in thousandths, their first eighths.
inline const std::map<int, std::vector<int>>& MigStarts() {
  static const std::map<int, std::vector<int>> starts = {
      {125, {0, 1, 2, 3, 4, 5, 6}}, {250, {0, 2, 4}}, {500, {0, 4}}};
  return starts;
}

// The eighths of a GPU that an instance occupies, one bit for each.
inline unsigned EighthsOf(int milli, int start) { return ((1U << (milli / 125)) - 1) << start; }

// A pod or a Reservation.
struct PodSpec {
  int cores = 0;
  int gpus = 0;
  int milli = 1000;  // The share of each GPU.
  bool host_port = false;
  std::string queue;
  std::string gang;
  int gang_size = 0;
  int priority = 0;
  bool guarded = false;  // The disruption budget covers it.
  bool is_reservation = false;
  bool by_claim = false;     // It asks for its GPUs in a ResourceClaim of its own.
  bool by_model = false;     // It asks for whole GPUs under the name of their model.
  bool in_instance = false;  // Its share is a MIG instance, of one of the sizes of MigStarts().
  int batch_cpu = 0;
  std::string app;  // The value of its label `app`.
  PodRule rule;
  std::string only_node;
  bool in_one_zone = false;  // Its gang must be within one zone.
  bool in_segments = false;  // Each two consecutive members of its gang must be within one zone.
  std::optional<int> rank;
  bool is_foreign = false;  // Another scheduler has bound it to `only_node`.
  std::string controller;
  bool is_service = false;  // Its controller is a ReplicaSet, and not a Job.
  int run_seconds = 0;      // A pod's declared run time, or a reservation's lifetime.

  // A migration's reservation is for the pods of `controller`. Any other is for the pods of
  // `owner_app`, or without that for the guarded pods.
  std::string moving_from;
  std::string owner_app;
  bool is_reusable = false;
  int begins_in_seconds = 0;  // A reservation's start time, from its creation.
  int notice_seconds = 0;     // The notice of an eviction that a pod asks for.

  // The resource under which a pod without a claim asks for its GPUs, and the amount.
  std::string gpu_resource() const {
    if (milli < 1000) return "kerf.dev/gpu-milli";
    return by_model ? "nvidia.com/gpu-t4" : "nvidia.com/gpu";
  }
  int gpu_amount() const { return milli < 1000 ? milli : gpus; }

  bool operator==(const PodSpec&) const = default;
};

struct StoredPod {
  PodSpec spec;
  std::string uid;
  Millis created;
  std::string node;
  std::string annotation;
  std::string binding_record;
  std::vector<int> gpus;
  unsigned eighths = 0;           // Those of its MIG instance.
  bool is_on_other_gpus = false;  // The kubelet chose `gpus`, and Kerf did not.
  bool has_lost_a_gpu = false;
  bool terminating = false;
  Millis terminating_since;
  std::string phase;  // Only a reservation has one.
  std::string nominated_node;
  std::string why_waiting;  // The scheduler's last message.
  std::size_t version = 0;
  Millis bound_at;
  std::optional<Millis> checkpointed_at;
  std::optional<Millis> idle_since;
  // The scheduler's warning, and when the pod first got one.
  std::optional<Millis> evict_at;
  std::string evict_cause;
  Millis warned_at;

  // Whether an eviction now is the one that it was warned of, for a cause other than a preemption.
  bool is_due(Millis now) const {
    return evict_at && *evict_at <= now &&
           (evict_cause == "time_limit" || evict_cause == "idle" || evict_cause == "maintenance");
  }
  bool holds_room() const {
    return !node.empty() && (!spec.is_reservation || phase == "Available");
  }
  bool waits() const {
    return node.empty() && (!spec.is_reservation || phase.empty() || phase == "Pending");
  }
  bool runs() const { return holds_room() && !terminating && !spec.is_reservation; }
  bool has_a_reservation() const { return binding_record.find("reservation") != std::string::npos; }
};

enum class GpuHealth : std::uint8_t { kHealthy, kUnhealthy, kVanished };

struct StoredNode {
  static constexpr int kCores = 16;

  std::string zone;
  std::vector<GpuHealth> gpus;
  bool has_mig = false;  // Its agent creates instances on demand.
  int cores = kCores;
  std::int64_t batch_cpu = 0;           // In the Node's allocatable.
  std::int64_t measured_batch_cpu = 0;  // In the NodeUsage.
  // The kubelet's last counts of the GPU resources.
  std::map<std::string, std::int64_t> allocatable;
  bool is_there = false;
  // When the node's room last changed in a way that a scheduler could not foresee.
  std::optional<Millis> disturbed_at;
  // The start and the end of its maintenance window, and when that was created.
  std::optional<std::pair<Millis, Millis>> window;
  Millis window_created_at;
  std::size_t version = 0;
};

struct StoredQueue {
  static constexpr int kIdleSeconds = 10;

  int guarantee = 0;  // This and the limit are in whole GPUs.
  int limit = 0;
  int max_run_seconds = 0;     // Zero means none, as it does for the budget.
  int budget_gpu_seconds = 0;  // For a window that outlasts the scenario.
  std::string idle_action;
};

struct ClusterState {
  std::map<std::string, StoredNode> nodes;
  std::map<std::string, StoredPod> pods;  // With the reservations.
  std::map<std::string, StoredQueue> queues;
  bool preempts_for_fair_share = false;
  Millis now;
};

}  // namespace kerf::test
