#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "k8s/json/document_file.h"
#include "model/node.h"
#include "model/pod.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Reads Kubernetes manifests in YAML or JSON: single objects, lists, or several of either in a row.
// One file may hold Nodes, Pods, and the objects that their constraints refer to.

struct KindAndObject {
  std::string kind;
  Json object;
};

// Returns the objects in the order of the file, with each list replaced by its items.
Result<std::vector<KindAndObject>> objects_in(const DocumentFile& file);

Result<std::vector<Node>> parse_node_manifests(std::string_view file, std::string_view text,
                                               InputExtras& extras);

// Returns every pod that has not finished as a new arrival, ignoring the node that it is bound to.
// A workload whose pods are not in the file stands for the pods that it would make. If the pods are
// from several namespaces, they are named "namespace/name".
Result<std::vector<Pod>> parse_pod_manifests(std::string_view file, std::string_view text,
                                             InputExtras& extras);

// Reads only the objects other than Nodes and Pods.
Result<> parse_other_manifests(std::string_view file, std::string_view text, InputExtras& extras);

}  // namespace kerf
