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

}  // namespace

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
  const GpuPool pool = request.gpu.is_share() ? GpuPool::shares() : request.pool;
  // A kubelet starts a pod without a GPU if the node does not offer the resource name that the pod
  // requested. So where a node lists its pools, the pool has to be among them.
  if (pools) return contains(*pools, pool);
  if (pool.is_mig_profile()) return false;
  return pool.is_any_model() || pool.is_shares() ||
         pool.name() == model_name(product, total_memory) || model_covers(pool.name(), product);
}

}  // namespace kerf
