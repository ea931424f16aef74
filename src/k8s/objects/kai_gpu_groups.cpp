#include "k8s/objects/kai_gpu_groups.h"

#include <utility>

namespace kerf {
namespace {

// Evicting a reservation pod would free nothing, since the shares on its GPU would stay.
Shared<PodConstraints> as_part_of_its_node(PodConstraints constraints) {
  SchedulingPolicy scheduling = *constraints.scheduling;
  scheduling.lifespan = Lifespan::kPartOfNode;
  constraints.scheduling = Shared(std::move(scheduling));
  return Shared(std::move(constraints));
}

}  // namespace

std::set<std::string> KaiGpuGroups::put(const std::string& key, const PodObject& pod) {
  Member member{pod.as_bound_pod(), {}, pod.peer_gpus.is_kai_reservation};
  for (const std::string& group : pod.peer_gpus.kai_groups) {
    member.groups.push_back(pod.node_name + '/' + group);
  }
  // A pod that stays in its groups must not leave them empty for a moment: they would forget their
  // GPUs.
  const auto known = members_.find(key);
  const bool has_moved =
      known != members_.end() && (known->second.groups != member.groups ||
                                  known->second.is_reservation != member.is_reservation);
  std::set<std::string> affected = has_moved ? erase(key) : std::set<std::string>();
  for (const std::string& name : member.groups) {
    Group& group = groups_[name];
    if (member.is_reservation) {
      group.uuid = pod.peer_gpus.uuids.front();
      group.reservations.insert(key);
      affected.insert(group.sharers.begin(), group.sharers.end());
    } else {
      group.sharers.insert(key);
    }
  }
  if (member.is_reservation) {
    member.bound_pod.constraints = as_part_of_its_node(*member.bound_pod.constraints);
  }
  members_.insert_or_assign(key, std::move(member));
  return affected;
}

std::set<std::string> KaiGpuGroups::erase(const std::string& key) {
  const auto member = members_.extract(key);
  if (member.empty()) return {};
  std::set<std::string> affected;
  for (const std::string& name : member.mapped().groups) {
    Group& group = groups_.at(name);
    group.sharers.erase(key);
    if (group.reservations.erase(key) > 0) {
      affected.insert(group.sharers.begin(), group.sharers.end());
    }
    if (group.sharers.empty() && group.reservations.empty()) groups_.erase(name);
  }
  return affected;
}

BoundPod KaiGpuGroups::bound_pod_of(const std::string& key) const {
  const Member& member = members_.at(key);
  BoundPod bound_pod = member.bound_pod;
  if (member.is_reservation) return bound_pod;
  bound_pod.starting = false;  // A sharing pod gets no device from the kubelet.
  bound_pod.gpu_uuids.clear();
  for (const std::string& name : member.groups) {
    const Group& group = groups_.at(name);
    if (group.reservations.empty()) bound_pod.gpu_uuids.push_back(group.uuid);
  }
  bound_pod.request.gpu.count = static_cast<int>(bound_pod.gpu_uuids.size());
  if (bound_pod.gpu_uuids.empty()) {
    bound_pod.request.gpu = {};
    bound_pod.request.pool = GpuPool();
  }
  return bound_pod;
}

}  // namespace kerf
