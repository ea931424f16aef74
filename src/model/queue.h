#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/gpu_vendor.h"
#include "model/labels.h"

namespace kerf {

// A resource for which a queue can have a guarantee or a limit.
struct QuotaKey {
  // kGpu, kCpu and kModel are counted in thousandths.
  enum class Kind : std::uint8_t {
    kGpu,  // GPUs and shares of any of a vendor's models.
    kCpu,
    kMemory,
    kModel,  // The GPUs of the model or family `name`.
    kPods,
    kCounted,  // The resource `name`, which Kerf only counts, such as huge pages.
  };

  Kind kind = Kind::kGpu;
  std::string name;
  GpuVendor vendor = GpuVendor::kNvidia;  // For kGpu and kModel.

  bool is_gpu() const { return kind == Kind::kGpu || kind == Kind::kModel; }
  bool is_in_thousandths() const { return is_gpu() || kind == Kind::kCpu; }
  auto operator<=>(const QuotaKey&) const = default;
};

using Quantities = std::map<QuotaKey, std::int64_t>;

// Formats an amount for a message, such as "0.25 GPUs".
std::string describe(const QuotaKey& key, std::int64_t amount);

// How much GPU time a queue and its descendants may use within any `window`.
struct UseBudget {
  std::int64_t milli_gpu_hours = 0;
  Millis window;
  // What an hour on a GPU of each model or family counts as, in thousandths. Others count as 1000.
  std::map<std::string, std::int64_t> model_weights;

  bool operator==(const UseBudget&) const = default;
};

// What happens to a pod that has not used its GPUs for the time `after`.
struct IdlePolicy {
  enum class Action : std::uint8_t { kPreemptFirst, kEvict };

  Millis after;
  Action action = Action::kPreemptFirst;

  bool operator==(const IdlePolicy&) const = default;
};

// A team's quota. Queues form a tree. A queue may use more than its guarantee, up to its limit, by
// borrowing what other queues leave idle; those may reclaim it by preemption.
struct Queue {
  // A queue made from another system's quota is "namespace/name", or "system/name" if it has no
  // namespace. Pods may omit the first part.
  std::string name;
  std::string parent;
  Quantities guarantee;
  Quantities limit;
  std::int64_t weight = 1;
  // Whether other queues may borrow the idle part of this queue's guarantee.
  bool lends = true;
  // The namespaces that may use the queue. If neither field is set, any namespace may.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  // Pods of these namespaces go to this queue if they name no queue.
  std::vector<std::string> default_for_namespaces;
  std::optional<Millis> min_run_time;
  std::string problem;  // A sentence for the user, if the queue cannot be used.
  // Whether only pods that name the queue go to it, and not those of a namespace of the same name.
  bool is_only_by_name = false;
  std::optional<Millis> max_run_time;
  std::optional<Millis> default_run_time;  // The time limit of a pod that declares no run time.
  std::optional<UseBudget> budget;
  std::optional<IdlePolicy> idle;
  bool requires_mig = false;  // The shares of its pods and its descendants' get MIG instances.

  bool operator==(const Queue&) const = default;
};

// How much each queue, by name, has recently borrowed, in billionths of the cluster.
using RecentUse = std::map<std::string, std::int64_t>;

// What one queue has used of its UseBudget.
struct BudgetAccount {
  // The window is cut into slices, which expire one by one.
  struct Slice {
    Millis end;
    std::int64_t milli_gpu_seconds = 0;

    bool operator==(const Slice&) const = default;
  };

  std::vector<Slice> slices;  // The oldest first.
  MilliGpu rate;              // The weighted GPUs that the queue held at the last count.
  bool is_spent = false;

  bool operator==(const BudgetAccount&) const = default;
};

struct BudgetUse {
  Millis counted_until;
  std::map<std::string, BudgetAccount> queues;  // By Queue::name.

  bool operator==(const BudgetUse&) const = default;
};

// The status of one queue. Its amounts include those of its descendants.
struct QueueReport {
  std::string name;  // The same as Queue::name.
  std::string problem;
  // If `scaled`, this is less than configured, because the parent or the cluster has too little.
  Quantities guarantee;
  bool scaled = false;
  Quantities used;
  Quantities borrowed;
  Quantities waiting;
  Quantities fair_share;
  std::int64_t running_pods = 0;
  std::int64_t waiting_pods = 0;
  // A disruption budget that keeps the queue from reclaiming its guarantee.
  std::string blocking_budget;
  std::string warning;  // A sentence, if the queue names a resource that no node has.
  std::optional<std::int64_t> milli_gpu_hours_used;  // Set if the queue has a budget.
  bool is_over_budget = false;                       // Its own budget or an ancestor's is spent.

  bool operator==(const QueueReport&) const = default;
};

}  // namespace kerf
