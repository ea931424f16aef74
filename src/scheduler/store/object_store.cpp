#include "scheduler/store/object_store.h"

#include <type_traits>

namespace kerf {

bool Catalog::put(const Fact& fact) {
  const auto put_one = [this]<typename T>(const T& one) {
    const T* known = find<T>(one.name);
    if (known != nullptr && *known == one) return false;
    bool is_news = true;
    if constexpr (std::is_same_v<T, DeviceSlice>) {
      const bool has_moved =
          known != nullptr && (known->driver != one.driver || known->pool != one.pool);
      is_news = has_moved && devices_.erase(*known);
      is_news |= devices_.put(one);
    } else if constexpr (std::is_same_v<T, DeviceTaintRule>) {
      is_news = devices_.put(one);
    }
    std::get<ByName<T>>(facts_).insert_or_assign(one.name, one);
    return is_news;
  };
  return std::visit(put_one, fact);
}

Labels Catalog::labels_of_namespace(const std::string& name) const {
  const auto* known = find<Namespace>(name);
  // Every namespace has this label, also one that the input leaves out.
  return known != nullptr ? known->labels : Labels({{"kubernetes.io/metadata.name", name}});
}

bool Catalog::erase(const Fact& fact) {
  const auto erase_one = [this]<typename T>(const T& one) {
    if constexpr (std::is_same_v<T, DeviceSlice> || std::is_same_v<T, DeviceTaintRule>) {
      if (const T* known = find<T>(one.name)) devices_.erase(*known);
    }
    return std::get<ByName<T>>(facts_).erase(one.name) > 0;
  };
  return std::visit(erase_one, fact);
}

}  // namespace kerf
