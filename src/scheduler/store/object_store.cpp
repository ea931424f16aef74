#include "scheduler/store/object_store.h"

#include <type_traits>

namespace kerf {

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
    std::get<ByName<T>>(objects_).insert_or_assign(one.name, one);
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
    if constexpr (std::is_same_v<T, ResourceSlice> || std::is_same_v<T, DeviceTaintRule>) {
      if (const T* known = find<T>(one.name)) devices_.erase(*known);
    }
    return std::get<ByName<T>>(objects_).erase(one.name) > 0;
  };
  return std::visit(erase_one, object);
}

}  // namespace kerf
