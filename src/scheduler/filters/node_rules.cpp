#include "scheduler/filters/node_rules.h"

#include <algorithm>

#include "base/containers.h"
#include "scheduler/filters/kubelet_counts.h"

namespace kerf {
namespace {

bool clash(const HostPort& a, const HostPort& b) {
  return a.number == b.number && a.protocol == b.protocol &&
         (a.address == b.address || a.address.empty() || b.address.empty());
}

bool clash(const Disk& a, const Disk& b) {
  return a.driver == b.driver && a.id == b.id && (a.exclusive || b.exclusive);
}

template <typename T>
bool any_clash(std::span<const Booking> bookings, const PodConstraints& pod,
               std::vector<T> PodConstraints::* list) {
  for (const T& wanted : pod.*list) {
    for (const Booking& booking : bookings) {
      const auto clashes = [&wanted](const T& held) { return clash(wanted, held); };
      if (std::ranges::any_of(*booking.constraints.*list, clashes)) return true;
    }
  }
  return false;
}

}  // namespace

bool selects_node(const Affinity& pod, const Node& node) {
  return pod.node_selector.matches(node.labels) &&
         (!pod.node_terms || any_matches(*pod.node_terms, node.name, node.labels));
}

bool has_node_features(const Node& node, const PodConstraints& pod) {
  return std::ranges::all_of(pod.node_features, [&node](const std::string& feature) {
    return contains(node.declared_features, feature);
  });
}

const std::string* lacking_resource(const Ledger& ledger, NodeId node, const PodConstraints& pod) {
  const auto& listed = ledger.node(node).resources;
  for (const ResourceUse& wanted : pod.resources) {
    const std::int64_t* capacity = find_or_null(listed, wanted.name);
    if (capacity == nullptr && wanted.only_where_listed) {
      if (!pod.scheduling->reservation && exceeds_healthy_gpus(ledger, node, wanted)) {
        return &wanted.name;
      }
      continue;
    }
    WideInt left = capacity != nullptr ? *capacity : wanted.per_node;
    for (const Booking& booking : ledger.bookings(node)) {
      for (const ResourceUse& held : booking.constraints->resources) {
        if (held.name == wanted.name) left -= held.amount;
      }
    }
    if (left < wanted.amount) return &wanted.name;
  }
  return nullptr;
}

std::optional<FilterFailure> conflict_on_node(const Ledger& ledger, NodeId node,
                                              const PodConstraints& pod) {
  if (lacking_resource(ledger, node, pod) != nullptr) return FilterFailure::kResource;
  if (any_clash(ledger.bookings(node), pod, &PodConstraints::ports)) {
    return FilterFailure::kHostPort;
  }
  if (any_clash(ledger.bookings(node), pod, &PodConstraints::disks)) {
    return FilterFailure::kDiskInUse;
  }
  return std::nullopt;
}

}  // namespace kerf
