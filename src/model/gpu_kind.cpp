#include "model/gpu_kind.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/containers.h"
#include "model/gpu_model.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

bool has_any_fragment(const std::string& product, const std::vector<std::string>& fragments) {
  return std::ranges::any_of(fragments, [&product](const std::string& fragment) {
    return absl::AsciiStrToUpper(product).find(fragment) != std::string::npos;
  });
}

bool needs_an_instance(const Request& request) {
  return request.gpu.is_share() && request.is_isolated() && !request.pool.is_claims();
}

// A share that names no vendor is for NVIDIA's GPUs, unless it names models.
bool accepts_vendor(const Request& request, GpuVendor vendor) {
  return request.pool.vendor() == vendor ||
         (request.pool.vendor() == GpuVendor::kNvidia && !request.extras->names_vendor &&
          !request.models.empty() && (request.gpu.is_share() || request.pool.is_shares()));
}

}  // namespace

bool holds(const MigProfile& profile, const GpuDemand& share) {
  return share.each <= std::min(profile.compute, profile.part()) &&
         share.memory_part <= profile.part() && share.memory <= profile.memory;
}

const MigProfile* GpuKind::mig_profile_for(const Request& request) const {
  const bool is_by_size = needs_an_instance(request);
  if (!pools || (!is_by_size && !request.pool.is_mig_profile())) return nullptr;
  const auto found = std::ranges::find_if(*mig_profiles, [&](const MigProfile& one) {
    return (is_by_size ? holds(one, request.gpu) : one.name == request.pool.name()) &&
           contains(*pools, GpuPool::mig_profile(one.name));
  });
  return found != mig_profiles->end() ? &*found : nullptr;
}

bool GpuKind::suits(const Request& request) const {
  const GpuExtras& extras = *request.extras;
  if (!any_model_covers(request.models, product) || total_memory < extras.min_memory ||
      memory < request.gpu.memory ||
      (!extras.name_fragments.empty() && !has_any_fragment(product, extras.name_fragments)) ||
      has_any_fragment(product, extras.banned_name_fragments) ||
      (!extras.model_names.empty() &&
       !std::ranges::binary_search(extras.model_names, model_name(product, total_memory)))) {
    return false;
  }
  if (request.pool.is_claims()) return claimable;
  if (!accepts_vendor(request, vendor)) return false;
  if (needs_an_instance(request)) return mig_profile_for(request) != nullptr;
  // All vendors' shares have one resource name.
  const GpuPool pool =
      request.gpu.is_share() || request.pool.is_shares() ? GpuPool::shares() : request.pool;
  // A kubelet starts a pod without a GPU if the node does not offer the resource name that the pod
  // requested. So where a node lists its pools, the pool has to be among them.
  if (pools) return contains(*pools, pool);
  if (pool.is_mig_profile()) return false;
  return pool.is_any_model() || pool.is_shares() ||
         pool.name() == model_name(product, total_memory) || model_covers(pool.name(), product);
}

}  // namespace kerf
