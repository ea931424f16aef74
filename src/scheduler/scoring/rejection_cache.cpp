#include "scheduler/scoring/rejection_cache.h"

#include <algorithm>

#include "base/containers.h"
#include "scheduler/filters/attach_limits.h"
#include "scheduler/filters/gpu_fit.h"

namespace kerf {

bool RejectionCache::keeps(FilterFailure failure) {
  using enum FilterFailure;
  return contains(std::array{kNodeFeature, kResource, kHostPort, kDiskInUse, kAttachLimit,
                             kHighLoad, kDevice, kGpu},
                  failure);
}

bool RejectionCache::shares_a_claim(const PodConstraints& pod) const {
  const auto is_allocated = [this](const ResourceClaimUse& use) {
    return use.allocation ||
           (use.is_real() && !index_->ledger().held_devices().holdings_of(use.claim).empty());
  };
  const auto is_in_use = [this](const VolumeClaimUse& use) {
    return index_->volumes().is_in_use(use.claim);
  };
  return std::ranges::any_of(pod.resource_claims, is_allocated) ||
         std::ranges::any_of(pod.volume_claims, is_in_use);
}

std::shared_ptr<RejectionCache::Rejections> RejectionCache::of(
    const Pod& pod, std::span<const std::size_t> alternatives) {
  const Ledger& ledger = index_->ledger();
  const ObjectStore& store = index_->object_store();
  const PodConstraints& own = *pod.constraints;
  if (shares_a_claim(own)) return nullptr;
  const std::array now{ledger.layout_version(), store.version<CsiNode>(),
                       store.version<ResourceSlice>(), store.version<DeviceClass>(),
                       store.version<DeviceTaintRule>()};
  if (std::exchange(versions_, now) != now) by_needs_.clear();

  Needs needs{.constraints = {.resources = own.resources,
                              .ports = own.ports,
                              .disks = own.disks,
                              .node_features = own.node_features},
              .volumes_by_driver = AttachLimitFilter(ledger, store, own).volumes_by_driver(),
              .alternatives = {alternatives.begin(), alternatives.end()}};
  for (const ResourceClaimUse& use : own.resource_claims) {
    needs.constraints.resource_claims.push_back({.spec = use.spec});
  }
  if (!own.resource_claims.empty() || GpuFit::is_needed_for(pod.request) || store.load_rules()) {
    needs.request = pod.request;
  }
  if (store.load_rules()) {
    needs.constraints.scheduling = Shared(SchedulingPolicy{
        .lifespan = own.scheduling->lifespan, .tier_request = own.scheduling->tier_request});
  }
  auto rejections = by_needs_.get(std::move(needs), [&ledger] {
    return std::make_shared<Rejections>(ledger.nodes().none(), ledger.changes().version());
  });
  ledger.changes().catch_up(rejections->seen, [&](NodeId node) {
    rejections->nodes.erase(ledger.nodes().rank_of(node));
  });
  return rejections;
}

}  // namespace kerf
