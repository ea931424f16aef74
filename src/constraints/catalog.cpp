#include "constraints/catalog.h"

namespace kerf {

bool Catalog::put(const Fact& fact) {
  const auto put_one = [this]<typename T>(const T& one) {
    const T* known = find<T>(one.name);
    if (known != nullptr && *known == one) return false;
    std::get<ByName<T>>(facts_).insert_or_assign(one.name, one);
    return true;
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
    return std::get<ByName<T>>(facts_).erase(one.name) > 0;
  };
  return std::visit(erase_one, fact);
}

}  // namespace kerf
