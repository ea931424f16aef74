#include "scheduler/dra/claim_resolution.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/dra/devices/min_gpu_demand.h"

namespace kerf {
namespace {

template <typename T = void>
using OrHold = tl::expected<T, Hold>;

template <typename... Args>
tl::unexpected<Hold> hold(Reason reason, fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Hold{reason, fmt::format(format, std::forward<Args>(args)...)});
}

tl::unexpected<Hold> missing_template(const ResourceClaimUse& use) {
  return hold(Reason::kClaimNotReady, "There is no ResourceClaimTemplate {}.",
              in_quotes(use.template_name));
}

OrHold<> resolve_synthetic(ResourceClaimUse& use, const ObjectStore& object_store) {
  if (const auto* claim_template = object_store.find<ResourceClaimTemplate>(use.template_name)) {
    use.spec = claim_template->spec;
  } else if (const auto* claim = object_store.find<ResourceClaim>(use.claim);
             claim != nullptr && claim->problem.empty()) {
    use.spec = claim->spec;
  } else {
    return missing_template(use);
  }
  return {};
}

OrHold<> look_up(ResourceClaimUse& use, const PodConstraints& pod,
                 const ObjectStore& object_store) {
  constexpr Reason kNotReady = Reason::kClaimNotReady;
  use.allocation.reset();
  if (use.synthetic) return resolve_synthetic(use, object_store);
  if (use.claim.empty()) {
    return object_store.find<ResourceClaimTemplate>(use.template_name) != nullptr
               ? hold(kNotReady,
                      "Kubernetes has not yet created its ResourceClaim from the template {}.",
                      in_quotes(use.template_name))
               : missing_template(use);
  }
  const auto* claim = object_store.find<ResourceClaim>(use.claim);
  const std::string name = in_quotes(use.claim);
  if (claim == nullptr) return hold(kNotReady, "There is no ResourceClaim {}.", name);
  if (claim->terminating) return hold(kNotReady, "The ResourceClaim {} is being deleted.", name);
  if (!use.template_name.empty() && claim->owner_uid != pod.uid) {
    return hold(kNotReady, "The ResourceClaim {} was made for another pod.", name);
  }
  if (claim->users.size() >= kMaxClaimUsers && !contains(claim->users, pod.uid)) {
    return hold(kNotReady, "The ResourceClaim {} is already used by the maximum of {} pods.", name,
                kMaxClaimUsers);
  }
  if (!claim->problem.empty() && !claim->allocation) {
    return hold(Reason::kUnsupported, "The ResourceClaim {} cannot be evaluated: {}", name,
                claim->problem);
  }
  use.spec = claim->spec;
  if (claim->allocation) use.allocation = object_store.devices().with_gpus(*claim->allocation);
  return {};
}

OrHold<MinGpuDemand> demand_of(const DeviceRequest& device_request, const std::string& claim,
                               const ObjectStore& object_store) {
  const auto subject = [&] {
    return fmt::format("The request {} of {}", in_quotes(device_request.name), in_quotes(claim));
  };
  const auto* device_class = object_store.find<DeviceClass>(device_request.device_class);
  if (device_class == nullptr) {
    return hold(Reason::kClaimNotReady, "{} names the DeviceClass {}, which does not exist.",
                subject(), in_quotes(device_request.device_class));
  }
  const auto selection = object_store.devices().select(*device_class, device_request.selectors);
  if (const auto& fault = selection->fault()) {
    return hold(Reason::kUnsupported, "{} cannot be evaluated: {}", subject(), *fault);
  }
  if (const auto failure = selection->is_empty() ? selection->failure() : std::nullopt) {
    return hold(Reason::kInvalid, "{} matches no device: {}", subject(), *failure);
  }
  return MinGpuDemand(device_request, *selection);
}

OrHold<MinGpuDemand> demand_of(const ResourceClaimUse& use, const ObjectStore& object_store) {
  const std::string& claim = use.is_real() ? use.claim : use.template_name;
  MinGpuDemand all;
  std::size_t devices = 0;
  for (const std::vector<DeviceRequest>& alternatives : use.spec->requests) {
    std::optional<MinGpuDemand> any;
    for (const DeviceRequest& device_request : alternatives) {
      const OrHold<MinGpuDemand> one = demand_of(device_request, claim, object_store);
      if (!one) return tl::unexpected(one.error());
      any = any ? MinGpuDemand::either(std::move(*any), *one) : *one;
    }
    const std::string& name = alternatives.front().name;
    if (any->is_impossible()) {
      return hold(Reason::kNoSuchModel, "Can never fit: no device suits the request {} of {}.",
                  in_quotes(name.substr(0, name.find('/'))), in_quotes(claim));
    }
    all = MinGpuDemand::both(std::move(all), *any);
    devices += std::ranges::min(alternatives, {}, &DeviceRequest::count).count;
  }
  if (devices <= kMaxDevicesPerClaim) return all;
  return hold(Reason::kInvalid, "{} asks for {} devices, but Kubernetes allows a claim {}.",
              in_quotes(claim), devices, kMaxDevicesPerClaim);
}

OrHold<MinGpuDemand> resolve(PodConstraints& pod, const ObjectStore& object_store,
                             const IsSharedClaim& is_shared) {
  MinGpuDemand all;
  bool has_shared = false;
  for (ResourceClaimUse& use : pod.resource_claims) {
    if (auto found = look_up(use, pod, object_store); !found) return tl::unexpected(found.error());
    if (use.allocation) continue;
    const OrHold<MinGpuDemand> one = demand_of(use, object_store);
    if (!one) return tl::unexpected(one.error());
    has_shared |= use.is_real() && is_shared(use.claim);
    all = MinGpuDemand::both(std::move(all), *one);
  }
  // The demand of the pod's other claims would restrict the shared claim to their GPU models.
  return has_shared ? MinGpuDemand() : all;
}

}  // namespace

