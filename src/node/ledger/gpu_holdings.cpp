#include "node/ledger/gpu_holdings.h"

#include "k8s/fields/names.h"
#include "node/inventory/resources.h"

namespace kerf {

bool GpuHoldings::set_kubelet_holdings(const std::vector<Holding>& books,
                                       std::optional<Millis> asked_at) {
  std::erase_if(recent_, [asked_at](const auto& claim) {
    return claim.second + kTimeToReachKubelet < asked_at;
  });
  std::set<UuidAndResource> claims;
  for (const Holding& holding : books) claims.emplace(uuid_of(holding.device_id), holding.resource);
  for (const auto& [claim, time] : recent_) claims.insert(claim);
  return std::exchange(whole_, claims) != claims;
}

void GpuHoldings::add_recent(const std::string& uuid, const std::string& resource, Millis now) {
  recent_[{uuid, resource}] = now;
  whole_.emplace(uuid, resource);
}

void GpuHoldings::set_pods(const NodePods& node_pods, const AllocationStore& book) {
  shared_.clear();
  promised_to_uid_.clear();
  for (const auto& [uid, entry] : book.by_uid()) {
    for (const auto& [container, shares] : entry.shares) {
      for (const GpuGrant& share : shares) shared_.insert(share.uuid);
    }
  }
  for (const auto& [name, pod] : node_pods.pods) {
    for (const GpuContainer& container : pod->containers) {
      const auto chosen = pod->chosen.find(container.name);
      if (pod->finished || chosen == pod->chosen.end() || book.has_served(*pod, container)) {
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
  for (auto claim = whole_.lower_bound({uuid, ""}); claim != whole_.end() && claim->first == uuid;
       ++claim) {
    if (claim->second != resource) return claim->second;
  }
  if (resource == names::kShareResource || !shared_.contains(uuid)) return std::nullopt;
  return std::string(names::kShareResource);
}

bool GpuHoldings::is_promised(const std::string& uuid, const LocalPod* except_to) const {
  const auto promise = promised_to_uid_.find(uuid);
  return promise != promised_to_uid_.end() &&
         (except_to == nullptr || promise->second != except_to->uid);
}

std::set<std::string> GpuHoldings::held_or_promised() const {
  std::set<std::string> uuids = shared_;
  for (const auto& [uuid, resource] : whole_) uuids.insert(uuid);
  for (const auto& [uuid, pod_uid] : promised_to_uid_) uuids.insert(uuid);
  return uuids;
}

}  // namespace kerf
