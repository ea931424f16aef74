#pragma once

#include <string>

#include "base/error.h"
#include "model/workload_mix.h"

namespace kerf {

// A learnt mix as JSON of version 1. It keeps the 2,000 heaviest requests, or as many as fit in
// 512 KiB, and of each only what a policy looks at: not tolerations or lists of UUIDs.
std::string encode_mix(const LearnedWorkload& learned);

Result<LearnedWorkload> decode_mix(const std::string& text);

}  // namespace kerf
