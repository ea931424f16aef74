#include "sim/run/claims.h"

#include <cstddef>
#include <map>

#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/dra/claim_resolution.h"

namespace kerf {

std::vector<std::string> add_dra_gpus(std::span<Node> nodes, std::span<const ClusterObject> objects,
                                      std::span<Pod* const> pods) {
  ObjectStore object_store;
  for (const ClusterObject& object : objects) object_store.put(object);
  for (Node& node : nodes) object_store.devices().add_gpus_to(node);

  // If pods share a claim, only the first of them is charged for its GPUs.
  std::map<std::string, const Pod*> first_users;
  std::size_t held = 0;
  std::string first;
  for (Pod* pod : pods) {
    if (pod->constraints->resource_claims.empty() || pod->hold) continue;
    const Pod resolved = with_claims_resolved(*pod, object_store, [&](const std::string& claim) {
      return first_users.try_emplace(claim, pod).first->second != pod;
    });
    pod->request = resolved.request;
    if (resolved.hold && ++held == 1) {
      first = fmt::format("{}: {}", in_quotes(pod->name), resolved.hold->message);
    }
  }
  if (held == 0) return {};
  return {fmt::format("{} will be refused because of a ResourceClaim. The first is {}",
                      count_of(held, "pod"), first)};
}

}  // namespace kerf
