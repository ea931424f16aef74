#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "k8s/json/document_file.h"
#include "model/node.h"
#include "model/pod.h"
#include "sim/trace/input_extras.h"

namespace kerf {

// Kubernetes manifests in YAML or JSON: single objects, lists, or several of either in a row. One
// file may hold Nodes, Pods, and the objects that their constraints refer to.

struct KindAndObject {
  std::string kind;
  Json object;
};

// In the order of the file, with lists taken apart.
Result<std::vector<KindAndObject>> objects_in(const DocumentFile& file);

Result<std::vector<Node>> parse_node_manifests(std::string_view file, std::string_view text,
                                               InputExtras& extras);

// Every pod that has not finished, as a new arrival: where it runs now does not count. If the pods
// are from several namespaces, they are named "namespace/name".
Result<std::vector<Pod>> parse_pod_manifests(std::string_view file, std::string_view text,
                                             InputExtras& extras);

// Only the objects besides Nodes and Pods.
Result<> parse_other_manifests(std::string_view file, std::string_view text, InputExtras& extras);

}  // namespace kerf
