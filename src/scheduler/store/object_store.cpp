#include "scheduler/store/object_store.h"

#include <algorithm>
#include <type_traits>

#include "base/containers.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxChangedVolumes = 4096;

using NameGroups = std::map<std::string, ObjectStore::Names>;

void set_member(NameGroups& groups, const std::string& key, const std::string& name,
                bool is_member) {
  if (is_member) {
    groups[key].insert(name);
  } else {
    erase_from_group(groups, key, name);
  }
}

const ObjectStore::Names& members_of(const NameGroups& groups, const std::string& key) {
  static const ObjectStore::Names none;
  const ObjectStore::Names* members = find_or_null(groups, key);
  return members != nullptr ? *members : none;
}

}  // namespace

bool ObjectStore::put(const ClusterObject& object) {
  const auto put_one = [this]<typename T>(const T& one) {
    const T* known = find<T>(one.name);
    if (known != nullptr && *known == one) return false;
    bool has_changed = true;
    if constexpr (std::is_same_v<T, ResourceSlice>) {
      const bool has_moved =
          known != nullptr && (known->driver != one.driver || known->pool != one.pool);
      has_changed = has_moved && devices_.erase(*known);
      has_changed |= devices_.put(one);
    } else if constexpr (std::is_same_v<T, DeviceTaintRule>) {
      has_changed = devices_.put(one);
    }
    Table<T>& table = std::get<Table<T>>(tables_);
    if (known != nullptr) index(*known, false);
    index(table.by_name.insert_or_assign(one.name, one).first->second, true);
    ++table.version;
    return has_changed;
  };
  return std::visit(put_one, object);
}

Labels ObjectStore::labels_of_namespace(const std::string& name) const {
  const auto* known = find<Namespace>(name);
  // Kubernetes gives every namespace this label, so it holds even for one that the input omits.
  return known != nullptr ? known->labels : Labels({{"kubernetes.io/metadata.name", name}});
}

bool ObjectStore::erase(const ClusterObject& object) {
  const auto erase_one = [this]<typename T>(const T& one) {
    const T* known = find<T>(one.name);
    if (known == nullptr) return false;
    if constexpr (std::is_same_v<T, ResourceSlice> || std::is_same_v<T, DeviceTaintRule>) {
      devices_.erase(*known);
    }
    index(*known, false);
    Table<T>& table = std::get<Table<T>>(tables_);
    table.by_name.erase(table.by_name.find(one.name));
    ++table.version;
    return true;
  };
  return std::visit(erase_one, object);
}

void ObjectStore::index(const DisruptionBudget& budget, bool is_added) {
  if (!is_added) {
    budgets_.erase(&budget);
  } else if (budget.pods) {
    budgets_.insert(budget.name.substr(0, budget.name.find('/')), *budget.pods, &budget);
  }
}

void ObjectStore::index(const StorageCapacity& capacity, bool is_added) {
  if (!is_added) {
    capacities_.erase(&capacity);
  } else if (capacity.nodes) {
    capacities_.insert(capacity.storage_class, *capacity.nodes, &capacity);
  }
}

void ObjectStore::index(const PersistentVolume& volume, bool is_added) {
  if (!volume.claim.empty()) {
    set_member(volumes_by_claim_, volume.claim, volume.name, is_added);
    return;
  }
  if (!volume.available) return;
  ++unclaimed_volumes_version_;
  changed_volumes_.push_back(volume.name);
  if (changed_volumes_.size() > kMaxChangedVolumes) changed_volumes_.pop_front();
  if (is_added) {
    unclaimed_volumes_.insert(volume.name);
  } else {
    unclaimed_volumes_.erase(volume.name);
  }
}

void ObjectStore::index(const VolumeAttachment& attachment, bool is_added) {
  set_member(attachments_by_node_, attachment.node, attachment.name, is_added);
}

std::vector<const DisruptionBudget*> ObjectStore::budgets_of(const PodConstraints& pod) const {
  std::vector<const DisruptionBudget*> found;
  budgets_.for_each_candidate(pod.name_space, pod.labels, [&](const DisruptionBudget* budget) {
    if (budget->pods->matches(pod.labels)) found.push_back(budget);
  });
  std::ranges::sort(found, {}, &DisruptionBudget::name);
  return found;
}

const ObjectStore::Names& ObjectStore::volumes_claimed_by(const std::string& claim) const {
  return members_of(volumes_by_claim_, claim);
}

const ObjectStore::Names& ObjectStore::attachments_on(const std::string& node) const {
  return members_of(attachments_by_node_, node);
}

std::vector<const StorageCapacity*> ObjectStore::capacities_on(
    const Node& node, const std::string& storage_class) const {
  std::vector<const StorageCapacity*> found;
  capacities_.for_each_candidate(storage_class, node.labels, [&](const StorageCapacity* capacity) {
    if (capacity->storage_class == storage_class && capacity->nodes->matches(node.labels)) {
      found.push_back(capacity);
    }
  });
  return found;
}

}  // namespace kerf
