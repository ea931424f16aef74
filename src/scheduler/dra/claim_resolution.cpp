#include "scheduler/dra/claim_resolution.h"

#include <algorithm>
#include <optional>
#include <utility>

#include <fmt/format.h>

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

OrHold<> imagine(DeviceClaimUse& use, const Catalog& catalog) {
  if (const auto* pattern = catalog.find<DeviceClaimTemplate>(use.pattern)) {
    use.spec = pattern->spec;
  } else if (const auto* claim = catalog.find<DeviceClaim>(use.claim);
             claim != nullptr && claim->problem.empty()) {
    use.spec = claim->spec;
  } else {
    return hold(Reason::kClaimNotReady, "There is no ResourceClaimTemplate {}.",
                in_quotes(use.pattern));
  }
  return {};
}

OrHold<> look_up(DeviceClaimUse& use, const Traits& pod, const Catalog& catalog) {
  constexpr Reason kNotReady = Reason::kClaimNotReady;
  use.allocation.reset();
  if (use.imagined) return imagine(use, catalog);
  if (use.claim.empty()) {
    return catalog.find<DeviceClaimTemplate>(use.pattern) != nullptr
               ? hold(kNotReady,
                      "Kubernetes has yet to make its ResourceClaim from the template {}.",
                      in_quotes(use.pattern))
               : hold(kNotReady, "There is no ResourceClaimTemplate {}.", in_quotes(use.pattern));
  }
  const auto* claim = catalog.find<DeviceClaim>(use.claim);
  const std::string name = in_quotes(use.claim);
  if (claim == nullptr) return hold(kNotReady, "There is no ResourceClaim {}.", name);
  if (claim->terminating) return hold(kNotReady, "The ResourceClaim {} is being deleted.", name);
  if (!use.pattern.empty() && claim->owner_uid != pod.uid) {
    return hold(kNotReady, "The ResourceClaim {} was made for another pod.", name);
  }
  if (claim->users.size() >= kMaxClaimUsers && std::ranges::count(claim->users, pod.uid) == 0) {
    return hold(kNotReady, "The ResourceClaim {} has the limit of {} pods.", name, kMaxClaimUsers);
  }
  if (!claim->problem.empty() && !claim->allocation) {
    return hold(Reason::kUnsupported, "The ResourceClaim {} cannot be judged: {}", name,
                claim->problem);
  }
  use.spec = claim->spec;
  if (claim->allocation) use.allocation = catalog.devices().with_gpus(*claim->allocation);
  return {};
}

OrHold<GpuGuide> guide_for(const DeviceAsk& ask, const std::string& claim, const Catalog& catalog) {
  const auto subject = [&] {
    return fmt::format("The request {} of {}", in_quotes(ask.name), in_quotes(claim));
  };
  const auto* device_class = catalog.find<DeviceClass>(ask.device_class);
  if (device_class == nullptr) {
    return hold(Reason::kClaimNotReady, "{} names the DeviceClass {}, which does not exist.",
                subject(), in_quotes(ask.device_class));
  }
  const auto selection = catalog.devices().select(*device_class, ask.selectors);
  if (const auto& fault = selection->fault()) {
    return hold(Reason::kUnsupported, "{} cannot be judged: {}", subject(), *fault);
  }
  if (const auto failure = selection->is_empty() ? selection->failure() : std::nullopt) {
    return hold(Reason::kInvalid, "{} matches no device: {}", subject(), *failure);
  }
  return GpuGuide(ask, *selection);
}

OrHold<GpuGuide> guide_for(const DeviceClaimUse& use, const Catalog& catalog) {
  const std::string& claim = use.is_real() ? use.claim : use.pattern;
  GpuGuide all;
  std::size_t devices = 0;
  for (const std::vector<DeviceAsk>& alternatives : use.spec->requests) {
    std::optional<GpuGuide> any;
    for (const DeviceAsk& ask : alternatives) {
      const OrHold<GpuGuide> one = guide_for(ask, claim, catalog);
      if (!one) return tl::unexpected(one.error());
      any = any ? GpuGuide::either(std::move(*any), *one) : *one;
    }
    const std::string& name = alternatives.front().name;
    if (any->is_impossible()) {
      return hold(Reason::kNoSuchModel, "Can never fit: no device suits the request {} of {}.",
                  in_quotes(name.substr(0, name.find('/'))), in_quotes(claim));
    }
    all = GpuGuide::both(std::move(all), *any);
    devices += std::ranges::min(alternatives, {}, &DeviceAsk::count).count;
  }
  if (devices <= kMaxDevicesPerClaim) return all;
  return hold(Reason::kInvalid, "{} asks for {} devices, but Kubernetes allows a claim {}.",
              in_quotes(claim), devices, kMaxDevicesPerClaim);
}

OrHold<GpuGuide> resolve(Traits& pod, const Catalog& catalog, const IsSharedClaim& is_shared) {
  GpuGuide all;
  bool has_shared = false;
  for (DeviceClaimUse& use : pod.device_claims) {
    if (auto found = look_up(use, pod, catalog); !found) return tl::unexpected(found.error());
    if (use.allocation) continue;
    const OrHold<GpuGuide> one = guide_for(use, catalog);
    if (!one) return tl::unexpected(one.error());
    has_shared |= use.is_real() && is_shared(use.claim);
    all = GpuGuide::both(std::move(all), *one);
  }
  // The guide of its other claims would keep the shared one to their models.
  return has_shared ? GpuGuide() : all;
}

}  // namespace

Pod with_claims_resolved(Pod pod, const Catalog& catalog, const IsSharedClaim& is_shared) {
  if (pod.traits->device_claims.empty() || pod.hold) return pod;
  Traits traits = *pod.traits;
  OrHold<GpuGuide> guide = resolve(traits, catalog, is_shared);
  pod.request = without_guide(std::move(pod.request));
  if (guide) {
    pod.request = guide->added_to(std::move(pod.request), catalog.devices().gpu_model_count());
    pod.traits = Shared(std::move(traits));
  } else {
    pod.hold = std::move(guide.error());
  }
  return pod;
}

Resident with_claims_resolved(Resident pod, const Catalog& catalog, const Traits* before) {
  Traits traits = *pod.traits;
  for (DeviceClaimUse& use : traits.device_claims) {
    const auto* claim = use.is_real() ? catalog.find<DeviceClaim>(use.claim) : nullptr;
    if (claim != nullptr) use.spec = claim->spec;
    use.allocation = claim != nullptr ? claim->allocation : std::nullopt;
    for (std::size_t i = 0; before != nullptr && i < before->device_claims.size(); ++i) {
      const DeviceClaimUse& old = before->device_claims[i];
      if (old.claim != use.claim || !old.allocation) continue;
      // The old one may know GPUs that are not published just now, as after a kubelet's restart.
      if (!use.allocation || (*use.allocation)->has_the_devices_of(**old.allocation)) {
        use.allocation = old.allocation;
      }
    }
    if (use.allocation) use.allocation = catalog.devices().with_gpus(*use.allocation);
  }
  pod.request = with_gpus_of(std::move(pod.request), traits.device_claims);
  pod.traits = Shared(std::move(traits));
  return pod;
}

}  // namespace kerf
