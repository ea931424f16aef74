#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "model/cluster_object.h"

namespace kerf {

// Returns an empty, healthy copy of `node`, named "new-NAME-NUMBER".
Node empty_copy_of(const Node& node, std::size_t number);
Node empty_copy_of(const Node& node, std::string name);

// Returns a copy of the slice for the node of this name.
ResourceSlice copy_of(ResourceSlice slice, const std::string& node);
// Returns ResourceSlices for `copy`, which are copies of those that `node` has among `objects`.
std::vector<ClusterObject> slices_for(const Node& copy, const Node& node,
                                      std::span<const ClusterObject> objects);

}  // namespace kerf
