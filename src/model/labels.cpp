#include "model/labels.h"

#include <algorithm>

#include <absl/strings/numbers.h>

#include "base/containers.h"

namespace kerf {

Labels::Labels(std::vector<Entry> entries) : entries_(std::move(entries)) {
  std::ranges::sort(entries_);
}

const std::string* Labels::find(std::string_view key) const {
  // Labels are few, and most keys differ in length, so this beats a binary search.
  const auto entry = std::ranges::find(entries_, key, &Entry::first);
  return entry != entries_.end() ? &entry->second : nullptr;
}

bool Labels::includes(const Labels& other) const {
  return std::ranges::includes(entries_, other.entries_);
}

Labels Labels::with(const Labels& other) const {
  std::vector<Entry> all = other.entries_;
  for (const Entry& entry : entries_) {
    if (other.find(entry.first) == nullptr) all.push_back(entry);
  }
  return Labels(std::move(all));
}

bool Requirement::is_met_by(const std::string* value) const {
  if (value == nullptr) return op == Operator::kNotIn || op == Operator::kDoesNotExist;
  if (op == Operator::kExists || op == Operator::kDoesNotExist) return op == Operator::kExists;
  if (op == Operator::kIn || op == Operator::kNotIn) {
    return contains(values, *value) == (op == Operator::kIn);
  }
  std::int64_t number = 0;
  std::int64_t bound = 0;
  return values.size() == 1 && absl::SimpleAtoi(*value, &number) &&
         absl::SimpleAtoi(values.front(), &bound) &&
         (op == Operator::kAbove ? number > bound : number < bound);
}

bool LabelSelector::matches(const Labels& labels) const {
  return std::ranges::all_of(requirements, [&labels](const Requirement& requirement) {
    return requirement.is_met_by(labels.find(requirement.key));
  });
}

bool NodeSelectorTerm::matches(const std::string& node_name, const Labels& node_labels) const {
  if (labels.requirements.empty() && name.empty()) return false;
  return labels.matches(node_labels) && std::ranges::all_of(name, [&](const Requirement& one) {
           return one.is_met_by(&node_name);
         });
}

bool any_matches(const std::vector<NodeSelectorTerm>& terms, const std::string& node_name,
                 const Labels& node_labels) {
  return std::ranges::any_of(
      terms, [&](const NodeSelectorTerm& term) { return term.matches(node_name, node_labels); });
}

}  // namespace kerf
