#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "model/autoscaler_state.h"

namespace kerf {

// The objects by which an autoscaler is asked for nodes, as JSON.
//
// A stand-in pod asks for one node of a shape. It selects the shape's labels, and its anti-affinity
// rules out every node that has a workload or another stand-in. So it fits only a new or empty
// node, whatever the sums of a node's resources suggest. No scheduler binds it.

// The start of the names of a shape's objects. It changes whenever their content would.
std::string name_prefix_for(const NodeShape& shape);

std::string stand_in_pod(const NodeShape& shape, const std::string& name);
std::string stand_in_template(const NodeShape& shape, const std::string& name);
// `counts` has the number of nodes for each template, by name.
std::string provisioning_request(const std::string& name, const std::string& gang,
                                 const std::map<std::string, std::size_t>& counts);

}  // namespace kerf
