#include "scheduler/framework/gang_tree.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {

GangTree::GangTree(const GangSpec& spec) : vertices_{{.minimum = spec.minimum}} {
  if (spec.minimum_by_role.empty() && spec.subgroups.empty()) return;
  std::map<Vertex, int> needed;
  if (spec.minimum_subgroups) needed[kRoot] = *spec.minimum_subgroups;
  for (const auto& [role, minimum] : spec.minimum_by_role) {
    by_role_[role] = add(role, kRoot, minimum);
  }
  for (const Subgroup& subgroup : spec.subgroups) {
    const Vertex* parent = find_or_null(by_role_, subgroup.parent);
    const Vertex vertex = add(subgroup.name, parent != nullptr ? *parent : kRoot,
                              subgroup.copies ? 0 : subgroup.minimum);
    if (subgroup.copies) {
      with_copies_.emplace_back(&subgroup, vertex);
      needed[vertex] = subgroup.copies->minimum;
      continue;
    }
    by_role_[subgroup.name] = vertex;
    vertices_[vertex].topology = &subgroup.topology;
    if (subgroup.minimum_subgroups) needed[vertex] = *subgroup.minimum_subgroups;
  }
  // A subgroup comes after its parent, so its own count is final by the time that it is reached.
  for (Vertex vertex = vertices_.size(); vertex-- > 0;) {
    Counts& own = vertices_[vertex];
    own.subgroups_needed = needed.try_emplace(vertex, own.subgroups).first->second;
    if (vertex != kRoot && own.is_complete()) ++vertices_[own.parent].complete_subgroups;
  }
}

GangTree::Vertex GangTree::add(std::string name, Vertex parent, int minimum) {
  ++vertices_[parent].subgroups;
  vertices_.push_back({std::move(name), parent, minimum});
  return vertices_.size() - 1;
}

GangTree::Vertex GangTree::vertex_of(const PodConstraints& pod) {
  for (const auto& [subgroup, holder] : with_copies_) {
    if (!subgroup->copies->pods.matches(pod.labels)) continue;
    std::vector<std::string> values;
    for (const std::string& key : subgroup->copies->keys) {
      if (const std::string* value = pod.labels.find(key)) values.push_back(*value);
    }
    if (values.size() < subgroup->copies->keys.size()) continue;
    const auto [copy, is_new] = copies_.try_emplace({holder, values});
    if (is_new) {
      values.insert(values.begin(), subgroup->name);
      copy->second = add(absl::StrJoin(values, "-"), holder, std::max(subgroup->minimum, 1));
      vertices_[copy->second].topology = &subgroup->topology;
    }
    return copy->second;
  }
  const Vertex* named = find_or_null(by_role_, pod.scheduling->role);
  return named != nullptr ? *named : kRoot;
}

void GangTree::change(Vertex vertex, int pods, int complete_subgroups) {
  Counts& own = vertices_[vertex];
  const int was_complete = own.is_complete() ? 1 : 0;
  const int pods_before = own.pods;
  own.pods += pods;
  own.complete_subgroups += complete_subgroups;
  const int is_complete = own.is_complete() ? 1 : 0;
  if (vertex == kRoot) return;
  change(own.parent, (own.pods * is_complete) - (pods_before * was_complete),
         is_complete - was_complete);
}

void GangTree::count(Vertex vertex, int pods) { change(vertex, pods, 0); }

bool GangTree::remove_if_spare(Vertex vertex, Vertex goal) {
  count(vertex, -1);
  if (is_complete(goal)) return true;
  count(vertex, 1);
  return false;
}

void GangTree::need_more(int more) { vertices_[kRoot].minimum = vertices_[kRoot].pods + more; }

bool GangTree::is_within(Vertex vertex, Vertex ancestor) const {
  while (vertex != ancestor && vertex != kRoot) vertex = vertices_[vertex].parent;
  return vertex == ancestor;
}

std::optional<GangTree::Vertex> GangTree::incomplete_around(Vertex vertex) const {
  std::optional<Vertex> outermost;
  for (; vertex != kRoot; vertex = vertices_[vertex].parent) {
    if (!is_complete(vertex)) outermost = vertex;
  }
  return outermost;
}

std::vector<std::pair<GangTree::Vertex, const TopologyRules*>> GangTree::topology_around(
    Vertex vertex) const {
  std::vector<std::pair<Vertex, const TopologyRules*>> all;
  for (; vertex != kRoot; vertex = vertices_[vertex].parent) {
    const TopologyRules* rules = vertices_[vertex].topology;
    if (rules != nullptr && !rules->empty()) all.emplace(all.begin(), vertex, rules);
  }
  return all;
}

std::string GangTree::describe_shortfall(Vertex goal) const {
  const Counts& own = vertices_[goal];
  if (own.complete_subgroups >= own.subgroups_needed) {
    return goal == kRoot
               ? ""
               : fmt::format("It has too few pods with the role {}.", in_quotes(own.name));
  }
  for (Vertex child = goal + 1; own.subgroups_needed == own.subgroups && child < vertices_.size();
       ++child) {
    if (vertices_[child].parent == goal && !is_complete(child)) return describe_shortfall(child);
  }
  return fmt::format("{} needs {}, but has {}.",
                     goal == kRoot ? "It" : "Its subgroup " + in_quotes(own.name),
                     count_of(static_cast<std::size_t>(own.subgroups_needed), "complete subgroup"),
                     own.complete_subgroups);
}

}  // namespace kerf