Pod with_claims_resolved(Pod pod, const ObjectStore& object_store, const IsSharedClaim& is_shared) {
  if (pod.constraints->resource_claims.empty() || pod.hold) return pod;
  PodConstraints constraints = *pod.constraints;
  OrHold<MinGpuDemand> demand = resolve(constraints, object_store, is_shared);
  pod.request = without_claim_demand(std::move(pod.request));
  if (demand) {
    pod.request =
        demand->added_to(std::move(pod.request), object_store.devices().gpu_model_count());
    pod.constraints = Shared(std::move(constraints));
  } else {
    pod.hold = std::move(demand.error());
  }
  return pod;
}

BoundPod with_claims_resolved(BoundPod pod, const ObjectStore& object_store,
                              const PodConstraints* before) {
  PodConstraints constraints = *pod.constraints;
  for (ResourceClaimUse& use : constraints.resource_claims) {
    const auto* claim = use.is_real() ? object_store.find<ResourceClaim>(use.claim) : nullptr;
    if (claim != nullptr) use.spec = claim->spec;
    use.allocation = claim != nullptr ? claim->allocation : std::nullopt;
    for (std::size_t i = 0; before != nullptr && i < before->resource_claims.size(); ++i) {
      const ResourceClaimUse& old = before->resource_claims[i];
      if (old.claim != use.claim || !old.allocation) continue;
      // The old allocation may know GPUs that are not published just now, as after a kubelet's
      // restart.
      if (!use.allocation || (*use.allocation)->has_the_devices_of(**old.allocation)) {
        use.allocation = old.allocation;
      }
    }
    if (use.allocation) use.allocation = object_store.devices().with_gpus(*use.allocation);
  }
  pod.request = with_gpus_of(std::move(pod.request), constraints.resource_claims);
  pod.constraints = Shared(std::move(constraints));
  return pod;
}

}  // namespace kerf
