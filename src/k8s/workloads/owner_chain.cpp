#include "k8s/workloads/owner_chain.h"

#include <algorithm>
#include <ranges>

namespace kerf {
namespace {

// Owner references may form a cycle.
constexpr std::size_t kMaxOwners = 8;

void follow_controllers(OwnerRef ref, const WorkloadKinds& kinds, OwnerChain::Lookup lookup,
                        OwnerChain& chain) {
  while (chain.owners.size() < kMaxOwners) {
    const WorkloadKind* kind = kinds.find(ref.api_version, ref.kind);
    if (kind == nullptr) return;
    const Owner* owner = lookup(*kind, ref);
    // An object of the same name with another UID is an earlier or a later one.
    if (owner == nullptr ||
        (!ref.uid.empty() && !owner->ref.uid.empty() && owner->ref.uid != ref.uid)) {
      chain.missing = std::move(ref);
      return;
    }
    chain.owners.push_back(owner);
    ref = owner->controller;
  }
}

}  // namespace

OwnerChain OwnerChain::of(const OwnerRef& controller, const Labels& labels,
                          const WorkloadKinds& kinds, Lookup lookup) {
  OwnerChain chain;
  follow_controllers(controller, kinds, lookup, chain);
  for (const WorkloadKind& kind : kinds.all()) {
    const std::string* name = kind.name_label.empty() ? nullptr : labels.find(kind.name_label);
    const auto is_of_it = [&kind](const Owner* owner) { return owner->ref.kind == kind.kind; };
    if (name != nullptr && std::ranges::none_of(chain.owners, is_of_it)) {
      follow_controllers({kind.api_version, kind.kind, *name}, kinds, lookup, chain);
    }
  }
  return chain;
}

const Owner* OwnerChain::workload() const {
  const Owner* outermost = nullptr;
  for (const Owner* owner : owners) {
    if (owner->kind->runs_many && outermost != nullptr) break;
    outermost = owner;
  }
  return outermost;
}

const Owner* OwnerChain::gang_owner() const {
  for (const Owner* owner : std::views::reverse(owners)) {
    if (!owner->roles.empty() && (!owner->kind->delegates || owner == owners.front())) return owner;
  }
  return nullptr;
}

InheritedSettings OwnerChain::settings() const {
  InheritedSettings all;
  for (const Owner* owner : owners) all.inherit(owner->settings);
  return all;
}

}  // namespace kerf
