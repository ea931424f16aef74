#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kerf {

// The labels of a Kubernetes object.
class Labels {
 public:
  using Entry = std::pair<std::string, std::string>;

  Labels() = default;
  explicit Labels(std::vector<Entry> entries);

  // Returns the label's value, or null if there is no such label.
  const std::string* find(std::string_view key) const;
  const std::vector<Entry>& entries() const { return entries_; }
  // Whether these labels include all of `other`, with the same values.
  bool includes(const Labels& other) const;
  // Returns these labels and `other`, whose values take precedence.
  Labels with(const Labels& other) const;

  bool operator==(const Labels&) const = default;

 private:
  std::vector<Entry> entries_;  // Sorted.
};

// One match expression of a selector. kAbove and kBelow are Kubernetes' Gt and Lt.
struct Requirement {
  enum class Operator : std::uint8_t { kIn, kNotIn, kExists, kDoesNotExist, kAbove, kBelow };

  std::string key;
  Operator op = Operator::kIn;
  std::vector<std::string> values;

  // `value` is the value of the label `key`, or null if there is no such label.
  bool is_met_by(const std::string* value) const;

  bool operator==(const Requirement&) const = default;
};

// Matches labels that meet all its requirements, so an empty selector matches everything.
struct LabelSelector {
  std::vector<Requirement> requirements;

  bool matches(const Labels& labels) const;

  bool operator==(const LabelSelector&) const = default;
};

// One term of a node affinity. Unlike an empty LabelSelector, an empty term matches no node.
struct NodeSelectorTerm {
  LabelSelector labels;
  // Requirements on the node's name, from matchFields.
  std::vector<Requirement> name;

  bool matches(const std::string& node_name, const Labels& node_labels) const;

  bool operator==(const NodeSelectorTerm&) const = default;
};

bool any_matches(const std::vector<NodeSelectorTerm>& terms, const std::string& node_name,
                 const Labels& node_labels);

}  // namespace kerf
