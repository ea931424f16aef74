#pragma once

#include <string_view>
#include <vector>

#include "base/error.h"
#include "model/node.h"
#include "model/pod.h"
#include "sim/trace/warnings.h"

namespace kerf {

// Reads node and pod lists in the CSV form of Alibaba's `openb` trace.

Result<std::vector<Node>> parse_openb_nodes(std::string_view file, std::string_view text);
Result<std::vector<Pod>> parse_openb_pods(std::string_view file, std::string_view text,
                                          Warnings& warnings);

}  // namespace kerf
