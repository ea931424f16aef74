#include "k8s/informers/collections.h"

#include <functional>
#include <string>

#include <fmt/format.h>

#include "k8s/fields/names.h"

namespace kerf {

std::vector<Reflector::Options> collections_for(ClusterView& view) {
  std::vector<Reflector::Options> all = {
      {.path = "/api/v1/pods",
       .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
       .by_uid = true,
       .on_change = std::bind_front(&ClusterView::pod_changed, &view),
       .on_remove = std::bind_front(&ClusterView::pod_removed, &view)},
      {.path = fmt::format("/{}/reservations", names::kApi),
       .by_uid = true,
       .on_change = std::bind_front(&ClusterView::reservation_changed, &view),
       .on_remove = std::bind_front(&ClusterView::pod_removed, &view),
       .may_be_undefined = true},
      {.path = "/api/v1/nodes",
       .on_change = std::bind_front(&ClusterView::node_changed, &view),
       .on_remove = std::bind_front(&ClusterView::node_removed, &view)}};
  for (const ObjectKind& kind : object_kinds()) {
    all.push_back(
        {.path = std::string(kind.path),
         .on_change = std::bind_front(&ClusterView::object_changed, &view, std::cref(kind)),
         .on_remove = std::bind_front(&ClusterView::object_removed, &view, std::cref(kind)),
         .may_be_undefined = kind.is_custom});
    if (kind.path == kResourceClaimsPath) {
      all.back().on_served = std::bind_front(&ClusterView::set_claims_served, &view);
    }
  }
  return all;
}

}  // namespace kerf
