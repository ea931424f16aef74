#include "tools/snapshot/snapshot.h"

#include <variant>

#include "base/overloaded.h"

namespace kerf {
namespace {

template <typename Key, typename Value>
std::vector<Value> values_of(const std::map<Key, Value>& map) {
  std::vector<Value> values;
  values.reserve(map.size());
  for (const auto& [key, value] : map) values.push_back(value);
  return values;
}

}  // namespace

ObservedState::ObjectKey ObservedState::key_of(const ClusterObject& cluster_object) {
  return {cluster_object.index(),
          std::visit([](const auto& one) { return one.name; }, cluster_object)};
}

void ObservedState::apply(Event event) {
  const auto forget = [this](PodId id) {
    running_.erase(id);
    waiting_.erase(id);
  };
  std::visit(
      Overloaded{[&](event::NodeChanged& one) { nodes_[one.node.name] = one.node; },
                 [&](event::NodeRemoved& one) { nodes_.erase(one.name); },
                 [&](event::ObjectChanged& one) { objects_[key_of(one.object)] = one.object; },
                 [&](event::ObjectRemoved& one) { objects_.erase(key_of(one.object)); },
                 [&](event::PodPending& one) { waiting_[one.id] = std::move(one.pod); },
                 [&](event::PodBound& one) {
                   waiting_.erase(one.id);
                   running_[one.id] = std::move(one.bound_pod);
                 },
                 [&](event::PodTerminating& one) { forget(one.id); },
                 [&](event::PodRemoved& one) { forget(one.id); }, [](auto& /*other*/) {}},
      event);
}

std::vector<PodId> ObservedState::waiting_ids() const {
  std::vector<PodId> ids;
  ids.reserve(waiting_.size());
  for (const auto& [id, pod] : waiting_) ids.push_back(id);
  return ids;
}

void ObservedState::copy_into(Snapshot& snapshot) const {
  snapshot.nodes = values_of(nodes_);
  snapshot.objects = values_of(objects_);
  snapshot.running = values_of(running_);
  snapshot.waiting = values_of(waiting_);
}

}  // namespace kerf
