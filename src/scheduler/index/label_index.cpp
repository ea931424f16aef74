#include "scheduler/index/label_index.h"

#include <string_view>
#include <utility>
#include <vector>

#include <absl/hash/hash.h>

#include "scheduler/index/pod_selection.h"

namespace kerf {
namespace {

std::size_t hash_of_label(std::string_view key, std::string_view value) {
  return absl::HashOf(key, value);
}

}  // namespace

void LabelIndex::count(Rank node, const IndexedPod& pod, int sign) {
  if (keys_.empty()) return;
  for (const Labels::Entry& label : pod.constraints->labels.entries()) {
    if (keys_.contains(label.first)) count(node, *pod.constraints, label, sign);
  }
}

void LabelIndex::count(Rank node, const PodConstraints& pod, const Labels::Entry& label, int sign) {
  const Entry entry(hash_of_label(label.first, label.second), absl::HashOf(pod.name_space), node);
  const auto known = pod_counts_.try_emplace(entry).first;
  known->second += sign;
  if (known->second == 0) pod_counts_.erase(known);
}

void LabelIndex::add_key(const std::string& key) {
  if (!keys_.insert(key).second) return;
  for (Rank node = 0; node < ledger_->nodes().in_order().size(); ++node) {
    ledger_->work().add(1 + pods_->pods_on(node).size());
    for (const IndexedPod& pod : pods_->pods_on(node)) {
      for (const Labels::Entry& label : pod.constraints->labels.entries()) {
        if (label.first == key) count(node, *pod.constraints, label, 1);
      }
    }
  }
}

std::optional<NodeSet> LabelIndex::nodes_meeting(const Requirement& requirement,
                                                 const std::string& name_space,
                                                 std::size_t most) const {
  NodeSet nodes = ledger_->nodes().none();
  const std::size_t scope = name_space.empty() ? 0 : absl::HashOf(name_space);
  for (const std::string& value : requirement.values) {
    const std::size_t label = hash_of_label(requirement.key, value);
    for (auto next = pod_counts_.lower_bound(Entry(label, scope, 0)); next != pod_counts_.end();
         ++next) {
      const auto [its_label, its_scope, node] = next->first;
      if (its_label != label || (!name_space.empty() && its_scope != scope)) break;
      if (most-- == 0) return std::nullopt;
      nodes.insert(node);
    }
  }
  return nodes;
}

NodeSet LabelIndex::nodes_for(const PodAffinityTerm& term) {
  std::vector<const Requirement*> usable;
  for (const Requirement& requirement : term.pods->requirements) {
    if (requirement.op != Requirement::Operator::kIn) continue;
    add_key(requirement.key);
    usable.push_back(&requirement);
  }
  if (usable.empty()) return ledger_->nodes().all();
  // Any one requirement will do. The growing limit finds a rare one without reading a common one.
  const std::string name_space = only_namespace_of(term);
  for (std::size_t most = 16;; most *= 4) {
    for (const Requirement* requirement : usable) {
      if (auto nodes = nodes_meeting(*requirement, name_space, most)) return std::move(*nodes);
    }
  }
}

}  // namespace kerf
