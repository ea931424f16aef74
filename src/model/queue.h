#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "model/labels.h"

namespace kerf {

// Something of which a queue can be promised or allowed an amount.
struct QuotaKey {
  enum class Kind : std::uint8_t {
    kGpu,  // In thousandths, as are kCpu and kModel. Whole GPUs and shares of any model.
    kCpu,
    kMemory,
    kModel,  // The GPUs that `name` covers.
    kPods,
    kCounted,
  };

  Kind kind = Kind::kGpu;
  std::string name;

  bool is_gpu() const { return kind == Kind::kGpu || kind == Kind::kModel; }
  bool is_in_thousandths() const { return is_gpu() || kind == Kind::kCpu; }
  auto operator<=>(const QuotaKey&) const = default;
};

using Quantities = std::map<QuotaKey, std::int64_t>;

// Such as "0.25 GPUs".
std::string describe(const QuotaKey& key, std::int64_t amount);

struct Queue {
  std::string name;  // Of another system's quota, "namespace/name"; pods may leave the first out.
  std::string parent;
  Quantities guarantee;
  Quantities limit;
  std::int64_t weight = 1;
  bool lends = true;
  // With neither of these two, any namespace may use it.
  std::vector<std::string> namespaces;
  std::optional<LabelSelector> namespace_selector;
  std::vector<std::string>
      default_for_namespaces;  // The namespaces whose pods it gets if they name no queue.
  std::optional<Millis> min_run_time;
  std::string problem;  // A sentence, if it cannot be used.

  bool operator==(const Queue&) const = default;
};

// How much each queue, by name, has lately borrowed: in billionths of the cluster.
using RecentUse = std::map<std::string, std::int64_t>;

struct QueueReport {
  std::string name;  // As in Queue.
  std::string problem;
  Quantities guarantee;  // Less than it was given, if `scaled`.
  bool scaled = false;
  Quantities used;
  Quantities borrowed;
  Quantities waiting;
  Quantities fair_share;
  std::int64_t running_pods = 0;
  std::int64_t waiting_pods = 0;
  std::string blocking_budget;  // A disruption budget that keeps it from its guarantee.

  bool operator==(const QueueReport&) const = default;
};

}  // namespace kerf
