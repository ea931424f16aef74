#pragma once

#include "k8s/json/json.h"
#include "model/node_group.h"

namespace kerf {

// The caller must check object.take_problem().
NodeGroup decode_node_group(const Json& object);

}  // namespace kerf
