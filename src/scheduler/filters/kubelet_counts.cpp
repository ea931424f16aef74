#include "scheduler/filters/kubelet_counts.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

namespace kerf {
namespace {

WideInt amount_of(const std::string& resource, std::span<const ResourceUse> uses) {
  WideInt sum = 0;
  for (const ResourceUse& use : uses) sum += use.name == resource ? use.amount : 0;
  return sum;
}

// What the node's pods take of the allocatable. That leaves out a GPU that is faulty or has
// vanished, and the kubelet does not charge its pod to what is left.
WideInt charged_on(const Ledger& ledger, NodeId node, const std::string& resource,
                   const GpuPool& pool) {
  WideInt requested = 0;
  GpuSet held;
  GpuSet held_otherwise;  // A pod whose GPU has vanished may be booked on one of these.
  for (const Booking& booking : ledger.bookings(node)) {
    if (!booking.is_a_pod() || booking.constraints->scheduling->reservation) continue;
    const WideInt amount = amount_of(resource, booking.constraints->resources);
    requested += amount;
    for (const GpuAllocation& allocation : booking.gpus) {
      if (ledger.node(node).gpus[allocation.gpu].faulty) continue;
      (amount > 0 ? held : held_otherwise).insert(allocation.gpu);
    }
  }
  int gpus = 0;
  for (const std::size_t gpu : held) gpus += held_otherwise.contains(gpu) ? 0 : 1;
  return pool.is_shares() ? requested : std::min<WideInt>(requested, gpus);
}

}  // namespace

std::optional<KubeletShortfall> kubelet_shortfall(const Ledger& ledger, NodeId node,
                                                  const GpuResources& counts,
                                                  std::span<const ResourceUse> wanted) {
  for (const auto& [resource, count] : counts) {
    WideInt needed = count.allocatable ? amount_of(resource, wanted) : 0;
    if (needed == 0) continue;
    needed += charged_on(ledger, node, resource, count.pool);
    if (needed <= *count.allocatable) continue;
    needed = std::min<WideInt>(needed, std::numeric_limits<std::int64_t>::max());
    return KubeletShortfall{resource, *count.allocatable, static_cast<std::int64_t>(needed)};
  }
  return std::nullopt;
}

std::string describe(const KubeletShortfall& shortfall, const std::string& node) {
  return fmt::format(
      "The kubelet of {} would not admit it yet: its allocatable {} is {}, and has "
      "to reach {}.",
      node, shortfall.resource, shortfall.allocatable, shortfall.needed);
}

}  // namespace kerf
