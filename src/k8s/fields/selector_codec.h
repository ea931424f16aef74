#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "k8s/json/json.h"
#include "model/labels.h"
#include "model/taint.h"

namespace kerf {

Labels decode_labels(const Json& map);

// Of a map such as nodeSelector.
LabelSelector decode_equalities(const Json& map);

// Each is absent if its JSON is.
std::optional<LabelSelector> decode_label_selector(const Json& selector);
std::optional<std::vector<NodeSelectorTerm>> decode_node_selector(const Json& selector);

NodeSelectorTerm decode_node_term(const Json& term);

// Sorted.
std::vector<Toleration> decode_tolerations(const Json& list);

// The name of an operator in a selector.
std::string_view operator_name(Requirement::Operator op);

// "default" for an object that names none.
std::string namespace_of(const Json& object);

// Returns the object's "namespace/name".
std::string namespaced_name_of(const Json& object);

}  // namespace kerf
