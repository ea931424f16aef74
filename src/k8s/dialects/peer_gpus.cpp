#include "k8s/dialects/peer_gpus.h"

#include "k8s/dialects/dialect_table.h"
#include "k8s/dialects/kai.h"
#include "k8s/fields/names.h"

namespace kerf {

PeerGpus decode_peer_gpus(const Json& pod, std::span<const GpuContainer> containers) {
  const Json spec = pod["spec"];
  if (containers.empty() || !spec["nodeName"].exists()) return {};
  // The webhook may have put Kerf's name on a reservation pod, which KAI creates already bound.
  if (PeerGpus gpus = decode_kai_reservation(pod, containers); gpus.is_kai_reservation) return gpus;
  if (spec["schedulerName"].text() == names::kScheduler) return {};

  for (const Dialect* dialect : kDialects) {
    if (dialect->decode_recorded_gpus == nullptr) continue;
    PeerGpus gpus = dialect->decode_recorded_gpus(pod, containers);
    if (!gpus.uuids.empty() || !gpus.kai_groups.empty()) return gpus;
  }
  return {};
}

}  // namespace kerf
