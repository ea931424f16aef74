#include "scheduler/filters/kubelet_counts.h"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "base/containers.h"

namespace kerf {
namespace {

WideInt amount_of(const std::string& resource, std::span<const ResourceUse> uses) {
  WideInt sum = 0;
  for (const ResourceUse& use : uses) sum += use.name == resource ? use.amount : 0;
  return sum;
}

// The allocatable leaves out a GPU that is faulty or has vanished, and the kubelet does not charge
// its pod to what is left.
WideInt charged_for(const Booking& booking, const Node& node, const std::string& resource,
                    const GpuPool& pool) {
  if (!booking.is_a_pod() || booking.constraints->scheduling->reservation) return 0;
  const WideInt requested = amount_of(resource, booking.constraints->resources);
  if (pool.is_shares()) return requested;
  const auto is_faulty = [&](const GpuAllocation& allocation) {
    const Gpu& gpu = node.gpus[allocation.gpu];
    return gpu.faulty && allocation.compute == kWholeGpu && is_listed_in(gpu, pool);
  };
  return requested -
         std::min<WideInt>(requested,
                           booking.vanished_gpus + std::ranges::count_if(booking.gpus, is_faulty));
}

}  // namespace

std::optional<KubeletShortfall> kubelet_shortfall(const Ledger& ledger, NodeId node,
                                                  const GpuResources& counts,
                                                  std::span<const ResourceUse> wanted) {
  for (const auto& [resource, count] : counts) {
    WideInt needed = count.allocatable ? amount_of(resource, wanted) : 0;
    if (needed == 0) continue;
    for (const Booking& booking : ledger.bookings(node)) {
      needed += charged_for(booking, ledger.node(node), resource, count.pool);
    }
    if (needed <= *count.allocatable) continue;
    needed = std::min<WideInt>(needed, std::numeric_limits<std::int64_t>::max());
    return KubeletShortfall{resource, *count.allocatable, static_cast<std::int64_t>(needed)};
  }
  return std::nullopt;
}

bool exceeds_healthy_gpus(const Ledger& ledger, NodeId id, const ResourceUse& wanted) {
  if (std::ranges::none_of(ledger.bookings(id), &Booking::vanished_gpus)) return false;
  const Node& node = ledger.node(id);
  const GpuResource* count = find_or_null(node.gpu_resources, wanted.name);
  if (count == nullptr || !count->pool.is_shares()) return false;
  const auto is_healthy = [&node](const GpuAllocation& one) { return node.gpus[one.gpu].healthy; };
  WideInt needed = wanted.amount;
  for (const Booking& booking : ledger.bookings(id)) {
    // The agent keeps a share on an unhealthy GPU in the allocatable.
    if (booking.vanished_gpus > 0 || std::ranges::any_of(booking.gpus, is_healthy)) {
      needed += charged_for(booking, node, wanted.name, count->pool);
    }
  }
  return needed > gpu_capacity(node).count();
}

std::string describe(const KubeletShortfall& shortfall, const std::string& node) {
  return fmt::format(
      "The kubelet of {} would not admit it yet: its allocatable {} is {}, and has "
      "to reach {}.",
      node, shortfall.resource, shortfall.allocatable, shortfall.needed);
}

}  // namespace kerf
