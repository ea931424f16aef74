#include "k8s/objects/kai_gpu_groups.h"

#include <utility>

namespace kerf {
namespace {

// Evicting a reservation pod would free nothing, since the shares on its GPU would stay.
Shared<Traits> as_part_of_its_node(Traits traits) {
  Tenancy tenancy = *traits.tenancy;
  tenancy.lifespan = Lifespan::kPartOfNode;
  traits.tenancy = Shared(std::move(tenancy));
  return Shared(std::move(traits));
}

}  // namespace

std::set<std::string> KaiGpuGroups::put(const std::string& key, const PodObject& pod) {
  Member member{pod.as_resident(), {}, pod.peer_gpus.is_kai_reservation};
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
  if (member.is_reservation) member.resident.traits = as_part_of_its_node(*member.resident.traits);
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

Resident KaiGpuGroups::resident_of(const std::string& key) const {
  const Member& member = members_.at(key);
  Resident resident = member.resident;
  if (member.is_reservation) return resident;
  resident.starting = false;  // It gets nothing from the kubelet.
  resident.gpu_uuids.clear();
  for (const std::string& name : member.groups) {
    const Group& group = groups_.at(name);
    if (group.reservations.empty()) resident.gpu_uuids.push_back(group.uuid);
  }
  resident.request.gpu.count = static_cast<int>(resident.gpu_uuids.size());
  if (resident.gpu_uuids.empty()) {
    resident.request.gpu = {};
    resident.request.pool.clear();
  }
  return resident;
}

}  // namespace kerf
