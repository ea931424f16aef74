#include "scheduler/index/volume_index.h"

#include <algorithm>
#include <tuple>

#include "base/containers.h"

namespace kerf {
namespace {

void count_choice(auto& choices, const std::string& key, const std::string& value, int sign) {
  std::multiset<std::string>& values = choices[key];
  if (sign > 0) {
    values.insert(value);
  } else {
    values.erase(values.find(value));
  }
  if (values.empty()) choices.erase(key);
}

const std::string* first_choice(const auto& choices, const std::string& key) {
  const std::multiset<std::string>* values = find_or_null(choices, key);
  return values != nullptr ? &*values->begin() : nullptr;
}

}  // namespace

void VolumeIndex::catch_up() {
  follow_volumes();
  pods_.catch_up(std::bind_front(&VolumeIndex::count, this));
}

void VolumeIndex::count(Rank node, const IndexedPod& pod, int sign) {
  for (const VolumeClaimUse& use : pod.constraints->volume_claims) {
    int& users = users_by_claim_[use.claim];
    users += sign;
    if (users == 0) users_by_claim_.erase(use.claim);
  }
  for (const auto& [claim, volume] : pod.constraints->volume_choices) {
    if (volume.empty()) {
      count_choice(nodes_by_claim_, claim, ledger_->node(ledger_->nodes().in_order()[node]).name,
                   sign);
      continue;
    }
    count_choice(volumes_by_claim_, claim, volume, sign);
    count_choice(claims_by_volume_, volume, claim, sign);
    set_free(volume, !claims_by_volume_.contains(volume));
  }
}

void VolumeIndex::follow_volumes() {
  const std::uint64_t version = object_store_->unclaimed_volumes_version();
  const std::optional<std::uint64_t> seen = std::exchange(grouped_version_, version);
  const std::deque<std::string>& changed = object_store_->changed_unclaimed_volumes();
  if (!seen || version - *seen > changed.size()) {
    classes_.clear();
    unclaimed_.clear();
    for (const std::string& name : object_store_->unclaimed_volumes()) add_unclaimed(name);
    return;
  }
  for (std::size_t i = changed.size() - (version - *seen); i < changed.size(); ++i) {
    set_free(changed[i], false);
    unclaimed_.erase(changed[i]);
    if (object_store_->unclaimed_volumes().contains(changed[i])) add_unclaimed(changed[i]);
  }
}

void VolumeIndex::add_unclaimed(const std::string& name) {
  ledger_->work().add(20);
  const NodeIndex& nodes = ledger_->nodes();
  const PersistentVolume& volume = *object_store_->find<PersistentVolume>(name);
  ClassOfVolumes& storage_class = classes_[volume.spec.storage_class];
  if (storage_class.groups.empty()) storage_class.with_free_volumes = nodes.none();
  Group& group = storage_class.groups[{volume.nodes.has_value(),
                                       volume.nodes.value_or(std::vector<NodeSelectorTerm>())}];
  if (group.storage_class == nullptr) {
    group = {&storage_class,
             (volume.nodes ? nodes.matching_any(*volume.nodes) : nodes.all()).ranks()};
    for (const Rank node : group.nodes) storage_class.groups_by_node[node].push_back(&group);
  }
  unclaimed_[name] = {&volume, volume.spec.size, &group};
  set_free(name, !claims_by_volume_.contains(name));
}

void VolumeIndex::set_free(const std::string& name, bool is_free) {
  const auto known = unclaimed_.find(name);
  if (known == unclaimed_.end()) return;
  const auto [volume, size, group] = known->second;
  const bool was_empty = group->free.empty();
  if (is_free) {
    group->free[{size, known->first}] = volume;
  } else {
    group->free.erase({size, known->first});
  }
  if (was_empty == group->free.empty()) return;
  ClassOfVolumes& storage_class = *group->storage_class;
  const auto has_free = [](const Group* one) { return !one->free.empty(); };
  for (const Rank node : group->nodes) {
    if (std::ranges::any_of(storage_class.groups_by_node.at(node), has_free)) {
      storage_class.with_free_volumes.insert(node);
    } else {
      storage_class.with_free_volumes.erase(node);
    }
  }
}

const std::string* VolumeIndex::node_chosen_for(const std::string& claim) const {
  return first_choice(nodes_by_claim_, claim);
}

const std::string* VolumeIndex::volume_chosen_for(const std::string& claim) const {
  return first_choice(volumes_by_claim_, claim);
}

const std::string* VolumeIndex::claim_that_chose(const std::string& volume) const {
  return first_choice(claims_by_volume_, volume);
}

const PersistentVolume* VolumeIndex::smallest_free(
    Rank node, const VolumeClaim& claim,
    const std::function<bool(const PersistentVolume&)>& suits) const {
  const ClassOfVolumes* storage_class = find_or_null(classes_, claim.spec.storage_class);
  const auto* groups =
      storage_class != nullptr ? find_or_null(storage_class->groups_by_node, node) : nullptr;
  if (groups == nullptr) return nullptr;
  const PersistentVolume* best = nullptr;
  for (const Group* group : *groups) {
    const auto found = std::find_if(group->free.lower_bound({claim.spec.size, ""}),
                                    group->free.end(), [&](const auto& entry) {
                                      ledger_->work().add(1);
                                      return suits(*entry.second);
                                    });
    if (found == group->free.end()) continue;
    const PersistentVolume* volume = found->second;
    if (best == nullptr ||
        std::tie(volume->spec.size, volume->name) < std::tie(best->spec.size, best->name)) {
      best = volume;
    }
  }
  return best;
}

NodeSet VolumeIndex::nodes_with_free_volumes(const std::string& storage_class) const {
  const ClassOfVolumes* known = find_or_null(classes_, storage_class);
  return known != nullptr ? known->with_free_volumes : ledger_->nodes().none();
}

}  // namespace kerf
