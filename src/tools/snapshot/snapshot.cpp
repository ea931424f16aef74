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

Observations::FactKey Observations::key_of(const Fact& fact) {
  return {fact.index(), std::visit([](const auto& one) { return one.name; }, fact)};
}

void Observations::apply(Event event) {
  const auto forget = [this](PodId id) {
    running_.erase(id);
    waiting_.erase(id);
  };
  std::visit(Overloaded{[&](event::NodeChanged& one) { nodes_[one.node.name] = one.node; },
                        [&](event::NodeRemoved& one) { nodes_.erase(one.name); },
                        [&](event::FactChanged& one) { facts_[key_of(one.fact)] = one.fact; },
                        [&](event::FactRemoved& one) { facts_.erase(key_of(one.fact)); },
                        [&](event::PodPending& one) { waiting_[one.id] = std::move(one.pod); },
                        [&](event::PodBound& one) {
                          waiting_.erase(one.id);
                          running_[one.id] = std::move(one.resident);
                        },
                        [&](event::PodLeaving& one) { forget(one.id); },
                        [&](event::PodRemoved& one) { forget(one.id); }, [](auto& /*other*/) {}},
             event);
}

void Observations::copy_into(Snapshot& snapshot) const {
  snapshot.nodes = values_of(nodes_);
  snapshot.facts = values_of(facts_);
  snapshot.running = values_of(running_);
  snapshot.waiting = values_of(waiting_);
}

}  // namespace kerf
