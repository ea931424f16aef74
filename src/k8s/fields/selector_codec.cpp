#include "k8s/fields/selector_codec.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "k8s/fields/bounded_name.h"

namespace kerf {
namespace {

// The names are in the order of Requirement::Operator.
constexpr std::array<std::string_view, 6> kOperators = {"In",           "NotIn", "Exists",
                                                        "DoesNotExist", "Gt",    "Lt"};

void add_requirements(const Json& list, std::vector<Requirement>& requirements) {
  for (const Json& item : list.items()) {
    const std::string name = item["operator"].text();
    const auto* known = std::ranges::find(kOperators, name);
    if (known == kOperators.end()) {
      item["operator"].reject_value("not an operator such as In.");
      known = kOperators.begin();
    }
    requirements.push_back({item["key"].text(),
                            static_cast<Requirement::Operator>(known - kOperators.begin()),
                            item["values"].texts()});
  }
}

}  // namespace

Labels decode_labels(const Json& map) {
  const auto fields = map.fields();
  std::vector<Labels::Entry> entries;
  entries.reserve(fields.size());
  for (const auto& [key, value] : fields) entries.emplace_back(key, value.text());
  return Labels(std::move(entries));
}

LabelSelector decode_equalities(const Json& map) {
  LabelSelector selector;
  for (const auto& [key, value] : map.fields()) {
    selector.requirements.push_back({std::string(key), Requirement::Operator::kIn, {value.text()}});
  }
  return selector;
}

std::optional<LabelSelector> decode_label_selector(const Json& selector) {
  if (!selector.exists()) return std::nullopt;
  LabelSelector result = decode_equalities(selector["matchLabels"]);
  add_requirements(selector["matchExpressions"], result.requirements);
  return result;
}

NodeSelectorTerm decode_node_term(const Json& term) {
  NodeSelectorTerm result;
  add_requirements(term["matchExpressions"], result.labels.requirements);
  add_requirements(term["matchFields"], result.name);
  if (std::ranges::count(result.name, "metadata.name", &Requirement::key) !=
      std::ssize(result.name)) {
    term["matchFields"].reject("may have no key but metadata.name.");
  }
  return result;
}

std::optional<std::vector<NodeSelectorTerm>> decode_node_selector(const Json& selector) {
  if (!selector.exists()) return std::nullopt;
  std::vector<NodeSelectorTerm> terms;
  for (const Json& term : selector["nodeSelectorTerms"].items()) {
    terms.push_back(decode_node_term(term));
  }
  return terms;
}

std::vector<Toleration> decode_tolerations(const Json& list) {
  std::vector<Toleration> tolerations;
  for (const Json& item : list.items()) {
    Toleration toleration{.key = item["key"].text(), .effect = item["effect"].text()};
    const std::string operation = item["operator"].text();
    if (operation.empty() || operation == "Equal") {
      toleration.value = item["value"].text();
    } else if (operation == "Gt" || operation == "Lt") {
      toleration.value = item["value"].text();
      toleration.comparison =
          operation == "Gt" ? Toleration::Operator::kGreater : Toleration::Operator::kLess;
    } else if (operation != "Exists") {
      continue;  // An operator that Kerf does not know tolerates nothing.
    }
    tolerations.push_back(std::move(toleration));
  }
  std::ranges::sort(tolerations);
  return tolerations;
}

std::string_view operator_name(Requirement::Operator op) {
  return kOperators.at(static_cast<std::size_t>(op));
}

std::string name_of(const Json& object) { return object["metadata"]["name"].text(); }

std::string namespace_of(const Json& object) {
  std::string name = read_bounded_name(object["metadata"]["namespace"]);
  return name.empty() ? "default" : name;
}

std::string namespaced_name_of(const Json& object) {
  return namespaced_name(namespace_of(object), name_of(object));
}

std::string controller_uid_of(const Json& object) {
  std::string uid;
  for (const Json& owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].boolean()) uid = owner["uid"].text();
  }
  return uid;
}

}  // namespace kerf
