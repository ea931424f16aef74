#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "k8s/json/json.h"
#include "model/labels.h"
#include "model/taint.h"

// Decoders for the fields that many kinds of object have: names, labels, selectors and tolerations.

namespace kerf {

Labels decode_labels(const Json& map);

// Reads a map such as `nodeSelector`, in which each label must have the given value.
LabelSelector decode_equalities(const Json& map);

// These functions return nothing if the field is absent.
std::optional<LabelSelector> decode_label_selector(const Json& selector);
std::optional<std::vector<NodeSelectorTerm>> decode_node_selector(const Json& selector);

NodeSelectorTerm decode_node_term(const Json& term);

// Returns the tolerations in sorted order.
std::vector<Toleration> decode_tolerations(const Json& list);

// Returns an operator's name in a selector, such as "NotIn".
std::string_view operator_name(Requirement::Operator op);

std::string name_of(const Json& object);
// Returns the object's namespace, or "default" if it names none.
std::string namespace_of(const Json& object);

// Returns the object's "namespace/name".
std::string namespaced_name_of(const Json& object);
// Returns the UID of the owner that is the object's controller, or "" if it has none.
std::string controller_uid_of(const Json& object);

}  // namespace kerf
