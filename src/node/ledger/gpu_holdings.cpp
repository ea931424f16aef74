#include "node/ledger/gpu_holdings.h"

#include "k8s/fields/names.h"
#include "node/inventory/resources.h"

namespace kerf {

bool GpuHoldings::set_kubelet_holdings(const std::vector<Holding>& holdings,
                                       std::optional<Millis> asked_at) {
  std::erase_if(recent_, [asked_at](const auto& entry) {
    return entry.second + kTimeToReachKubelet < asked_at;
  });
  std::set<UuidAndResource> held;
  for (const Holding& holding : holdings) {
    held.emplace(uuid_of(holding.device_id), holding.resource);
  }
  for (const auto& [entry, time] : recent_) held.insert(entry);
  return std::exchange(whole_, held) != held;
}

void GpuHoldings::add_recent(const std::string& uuid, const std::string& resource, Millis now) {
  recent_[{uuid, resource}] = now;
  whole_.emplace(uuid, resource);
}

void GpuHoldings::set_pods(const NodePods& node_pods, const AllocationStore& allocations) {
  shared_.clear();
  promised_to_uid_.clear();
  for (const auto& [uid, entry] : allocations.by_uid()) {
    for (const auto& [container, shares] : entry.shares) {
      for (const GpuGrant& share : shares) shared_.insert(share.uuid);
    }
  }
  for (const auto& [name, pod] : node_pods.pods) {
    for (const GpuContainer& container : pod->containers) {
      const auto chosen = pod->chosen.find(container.name);
      if (pod->finished || chosen == pod->chosen.end() || allocations.has_served(*pod, container)) {
        continue;
      }
      for (const GpuGrant& grant : chosen->second) {
        if (container.request.resource == names::kShareResource) {
          shared_.insert(grant.uuid);
        } else if (!pod->started) {
          promised_to_uid_[grant.uuid] = pod->uid;
        }
      }
    }
  }
}

std::optional<std::string> GpuHoldings::other_resource_holding(const std::string& uuid,
                                                               const std::string& resource) const {
  for (auto entry = whole_.lower_bound({uuid, ""}); entry != whole_.end() && entry->first == uuid;
       ++entry) {
    if (entry->second != resource) return entry->second;
  }
  if (resource == names::kShareResource || !shared_.contains(uuid)) return std::nullopt;
  return std::string(names::kShareResource);
}

bool GpuHoldings::is_promised(const std::string& uuid, const LocalPod* except) const {
  const auto promise = promised_to_uid_.find(uuid);
  return promise != promised_to_uid_.end() && (except == nullptr || promise->second != except->uid);
}

std::set<std::string> GpuHoldings::held_or_promised() const {
  std::set<std::string> uuids = shared_;
  for (const auto& [uuid, resource] : whole_) uuids.insert(uuid);
  for (const auto& [uuid, pod_uid] : promised_to_uid_) uuids.insert(uuid);
  return uuids;
}

}  // namespace kerf
